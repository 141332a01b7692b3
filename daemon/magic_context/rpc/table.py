"""The one method table behind every door. It knows no transport."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

import msgspec

from magic_context.daemon import Client, Daemon
from magic_context.errors import UserError

PROTOCOL = 1
NOT_FOUND, INVALID_PARAMS, INTERNAL, REFUSED = -32601, -32602, -32603, -32000

log = logging.getLogger(__name__)

Handler = Callable[[Daemon, Client, Any], Awaitable[Any]]
H = TypeVar("H", bound=Handler)


class RpcError(UserError):
    def __init__(self, code: int, message: str, data: object = None) -> None:
        super().__init__(message)
        self.code, self.data = code, data


class NoParams(msgspec.Struct):
    pass


@dataclass(frozen=True)
class Method:
    handler: Handler
    params: type[msgspec.Struct]


METHODS: dict[str, Method] = {}


def method(name: str) -> Callable[[H], H]:
    """Publish `async def handler(daemon, client, params: SomeStruct)`. Its docstring goes into the reference."""

    def register(handler: H) -> H:
        METHODS[name] = Method(handler, get_type_hints(handler)["params"])
        return handler

    return register


async def dispatch(daemon: Daemon, client: Client, name: str, params: object) -> Any:
    """Return plain JSON values, or raise RpcError."""
    if name not in METHODS:
        raise RpcError(NOT_FOUND, f"There is no method {name!r}. See docs/protocol.md for the list.")
    try:
        typed = msgspec.convert(params or {}, METHODS[name].params)
    except msgspec.ValidationError as error:
        raise RpcError(INVALID_PARAMS, f"Bad parameters for {name}: {error}") from error
    try:
        return msgspec.to_builtins(await METHODS[name].handler(daemon, client, typed))
    except RpcError:
        raise
    except UserError as error:
        raise RpcError(REFUSED, str(error)) from error
    except Exception as error:
        log.exception("%s failed", name)
        message = f"{name} failed with {type(error).__name__}. Run `magic-context logs` for the details."
        raise RpcError(INTERNAL, message) from error
