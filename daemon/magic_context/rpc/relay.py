"""`magic-context connect`: copies bytes between standard input and output and the daemon's socket."""

import contextlib
import os
import select
import socket
import sys
import threading

from magic_context.errors import UserError
from magic_context.rpc import launch

_CHUNK = 1 << 18


def relay() -> None:
    try:
        daemon = launch.reach()
    except UserError as error:
        sys.exit(str(error))
    pump(daemon)
    os._exit(0)  # the other thread may be blocked in a read


def pump(daemon: socket.socket) -> None:
    """Return when the daemon hangs up, which it does once our input has ended and its answers are out."""
    threading.Thread(target=_send, args=(daemon,), daemon=True).start()
    with contextlib.suppress(OSError, KeyboardInterrupt):
        while data := memoryview(daemon.recv(_CHUNK)):
            while data:
                select.select([], [1], [])  # a host may hand us non-blocking pipes
                with contextlib.suppress(BlockingIOError):
                    data = data[os.write(1, data) :]


def _send(daemon: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while select.select([0], [], []) and (data := os.read(0, _CHUNK)):
            daemon.sendall(data)
    with contextlib.suppress(OSError):
        daemon.shutdown(socket.SHUT_WR)
