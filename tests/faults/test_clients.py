import os
import random
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from magic_context.rpc import frames
from tests.faults import LONG, SEED, takes_long
from tests.faults.agent import Agent
from tests.rig.hosts.pi import Pi
from tests.rig.sandbox import alive, kill, wait_for
from tests.rig.script import ScriptedModel

pytestmark = pytest.mark.slow

CLIENTS = 32
HOSTS = 50 if LONG else 4


def children(pid):
    table = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True, check=True).stdout
    return [int(child) for child, parent in map(str.split, table.splitlines()) if int(parent) == pid]


def test_clients_that_start_at_one_instant_share_one_daemon_without_cross_talk(sandbox):
    together = threading.Barrier(CLIENTS)

    def session(number):
        with Agent(sandbox, f"client{number}") as agent:
            together.wait()
            agent.connect()
            relay = agent.relay
            tags = [agent.work() for _ in range(20 if LONG else 4)]
            agent.drop(tags[0])
            agent.check_originals()
            assert agent.relay is relay, "its connection was lost"
            return tags

    with ThreadPoolExecutor(CLIENTS) as pool:
        tags = list(pool.map(session, range(CLIENTS)))
    assert all(mine == tags[0] for mine in tags)
    log = sandbox.log()
    assert log.count("started: ") == 1
    assert "Traceback" not in log
    assert "locked" not in log


def test_stuck_clients_delay_no_other(sandbox):
    with Agent(sandbox, "mute") as mute, Agent(sandbox, "deaf") as deaf, Agent(sandbox, "frozen") as frozen:
        mute.connect()
        mute.send(b'Content-Length: 5000\r\n\r\n{"id": 1, ')
        big = {"name": "ctx_expand", "arguments": {"tag": deaf.work(lines=1000)}, "session": deaf.name}
        for ident in range(200):  # far more than the pipes hold, and never read
            deaf.send(frames.encode({"id": ident, "method": "tool.call", "params": big}))
        frozen.work()
        os.kill(frozen.relay.pid, signal.SIGSTOP)

        with Agent(sandbox, "well") as well:
            well.drop(well.work())
            for stuck in (mute, deaf, frozen):
                stuck.close()
                well.work()
            well.check_originals()
    assert sandbox.log().count("started: ") == 1
    assert "Traceback" not in sandbox.log()


@takes_long
def test_hosts_that_close_or_are_killed_leave_no_process_and_cause_no_model_call(sandbox):
    chance, helpers, asked = random.Random(SEED), [], []

    def never_answer(request):
        asked.append(request)
        model.closing.wait()
        return "Too late."

    def work_until_a_summary_is_outstanding(name):
        for batch in range(10):
            steps = ([f"{name} is thinking aloud. " * 100, pi.shell(f"echo {batch} {n}")] for n in range(12))
            pi.turn(f"Go on, {name}.", *steps)
            if any(name in request.text for request in asked):
                return
        pytest.fail(f"{name} was never summarised")

    with ScriptedModel(window=40_000) as model, Pi(sandbox, model) as pi:
        model.side = never_answer
        pi.setup()
        daemon = sandbox.daemon_pid()
        for number in range(HOSTS):
            pi.start()
            work_until_a_summary_is_outstanding(f"host{number}x")
            helpers.extend(children(pi.process.pid))
            if number == 0 or chance.random() < 0.5:
                kill(pi.process.pid)
            else:
                pi.process.stdin.close()
            wait_for(lambda: not any(map(alive, [pi.process.pid, *helpers])), "the host's helpers to end")
            pi.stop()

        assert len(helpers) >= HOSTS
        assert sandbox.daemon_pid() == daemon
        assert not children(daemon)
        assert len(asked) == HOSTS, "a summary was asked for again, through a later host"
        model.check()
