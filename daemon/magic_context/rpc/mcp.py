"""The Model Context Protocol's tool server, with no transport: one message in, one reply out."""

import functools
from typing import Protocol

from magic_context import __version__
from magic_context.errors import UserError
from magic_context.rpc import jsonrpc
from magic_context.rpc.table import INVALID_PARAMS, RpcError
from magic_context.transcript.message import Json

REVISIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_READ_ONLY = frozenset({"ctx_search", "ctx_expand", "get_context"})


class Backend(Protocol):
    """Where the tools really are. Its methods raise UserError when they cannot answer."""

    async def start(self, client: str) -> str:
        """Learn the client's name, and return instructions for its model."""

    async def tools(self) -> list[Json]:
        """As in the reply to our own `initialize`."""

    async def call(self, name: str, arguments: Json, meta: Json) -> Json:
        """As in the reply to `tool.call`. `meta` is the request's `_meta`."""


async def _initialize(backend: Backend, params: Json) -> Json:
    client = params.get("clientInfo")
    name = client.get("name") if isinstance(client, dict) else None
    instructions = await backend.start(name if isinstance(name, str) and name.strip() else "mcp")
    wanted = params.get("protocolVersion")
    reply: Json = {
        "protocolVersion": wanted if wanted in REVISIONS else REVISIONS[0],
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "magic-context", "version": __version__},
    }
    return reply | ({"instructions": instructions} if instructions else {})


def _listed(tool: Json) -> Json:
    # No tool destroys anything: every change keeps the version before it.
    hints = {"readOnlyHint": tool["name"] in _READ_ONLY, "destructiveHint": False, "openWorldHint": False}
    return {
        "name": tool["name"],
        "description": tool["description"],
        "inputSchema": tool["parameters"],
        "annotations": hints,
        "_meta": {"anthropic/alwaysLoad": True},  # or the model is shown only the name
    }


async def _list(backend: Backend, params: Json) -> Json:
    return {"tools": [_listed(tool) for tool in await backend.tools()]}


async def _call(backend: Backend, params: Json) -> Json:
    name, arguments, meta = params.get("name"), params.get("arguments") or {}, params.get("_meta") or {}
    if not (isinstance(name, str) and isinstance(arguments, dict) and isinstance(meta, dict)):
        raise RpcError(INVALID_PARAMS, "tools/call takes a name, and arguments as an object.")
    try:
        reply = await backend.call(name, arguments, meta)
    except UserError as error:
        reply = {"text": str(error), "error": True}
    images = [{"type": "image", "data": media["data"], "mimeType": media["type"]} for media in reply.get("media", ())]
    return {"content": [{"type": "text", "text": reply["text"]}, *images], "isError": reply["error"]}


async def _acknowledge(backend: Backend, params: Json) -> Json:
    return {}


_METHODS = {"initialize": _initialize, "ping": _acknowledge, "tools/list": _list, "tools/call": _call}


async def answer(text: str, backend: Backend) -> str:
    """The reply to one JSON-RPC message, or "" if it needs none."""
    return await jsonrpc.answer(text, {name: functools.partial(handler, backend) for name, handler in _METHODS.items()})
