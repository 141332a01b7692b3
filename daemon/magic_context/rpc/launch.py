"""Finds the user's daemon, and starts it when there is none. Light to import: every host start passes through here."""

import contextlib
import os
import socket
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import magic_context
from magic_context import paths
from magic_context.config import places
from magic_context.errors import UserError

PATIENCE = 60.0  # seconds to wait for a daemon to start or to leave
GONE = "The Magic Context daemon went away before it answered. Try again; `magic-context logs` may say why."


class Unreachable(UserError, ConnectionError):
    """The daemon cannot be started, or went away."""


class Refused(UserError):
    """The daemon answered with an error."""

    def __init__(self, error: dict[str, Any]) -> None:
        super().__init__(error["message"])
        self.code: int = error["code"]


def lock_file() -> Path:
    """The daemon holds a lock on this file for as long as it lives."""
    return paths.data_dir() / "daemon.lock"


def _start_lock() -> Path:
    return paths.data_dir() / "start.lock"


def build_file() -> Path:
    return paths.data_dir() / "daemon.build"


def build() -> str:
    """Which installation this is. The time of installation tells two installs of one version apart."""
    code = Path(magic_context.__file__)
    return f"{magic_context.__version__} {code.stat().st_mtime_ns}\n{os.uname().nodename}\n{code}\n{sys.executable}"


def _rank(stamp: str) -> tuple[list[int], int]:
    version, installed = stamp.split()[:2]
    return [int(part) for part in version.split(".") if part.isdigit()], int(installed)


def _is_uninstalled(stamp: str) -> bool:
    """Such a daemon fails as soon as it needs a file that it has not loaded yet."""
    _, machine, code, python = stamp.splitlines()
    if machine != os.uname().nodename:  # from inside a container, its files only seem to be gone
        return False
    return not (Path(python).exists() and Path(code).exists() and Path(code).stat().st_mtime_ns == _rank(stamp)[1])


def _why_replace() -> str:
    """Why the running daemon has to make way for ours, if it has to."""
    with contextlib.suppress(OSError, ValueError):
        stamp = os.fsdecode(build_file().read_bytes())
        if _rank(stamp) < _rank(build()):
            return "a newer version is starting"
        if _is_uninstalled(stamp):
            return "its installation was removed or replaced"
    return ""


def find() -> socket.socket | None:
    """A connection to the running daemon, if there is one."""
    path = paths.socket()
    connection = socket.socket(socket.AF_UNIX)
    try:
        if path.stat().st_uid == os.getuid():  # never hand a conversation to another user's socket
            connection.connect(str(path))
            return connection
    except OSError:
        pass
    connection.close()
    return None


def reach() -> socket.socket:
    """A connection to a daemon that is at least as new as we are."""
    places.note()
    if not _why_replace() and (connection := find()):
        return connection
    with holding(_start_lock(), 2 * PATIENCE):
        if reason := _why_replace():
            stop(reason)
        if connection := find() or _start():
            return connection
    raise Unreachable("The Magic Context daemon did not start. Run `magic-context doctor`.")


@contextlib.contextmanager
def kept_away(reason: str) -> Iterator[None]:
    """Stop the daemon, and make clients wait until the block ends before they start the next."""
    with holding(_start_lock(), PATIENCE):
        stop(reason)
        with holding(lock_file(), PATIENCE):
            yield


@contextlib.contextmanager
def holding(path: Path, seconds: float) -> Iterator[None]:
    import filelock

    lock = filelock.FileLock(path, mode=0o600)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire(seconds)
    except filelock.Timeout:
        raise Unreachable(
            f"Another Magic Context process holds {path} and does not answer. "
            f"End it by hand: the daemon's process id is in {paths.log_file()}. "
            "If machines share that folder, give each a local one with MAGIC_CONTEXT_HOME."
        ) from None
    except OSError as error:
        raise Unreachable(cannot_write(error)) from error
    try:
        yield
    finally:
        lock.release()


def cannot_write(error: OSError) -> str:
    return (
        f"Cannot write to {paths.data_dir()}: {error.strerror}. "
        "Make the folder writable and free some space, or point MAGIC_CONTEXT_HOME at another one."
    )


def _start() -> socket.socket | None:
    import subprocess

    # The daemon serves every host, so one host's opting out must not stick to it.
    env = {name: value for name, value in os.environ.items() if name != "MAGIC_CONTEXT_DISABLE"}
    if home := paths.home():
        env["MAGIC_CONTEXT_HOME"] = str(home)
    try:
        done = subprocess.run(
            [*paths.command(), "serve", "--detach"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,  # the daemon closes it when it is ready
            env=env,
            cwd="/",
            start_new_session=True,
            timeout=1.5 * PATIENCE,
        )
    except subprocess.TimeoutExpired:
        return None
    connection = find()
    if not connection and (complaint := done.stderr.decode(errors="replace").strip()):
        raise Unreachable(complaint.removeprefix("Error: "))
    return connection


def stop(reason: str) -> bool:
    """Let the daemon finish its requests and leave. False if none was running."""
    import filelock

    from magic_context.rpc import frames

    connection = find()
    if not connection:
        return False
    with connection:
        connection.settimeout(PATIENCE)
        try:
            connection.sendall(frames.encode({"id": 0, "method": "daemon.stop", "params": {"reason": reason}}))
            connection.recv(1)
        except OSError:
            pass  # it was leaving already, or it is stuck: the lock tells which
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        try:
            with filelock.FileLock(lock_file(), timeout=0.5, mode=0o600):
                return True
        except filelock.Timeout:
            if successor := find():  # a host has started the next daemon already
                successor.close()
                return True
    raise Unreachable(f"The daemon did not stop. End it by hand: its process id is in {paths.log_file()}.")
