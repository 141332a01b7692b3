"""JSON-RPC for the doors that take one message and give one reply: MCP and the dashboard's /rpc."""

import functools
import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from jsonrpcserver import Error, Success, async_dispatch

from magic_context.errors import UserError
from magic_context.rpc.table import REFUSED, RpcError
from magic_context.textfile import parse_json
from magic_context.transcript.message import Json

Handler = Callable[[Json], Awaitable[Any]]

# The library logs whole requests when a handler fails.
logging.getLogger("jsonrpcserver").setLevel(logging.CRITICAL)


async def _call(handler: Handler, /, **params: Any) -> Any:
    try:
        return Success(await handler(params))
    except RpcError as error:
        return Error(error.code, str(error)) if error.data is None else Error(error.code, str(error), error.data)
    except UserError as error:
        return Error(REFUSED, str(error))


async def answer(text: str, handlers: Mapping[str, Handler]) -> str:
    """The reply to a message or a batch, or "" if it needs none. A handler raises UserError to refuse."""
    methods: dict[str, Any] = {name: functools.partial(_call, handler) for name, handler in handlers.items()}
    return await async_dispatch(text, methods, deserializer=parse_json, serializer=json.dumps)
