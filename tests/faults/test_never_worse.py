"""Whatever the bare host survives, it survives with us. The same faults go to each real host with and without us."""

import base64
import contextlib
import enum
import gzip
import json
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor

import pytest

from magic_context.rpc import client
from tests.faults import LONG, takes_long
from tests.faults.provider_faults import KINDS, FaultyModel, images_in, noise_png
from tests.releases import FOLDER
from tests.releases.record import PYTHON
from tests.rig.host import drivers
from tests.rig.sandbox import PATIENCE, Sandbox, write

pytestmark = [pytest.mark.slow, takes_long]

EVERY = [fault for kind in KINDS for fault in kind]
BATCHES = [EVERY[start : start + 15] for start in range(0, len(EVERY), 15)] if LONG else [[kind[0] for kind in KINDS]]


class Outcome(enum.IntEnum):
    WEDGED = 0  # the next prompt fails too
    STOPPED = 1  # the run dies, and the next prompt works
    GOES_ON = 2  # without the user


def suffer(host, fault, expected=Outcome.WEDGED):
    """A run can seem to be over while a plugin or the host is about to restart it, so wait for what is expected."""
    model, done = host.model, threading.Event()
    model.judge, model.struck = None, 0
    model.steps.clear()
    host.new_session()
    model.judge, steps = fault.stage(host)
    model.play(*steps, lambda request: done.set() or "Done.")
    for outcome, prompt in ((Outcome.GOES_ON, "Sum it up."), (Outcome.STOPPED, "Try again.")):
        host.prompt(prompt)
        done.wait(PATIENCE / 4 if outcome <= expected else host.restarts_within)
        host.settle()
        assert not model.errors
        if done.is_set():
            return outcome
    return Outcome.WEDGED


@contextlib.contextmanager
def running(name, folder, wired, release=None):
    with Sandbox(folder) as sandbox, FaultyModel() as model, drivers()[name](sandbox, model) as host:
        host.env["CLAUDE_CODE_MAX_RETRIES"] = "3"  # left alone, it repeats a lasting 500 for minutes
        if wired:
            host.setup()
        if release:
            shims = json.loads(gzip.decompress((FOLDER / release / "shims.json.gz").read_bytes()))
            for path, text in shims[host.adapter].items():
                write(host.home / path, text.replace(PYTHON, sys.executable))
        host.start()
        yield host


@pytest.mark.parametrize("faults", BATCHES, ids=lambda faults: f"from-{faults[0].name}")
@pytest.mark.parametrize("name", drivers())
def test_whatever_the_bare_host_survives_it_survives_with_us(tmp_path, monkeypatch, name, faults):
    """With us, a mendable fault must not stop the run at all, so only the long run tries it on the bare host too."""
    compared = [fault for fault in faults if LONG or not fault.mendable]
    baselines = {fault.name: Future() for fault in compared}

    def without_us():
        try:
            with running(name, tmp_path / "bare", wired=False) as host:
                for fault in compared:
                    baselines[fault.name].set_result(suffer(host, fault))
        except BaseException as error:
            for waiting in (each for each in baselines.values() if not each.done()):
                waiting.set_exception(error)

    worse = []
    with ThreadPoolExecutor() as beside, running(name, tmp_path / "wired", wired=True) as host:
        monkeypatch.setenv("MAGIC_CONTEXT_HOME", str(host.sandbox.data))
        beside.submit(without_us)  # at the same time, since both spend much of theirs waiting to retry
        for fault in faults:
            expected = Outcome.GOES_ON if fault.mendable else baselines[fault.name].result()
            outcome = suffer(host, fault, expected)
            bare = baselines[fault.name].result().name if fault in compared else "untried"
            print(line := f"{name} {fault.name}: {bare} without us, {outcome.name} with us")
            assert host.model.struck or not fault.strikes, f"{fault.name} was never met"
            worse += [line] * (outcome < expected)
            client.call("models.forget")
    assert not worse


@pytest.mark.parametrize("name", ["pi", "omp", "opencode1", "opencode2"] if LONG else ["pi"])
def test_the_first_releases_shim_benefits(tmp_path, name):
    """It does not repeat a request whose refusal is unexplained, so we step aside only at the next prompt.

    On OMP it leaves every overflow to the host, which does not know the first wording here.
    """
    expected = {
        "together": Outcome.STOPPED if name == "omp" else Outcome.GOES_ON,
        "payload": Outcome.STOPPED,
        "our_view": Outcome.STOPPED,
    }
    with running(name, tmp_path, wired=True, release="0.1.0") as host:
        for fault in (fault for fault in EVERY if fault.name in expected):
            outcome = suffer(host, fault, expected[fault.name])
            print(f"{name} {fault.name}: {outcome.name}")
            assert outcome >= expected[fault.name], fault.name


def test_a_history_of_images_larger_than_a_frame_reaches_a_new_daemon(tmp_path):
    """The short run is only large enough to be sent in pieces."""
    with running("pi", tmp_path, wired=True) as host:
        write(host.agent_dir / "settings.json", {"images": {"autoResize": False}})  # which takes long
        host.stop()
        host.start()
        for batch in range(16 if LONG else 2):
            shots = (base64.b64encode(noise_png(17 * batch + n, side=500)).decode() for n in range(17))
            images = [{"type": "image", "data": data, "mimeType": "image/png"} for data in shots]
            host.prompt(f"Screens, batch {batch}.", images=images)
            before = host.model.requests.pop()
            assert len(json.dumps(before.body)) < 32_000_000
        host.sandbox.kill_daemon()
        (after,) = host.turn("And now?")
        assert after.extends(before)
        assert "§" in after.body["messages"][-1]["content"][0]["text"], "the daemon did not plan it"
        assert images_in(after)
