import os
import resource
import socket

import pytest

from magic_context import paths
from magic_context.rpc import launch
from tests.conformance.support import Output, rebuilds
from tests.faults.agent import Agent
from tests.rig.clock import Clock
from tests.rig.hosts.pi import Pi
from tests.rig.sandbox import alive, wait_for, write
from tests.rig.script import ScriptedModel

pytestmark = pytest.mark.slow

YEAR = 365 * 86400


def test_a_stale_socket_and_locks_that_name_a_live_process_do_not_stop_a_start(sandbox):
    for name in ("daemon.lock", "start.lock"):
        write(sandbox.data / name, str(os.getpid()))
    paths.socket().parent.mkdir(mode=0o700, exist_ok=True)
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(paths.socket()))
    with Agent(sandbox, "first") as agent:
        agent.connect()
        agent.work()
        agent.check_originals()


def test_an_upgrade_under_a_running_host_changes_no_byte(sandbox):
    with ScriptedModel() as model, Pi(sandbox, model) as pi, Agent(sandbox, "newer") as newer:
        pi.setup()
        pi.start()
        log, old = Output(pi, "log"), sandbox.daemon_pid()
        dropped = pi.turn("Look at the log.", log.call, log.drop)[-1]

        def upgrade(request):
            launch.build_file().write_text("0.0.1 0")  # every client is now newer than the running daemon
            newer.work()
            return log.expand(request)

        requests = pi.turn("What did it say?", upgrade)
        wait_for(lambda: not alive(old), "the old daemon to leave")
        assert log.text in requests[-1].last_result
        assert not rebuilds([dropped, *requests])
        assert not pi.shown("notify")
        model.check()


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit a running process")
def test_with_no_room_to_write_the_host_goes_on_and_nothing_new_is_hidden(sandbox):
    with ScriptedModel() as model, Pi(sandbox, model) as pi:
        pi.setup()
        pi.start()
        log, late, daemon = Output(pi, "log"), Output(pi, "late"), sandbox.daemon_pid()
        dropped = pi.turn("Look at the log.", log.call, log.drop)[-1]

        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(daemon, resource.RLIMIT_FSIZE, (0, before[1]))  # the system now refuses its every write
        requests = pi.turn("And the other?", late.call)
        (warning,) = pi.shown("notify")
        assert "is full" in warning["message"]
        pi.restart()
        requests += pi.turn("What did the log say?", log.expand)
        assert not rebuilds([dropped, *requests])
        assert late.needle in requests[-1].text and log.text in requests[-1].last_result

        resource.prlimit(daemon, resource.RLIMIT_FSIZE, before)
        assert late.is_dropped(pi.turn("Drop the other.", late.drop)[-1])
        assert late.text in pi.turn("What did it say?", late.expand)[-1].last_result
        model.check()


def test_a_clock_that_jumps_loses_nothing(sandbox):
    clock = Clock(sandbox)
    with Agent(sandbox, "traveller") as agent:
        agent.drop(agent.work())
        for seconds in (-YEAR, 10 * YEAR, 0):
            view = agent.view()
            clock.shift(seconds)
            if seconds < 0:  # a jump ahead looks like an expired cache, which allows a rebuild
                assert agent.view() == view
            agent.work()
            sandbox.kill_daemon()  # upkeep that runs at a start sees the new time too
            agent.drop(agent.work())
            agent.check_originals()
    assert "Traceback" not in sandbox.log()
