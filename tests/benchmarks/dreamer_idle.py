"""What an idle daemon costs with the dreamer on and off. Linux only. Run with `python -m`.

Both daemons run side by side, with an endpoint and a pending smart note whose compiled check runs on schedule.
"""

import argparse
import contextlib
import json
import subprocess
import tempfile
import time
from pathlib import Path

from tests.rig.sandbox import COMMAND, Sandbox
from tests.rig.script import ScriptedModel


def cpu_ms(pid):
    """Of the threads alive now; the daemon's pools never end one."""
    return sum(int(file.read_text().split()[0]) for file in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e6


def prepare(sandbox, model, disable):
    side_calls = {"endpoint": {"url": model.url, "api": "anthropic", "model": "scripted"}}
    sandbox.configure(side_calls=side_calls)
    note = {"directory": str(sandbox.project), "content": "Ship it", "condition": "When out.txt exists"}
    script = f"from magic_context.rpc.client import call; call('note.add', {note!r})"
    subprocess.run([Path(COMMAND).with_name("python"), "-c", script], env=sandbox.env, check=True)
    sandbox.cli("dream")
    sandbox.configure(side_calls=side_calls, dreamer={"disable": disable})
    return sandbox.daemon_pid()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=900)
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as root, ScriptedModel() as model, contextlib.ExitStack() as stack:
        model.side = json.dumps({"type": "file", "path": "out.txt"})
        boxes = {name: stack.enter_context(Sandbox(Path(root, name))) for name in ("on", "off")}
        pids = {name: prepare(sandbox, model, name == "off") for name, sandbox in boxes.items()}
        time.sleep(5)
        calls, before = len(model.side_requests), {name: cpu_ms(pid) for name, pid in pids.items()}
        time.sleep(seconds)
        for name, pid in pids.items():
            print(f"dreamer {name}: {cpu_ms(pid) - before[name]:.0f} ms of CPU in {seconds:g} s")
        print(f"model calls: {calls} to compile the notes, {len(model.side_requests) - calls} while idle")


if __name__ == "__main__":
    main()
