"""Runs real hosts, each time in a new sandbox."""

import contextlib
import re
import statistics
import tempfile
import time
from pathlib import Path

from tests.benchmarks.cost.model import RecordedModel, filler
from tests.rig.hosts.pi import Omp, Pi
from tests.rig.sandbox import Sandbox, write
from tests.rig.script import ScriptedModel

MAX_NUDGES = 3  # "continue" prompts in a row without progress
STARTS = 11


class ReplayError(Exception):
    pass


class ReplayPi(Pi):
    system_tokens = 0  # added to its system prompt

    def provider(self):
        provider = super().provider()
        return provider | {"models": [provider["models"][0] | {"maxTokens": min(64_000, self.model.window // 3)}]}

    def command_line(self):
        command = [*super().command_line(), "--extension", Path(__file__).with_name("recorded_tools.ts")]
        if self.system_tokens:
            command += ["--append-system-prompt", write(self.home / "system.txt", filler(self.system_tokens))]
        return command

    def _wants(self, line):
        """Parsing every event, as the tests do, would disturb the timing."""
        return any(f'"type":"{kind}"'.encode() in line[:80] for kind in (self.run_over, "response", "extension_error"))


class ReplayOmp(ReplayPi, Omp):
    def command_line(self):
        return [*super().command_line(), "--no-tools"]  # leaves those of extensions


@contextlib.contextmanager
def new_sandbox():
    with tempfile.TemporaryDirectory(prefix="replays-", ignore_cleanup_errors=True) as root, Sandbox(root) as sandbox:
        yield sandbox


def positive(text):
    if (number := int(text)) < 1:
        raise ValueError
    return number


def peak_memory(pid):
    """In MB, or None where there is no /proc."""
    with contextlib.suppress(OSError):
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
    return None


def play(host, model, turn):
    model.begin(turn)
    host.prompt(f" {turn.text}" if turn.text.startswith("/") else turn.text)  # never as a slash command
    failures = 0
    while left := len(model.pending):  # the run died: do what a user would
        time.sleep(1)  # an extension may be about to restart it
        host.settle()
        if len(model.pending) == left:
            if failures == MAX_NUDGES:
                raise ReplayError(f"{host.name} stopped after {model.score.steps} steps; refused: {model.refused[-1:]}")
            model.interrupt()
            host.prompt("continue")
        failures = failures + 1 if len(model.pending) == left else 0


def replay(turns, driver, compaction, window, drops, system_tokens):
    """The score. `compaction` holds our settings of that name, or is None for the stock host."""
    with new_sandbox() as sandbox:
        (results := sandbox.root / "results").mkdir()
        sandbox.env["RECORDED_RESULTS"] = str(results)
        with RecordedModel(results, window=window, drops=drops) as model, driver(sandbox, model) as host:
            if compaction is not None:
                sandbox.configure(compaction=compaction)
                host.setup()
                sandbox.cli("stop")  # the host starts the daemon, as it does after a reboot
            host.system_tokens = system_tokens
            host.start()
            for turn in turns:
                play(host, model, turn)
            model.finish()
            if compaction is not None:
                if not (pid := sandbox.daemon_pid()):
                    raise ReplayError("the daemon was not running at the end")
                model.score.daemon_mb = peak_memory(pid)
    return model.score


def start_times():
    """Median ms until Pi answers its first command, stock and with us. They take turns, so noise falls on both."""

    def timed(host):
        with host:
            began = time.monotonic()
            host.start()
            return 1000 * (time.monotonic() - began)

    with new_sandbox() as plain, new_sandbox() as wired, ScriptedModel() as model:
        stock, ours = Pi(plain, model), Pi(wired, model)
        ours.setup()
        timed(stock), timed(ours)  # fills the caches, and starts the daemon
        pid = wired.daemon_pid()
        pairs = [(timed(stock), timed(ours)) for _ in range(STARTS)]
        if not pid or pid != wired.daemon_pid():
            raise ReplayError("the daemon did not stay up between starts")
    return [statistics.median(times) for times in zip(*pairs, strict=True)]
