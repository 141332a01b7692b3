"""The daemon's Python client: `call` for one blocking request, `Connection` for a lasting two-way link."""

import json
import socket
from typing import TYPE_CHECKING, Any

from magic_context.rpc import frames, launch
from magic_context.rpc.launch import GONE, Refused, Unreachable

if TYPE_CHECKING:
    from magic_context.rpc.connection import Connection

__all__ = ["Connection", "Refused", "Unreachable", "call"]


def call(method: str, params: dict[str, Any] | None = None, *, timeout: float | None = None) -> Any:
    """Call one method on a connection of its own, starting the daemon if need be. Raises Refused or Unreachable."""
    request = frames.encode({"id": 1, "method": method, "params": params or {}})
    for _ in range(2):
        with launch.reach() as connection:
            connection.settimeout(timeout)
            try:
                reply = _exchange(connection, request)
            except (ConnectionResetError, BrokenPipeError):
                continue  # the daemon was just leaving and never read the request, so it is safe to repeat
            except TimeoutError:
                raise Unreachable(f"The daemon did not answer in {timeout:g} s. See `magic-context logs`.") from None
            except (OSError, ValueError, frames.BadFrame):
                break
        if "error" in reply:
            raise Refused(reply["error"])
        return reply["result"]
    raise Unreachable(GONE)


def _exchange(connection: socket.socket, request: bytes) -> dict[str, Any]:
    connection.sendall(request)
    with connection.makefile("rb") as stream:
        while True:
            headers = b"".join(iter(lambda: stream.readline().removeprefix(b"\r\n"), b""))
            message: dict[str, Any] = json.loads(stream.read(frames.length(headers)))
            if "method" not in message:
                return message


def __getattr__(name: str) -> Any:
    if name != "Connection":
        raise AttributeError(name)
    from magic_context.rpc.connection import Connection  # asyncio would double the start-up time of `call`

    return Connection
