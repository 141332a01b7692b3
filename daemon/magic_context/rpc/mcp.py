"""The Model Context Protocol's tool server, with no transport: one message in, one reply out."""

import contextlib
import functools
from collections.abc import Awaitable, Callable
from typing import Protocol

from magic_context import __version__
from magic_context.errors import UserError
from magic_context.rpc import jsonrpc
from magic_context.rpc.table import INVALID_PARAMS, RpcError
from magic_context.transcript.message import Json

_WITH_HANDSHAKE = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_STATELESS = ("2026-07-28",)  # there is no `initialize`: each request says in `_meta` who sends it
REVISIONS = _STATELESS + _WITH_HANDSHAKE
_UNSUPPORTED_REVISION = -32022
_META = "io.modelcontextprotocol/"
_SERVER = {"name": "magic-context", "version": __version__}
_NOT_CACHED = {"ttlMs": 0, "cacheScope": "private"}
_READ_ONLY = frozenset({"ctx_search", "ctx_expand", "get_context"})


class Backend(Protocol):
    """Where the tools really are. Its methods raise UserError when they cannot answer."""

    async def start(self, client: str) -> str:
        """Learn the client's name, and return instructions for its model."""

    async def tools(self) -> list[Json]:
        """As in the reply to our own `initialize`."""

    async def call(self, name: str, arguments: Json, meta: Json) -> Json:
        """As in the reply to `tool.call`. `meta` is the request's `_meta`."""


async def _introduce(backend: Backend, client: object) -> Json:
    name = client.get("name") if isinstance(client, dict) else None
    instructions = await backend.start(name if isinstance(name, str) and name.strip() else "mcp")
    return {"capabilities": {"tools": {}}} | ({"instructions": instructions} if instructions else {})


def _meta(params: Json, key: str) -> object:
    meta = params.get("_meta")
    return meta.get(_META + key) if isinstance(meta, dict) else None


async def _initialize(backend: Backend, params: Json) -> Json:
    wanted = params.get("protocolVersion")
    reply = {"protocolVersion": wanted if wanted in _WITH_HANDSHAKE else _WITH_HANDSHAKE[0], "serverInfo": _SERVER}
    return reply | await _introduce(backend, params.get("clientInfo"))


async def _discover(backend: Backend, params: Json) -> Json:
    return {"supportedVersions": REVISIONS} | await _introduce(backend, _meta(params, "clientInfo"))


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


async def _serve(handler: Callable[[Backend, Json], Awaitable[Json]], backend: Backend, params: Json) -> Json:
    """Answer in the form of the revision that the request names."""
    revision = _meta(params, "protocolVersion")
    if revision is not None and revision not in REVISIONS:
        data = {"requested": str(revision), "supported": REVISIONS}
        raise RpcError(_UNSUPPORTED_REVISION, f"Use one of these revisions of MCP: {', '.join(REVISIONS)}.", data)
    if revision not in _STATELESS and handler is not _discover:
        return await handler(backend, params)
    with contextlib.suppress(UserError):  # the handler meets the same error, and knows how to tell it
        await _introduce(backend, _meta(params, "clientInfo"))
    envelope: Json = {"resultType": "complete", "_meta": {_META + "serverInfo": _SERVER}}
    return await handler(backend, params) | envelope | (_NOT_CACHED if handler in (_discover, _list) else {})


_METHODS = {
    "initialize": _initialize,
    "server/discover": _discover,
    "ping": _acknowledge,
    "tools/list": _list,
    "tools/call": _call,
}


async def answer(text: str, backend: Backend) -> str:
    """The reply to one JSON-RPC message, or "" if it needs none."""
    handlers = {name: functools.partial(_serve, handler, backend) for name, handler in _METHODS.items()}
    return await jsonrpc.answer(text, handlers)
