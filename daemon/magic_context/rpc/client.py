"""The daemon's Python client: `call` for one blocking request, `Connection` for a lasting two-way link."""

import json
from typing import TYPE_CHECKING, Any

from magic_context.errors import UserError
from magic_context.rpc import frames, launch
from magic_context.rpc.launch import Unreachable

if TYPE_CHECKING:
    from magic_context.rpc.connection import Connection

__all__ = ["Connection", "Refused", "Unreachable", "call"]

GONE = "The Magic Context daemon went away before it answered. Try again; `magic-context logs` may say why."


class Refused(UserError):
    """The daemon answered with an error."""

    def __init__(self, error: dict[str, Any]) -> None:
        super().__init__(error["message"])
        self.code: int = error["code"]


def call(method: str, params: dict[str, Any] | None = None, *, timeout: float | None = None) -> Any:
    """Call one method on a connection of its own, starting the daemon if need be. Raises Refused or Unreachable."""
    with launch.reach() as connection, connection.makefile("rb") as stream:
        connection.settimeout(timeout)
        try:
            connection.sendall(frames.encode({"id": 1, "method": method, "params": params or {}}))
            while True:
                headers = b"".join(iter(lambda: stream.readline().removeprefix(b"\r\n"), b""))
                message = json.loads(stream.read(frames.length(headers)))
                if "method" not in message:
                    break
        except TimeoutError:
            raise Unreachable(f"The daemon did not answer within {timeout:g} s. See `magic-context logs`.") from None
        except (OSError, ValueError, frames.BadFrame):
            raise Unreachable(GONE) from None
    if "error" in message:
        raise Refused(message["error"])
    return message["result"]


def __getattr__(name: str) -> Any:
    if name != "Connection":
        raise AttributeError(name)
    from magic_context.rpc.connection import Connection  # asyncio would double the start-up time of `call`

    return Connection
