"""One two-way connection to the daemon. The only module that knows pygls."""

import asyncio
import contextlib
import logging
import re
import uuid
from types import SimpleNamespace
from typing import Any

import attrs
import cattrs
from lsprotocol.types import ResponseError, ResponseErrorMessage
from pygls.exceptions import JsonRpcException
from pygls.protocol import JsonRPCNotification, JsonRPCProtocol, JsonRPCRequestMessage, JsonRPCResponseMessage
from pygls.server import JsonRPCServer

from magic_context import textfile
from magic_context.daemon import Client, Daemon
from magic_context.errors import UserError
from magic_context.rpc import frames
from magic_context.rpc.table import REFUSED, RpcError, dispatch
from magic_context.transcript.message import Json

PARSE_ERROR, INVALID_REQUEST = -32700, -32600
_LEFT = -32001  # how our own questions end when the client has gone
MAX_IN_FLIGHT = 1000
GRACE = 5.0  # seconds that requests may run on after their client's last byte
_LARGE = 2**16  # bytes; a message of more is parsed beside the event loop
_CALL = "call"  # pygls has this one handler, which looks in the method table
_LEADING_ID = re.compile(rb'\s*\{(?:\s*"\w+"\s*:\s*"[^"\\]*"\s*,)*?\s*"id"\s*:\s*(\d{1,18}|"[\w-]*")\s*,')

log = logging.getLogger(__name__)
logging.getLogger("pygls").setLevel(logging.CRITICAL)  # it logs message bodies, also on its error paths


class _Envelopes(cattrs.Converter):
    """Converts one level only: the default walks the whole of a result that is plain already."""

    def unstructure(self, obj: Any, unstructure_as: Any = None) -> dict[str, Any]:
        fields = attrs.asdict(obj, recurse=False)
        return {name: value for name, value in fields.items() if value is not None or name in ("id", "result")}


class Channel:
    """Serves one client, and is that client's Peer."""

    def __init__(self, daemon: Daemon, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._daemon, self._reader, self._writer = daemon, reader, writer
        self._client = Client(self)
        self._protocol = JsonRPCServer(JsonRPCProtocol, _Envelopes).protocol
        self._protocol.fm.features[_CALL] = self._answer
        self._protocol.set_writer(self)
        self._running: set[asyncio.Task[Any]] = set()
        self._asked: set[str] = set()
        self._listening = True

    async def serve(self) -> None:
        self._daemon.clients.append(self._client)
        self._daemon.changed("clients")
        try:
            await self._listen()
        finally:
            self._listening = False
            self._daemon.clients.remove(self._client)
            self._daemon.changed("clients")
            for key in list(self._asked):
                self._protocol.handle_message(_failure(key, _LEFT, "The client left."))
            await self.finish(GRACE)

    async def finish(self, seconds: float) -> None:
        """Let the running requests answer, cancel those that take too long, and hang up."""
        try:
            if self._running:
                await asyncio.wait(self._running, timeout=seconds)
        finally:
            for task in self._running:
                task.cancel()
            self.close()

    async def _answer(self, call: tuple[str, Any]) -> Any:
        task = asyncio.current_task()
        assert task
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        try:
            return await dispatch(self._daemon, self._client, *call)
        except RpcError as error:
            raise JsonRpcException(str(error), error.code) from None

    async def _take_notice(self, call: tuple[str, Any]) -> None:
        with contextlib.suppress(JsonRpcException):
            await self._answer(call)

    async def _listen(self) -> None:
        while True:
            try:
                body = await frames.read(self._reader)
            except frames.TooLarge as error:
                self._refuse(_leading_id(error.start), INVALID_REQUEST, str(error))
                continue
            except frames.BadFrame as error:
                self._refuse(None, PARSE_ERROR, str(error))
                return
            if body is None:
                return
            try:
                message = await asyncio.to_thread(_parse, body) if len(body) > _LARGE else _parse(body)
            except ValueError as error:
                self._refuse(_leading_id(body[:200]), PARSE_ERROR, f"The message is not JSON: {error}")
            else:
                self._receive(message)
            await asyncio.sleep(0)  # a client with a full buffer must not starve the others

    def _receive(self, message: Any) -> None:
        if not isinstance(message, dict) or not isinstance(message.get("id"), int | str | None):
            self._refuse(None, INVALID_REQUEST, "Send one JSON-RPC object per message, with a number or string as id.")
            return
        protocol, key, name, params = self._protocol, message.get("id"), message.get("method"), message.get("params")
        if name is None and ("result" in message or "error" in message):
            if key in self._asked:
                protocol.handle_message(_response(str(key), message))
        elif not isinstance(name, str):
            self._refuse(key, INVALID_REQUEST, "The message names no method.")
        elif name == "$/cancelRequest":
            if isinstance(params, dict) and isinstance(params.get("id"), int | str):
                protocol.handle_message(JsonRPCNotification(name, "2.0", SimpleNamespace(id=params["id"])))
        elif len(self._running) >= MAX_IN_FLIGHT:
            self._refuse(key, REFUSED, f"{MAX_IN_FLIGHT} requests are open on this connection. Wait for some answers.")
        elif key is None:
            self._daemon.spawn(self._take_notice((name, params)), name)  # pygls would never forget its task
        else:
            protocol.handle_message(JsonRPCRequestMessage(key, _CALL, "2.0", (name, params)))

    def _refuse(self, key: Any, code: int, text: str) -> None:
        log.warning("refused a message from %s: %s", self._client.name or "a client", text)
        self.write(frames.encode({"id": key, "error": {"code": code, "message": text}}))

    async def request(self, method: str, params: Json) -> Any:
        if not self._listening:
            raise ConnectionError("The client left.")
        key = str(uuid.uuid4())
        self._asked.add(key)
        try:
            return await self._protocol.send_request_async(method, params, key)
        except JsonRpcException as error:
            raise (ConnectionError if error.code == _LEFT else UserError)(error.message) from None
        except asyncio.CancelledError:
            self.notify("$/cancelRequest", {"id": key})
            raise
        finally:
            self._asked.discard(key)

    def notify(self, method: str, params: Json) -> None:
        self._protocol.notify(method, params)

    def write(self, data: bytes) -> None:
        if self._writer.is_closing():
            return
        if self._writer.transport.get_write_buffer_size() > frames.MAX_BYTES:
            log.warning("hung up on %s, which stopped reading", self._client.name or "a client")
            self._writer.transport.abort()
        else:
            self._writer.write(data)

    def close(self) -> None:
        self._writer.close()


def _parse(body: bytes) -> Any:
    return textfile.parse_json(body.decode(errors="replace"))


def _response(key: str, message: Json) -> Any:
    if (error := message.get("error")) is None:
        return JsonRPCResponseMessage(key, "2.0", message.get("result"))
    text = error.get("message", error) if isinstance(error, dict) else error
    return _failure(key, REFUSED, str(text))


def _failure(key: str, code: int, text: str) -> Any:
    return ResponseErrorMessage(key, ResponseError(code, text))


def _leading_id(start: bytes) -> int | str | None:
    """The id of a message that cannot be parsed, so that its sender need not wait for a timeout."""
    if match := _LEADING_ID.match(start):
        return int(match[1]) if match[1].isdigit() else match[1][1:-1].decode()
    return None
