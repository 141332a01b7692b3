"""One user's machine in a folder: a project, our data and config, and a HOME for each host."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import filelock

from tests.rig.programs import RUNTIME

PATIENCE = 120  # seconds; only a broken test waits this long
COMMAND = str(Path(sys.executable).with_name("magic-context"))


def wait_for(condition, what, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.03)
    return value


def alive(pid):
    """A container may have nobody to reap an orphan, so a zombie counts as dead."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def kill(pid):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not alive(pid), f"process {pid} to end")


def write(path, content):
    """Write text, or anything else as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
    return path


class Sandbox:
    def __init__(self, root):
        self.root = Path(root).resolve()
        self.project, self.data = self.root / "project", self.root / "data"
        for name in ("project", "home", "tmp"):
            (self.root / name).mkdir(parents=True, exist_ok=True)
        tools = [str(Path(found).parent) for name in ("git", "rg") if (found := shutil.which(name))]
        self.env = {
            "HOME": str(self.root / "home"),
            "TMPDIR": str(self.root / "tmp"),
            "PATH": os.pathsep.join([str(RUNTIME), *tools, os.defpath]),
            "LANG": "C.UTF-8",
            "MAGIC_CONTEXT_HOME": str(self.data),
            "MAGIC_CONTEXT_SEMANTIC": "0",
            "DO_NOT_TRACK": "1",
            "HF_HUB_OFFLINE": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill_daemon()

    def cli(self, *arguments, env=None, check=True):
        """Run `magic-context` in the project, and return what it printed."""
        done = subprocess.run(
            [COMMAND, *map(str, arguments)],
            cwd=self.project,
            env=env or self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert not (check and done.returncode), f"magic-context {arguments} failed:\n{done.stdout}{done.stderr}"
        return done.stdout

    def configure(self, **settings):
        """Replace the user's magic-context.jsonc."""
        write(self.data / "magic-context.jsonc", settings)

    def daemon_pid(self):
        """From the log, which is much quicker than asking. The lock shows that the entry is not an old one."""
        lock = self.data / "daemon.lock"
        if not lock.exists():
            return None
        with contextlib.suppress(filelock.Timeout), filelock.FileLock(lock, mode=0o600, blocking=False):
            return None
        started = re.findall(r"started: .* pid (\d+)", self.log())
        return int(started[-1]) if started and alive(started[-1]) else None

    def kill_daemon(self):
        if pid := self.daemon_pid():
            kill(pid)

    @contextlib.contextmanager
    def outage(self):
        """The daemon is dead, and no other can start: a folder stands where the starter's lock file belongs."""
        lock = self.data / "start.lock"
        lock.unlink(missing_ok=True)
        lock.mkdir()
        self.kill_daemon()
        try:
            yield
        finally:
            lock.rmdir()

    def log(self):
        """The daemon's log."""
        return "".join(path.read_text(errors="replace") for path in sorted(self.data.rglob("*.log")))
