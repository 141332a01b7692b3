"""One two-way connection to the daemon. The only module that knows pygls, some of whose private names it uses."""

import asyncio
import logging
import re
import uuid
from collections.abc import Awaitable, Callable
from types import SimpleNamespace
from typing import Any, cast

import cattrs
from lsprotocol.types import ResponseError
from pygls.exceptions import JsonRpcException
from pygls.protocol import JsonRPCProtocol
from pygls.server import JsonRPCServer

from magic_context import textfile
from magic_context.daemon import Client, Daemon
from magic_context.errors import UserError
from magic_context.rpc import frames
from magic_context.rpc.table import REFUSED, RpcError, dispatch
from magic_context.transcript.message import Json

PARSE_ERROR, INVALID_REQUEST = -32700, -32600
MAX_IN_FLIGHT = 1000
GRACE = 5.0  # seconds that requests may run on after their client's last byte
_LEADING_ID = re.compile(rb'\s*\{(?:\s*"\w+"\s*:\s*"[^"\\]*"\s*,)*?\s*"id"\s*:\s*(\d{1,18}|"[\w-]*")\s*,')

log = logging.getLogger(__name__)
logging.getLogger("pygls").setLevel(logging.CRITICAL)  # it logs message bodies, also on its error paths


class _Unanswered(str):
    """The id of a notification."""


class _Protocol(JsonRPCProtocol):
    """Takes its handlers from the method table, and leaves parameters as plain values."""

    run: Callable[[str, Any], Awaitable[Any]]

    def _get_handler(self, feature_name: str) -> Callable[[Any], Any]:
        async def handler(params: Any) -> Any:
            try:
                return await self.run(feature_name, params)
            except RpcError as error:
                raise JsonRpcException(str(error), error.code) from None

        return handler

    def _send_response(self, msg_id: Any, result: Any = None, error: ResponseError | None = None) -> None:
        if not isinstance(msg_id, _Unanswered):
            super()._send_response(msg_id, result, error)

    def _serialize_message(self, data: Any) -> dict[str, Any]:
        # One level only: the default walks the whole of a result that is plain already.
        fields = {field.name: getattr(data, field.name) for field in data.__attrs_attrs__}
        return {name: value for name, value in fields.items() if value is not None or name in ("id", "result")}


class Channel:
    """Serves one client, and is that client's Peer."""

    def __init__(self, daemon: Daemon, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._daemon, self._reader, self._writer = daemon, reader, writer
        self._client = Client(self)
        self._protocol = cast(_Protocol, JsonRPCServer(_Protocol, cattrs.Converter).protocol)
        self._protocol.run = lambda name, params: dispatch(daemon, self._client, name, params)
        self._protocol.set_writer(self)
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
                if future := self._protocol._request_futures.get(key):
                    future.set_exception(ConnectionError("The client left."))
            await self.finish(GRACE)

    async def finish(self, seconds: float) -> None:
        """Let the running requests answer, cancel those that take too long, and hang up."""
        try:
            if running := self._running():
                await asyncio.wait(running, timeout=seconds)
        finally:
            for task in self._running():
                task.cancel()
            self.close()

    def _running(self) -> list[asyncio.Future[Any]]:
        futures: list[object] = list(self._protocol._request_futures.values())
        return [future for future in futures if isinstance(future, asyncio.Future)]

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
                message = textfile.parse_json(body.decode(errors="replace"))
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
                protocol._handle_response(key, message.get("result"), _error(message.get("error")))
        elif not isinstance(name, str):
            self._refuse(key, INVALID_REQUEST, "The message names no method.")
        elif name == "$/cancelRequest":
            if isinstance(params, dict) and isinstance(params.get("id"), int | str):
                protocol._handle_notification(name, SimpleNamespace(id=params["id"]))
        elif len(protocol._request_futures) >= MAX_IN_FLIGHT:
            self._refuse(key, REFUSED, f"{MAX_IN_FLIGHT} requests are open on this connection. Wait for some answers.")
        elif key is None:
            # pygls never forgets a notification's task, so give it an id whose answer is not sent.
            protocol._handle_request(_Unanswered(uuid.uuid4()), name, params)
        else:
            protocol._handle_request(key, name, params)

    def _refuse(self, key: Any, code: int, text: str) -> None:
        log.warning("refused a message from %s: %s", self._client.name or "a client", text)
        self._protocol._send_response(key, error=ResponseError(code, text))

    async def request(self, method: str, params: Json) -> Any:
        if not self._listening:
            raise ConnectionError("The client left.")
        key = str(uuid.uuid4())
        self._asked.add(key)
        try:
            return await self._protocol.send_request_async(method, params, key)
        except JsonRpcException as error:
            raise UserError(error.message) from None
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


def _error(error: Any) -> ResponseError | None:
    if error is None:
        return None
    return ResponseError(REFUSED, str(error.get("message", error) if isinstance(error, dict) else error))


def _leading_id(start: bytes) -> int | str | None:
    """The id of a message that cannot be parsed, so that its sender need not wait for a timeout."""
    if match := _LEADING_ID.match(start):
        return int(match[1]) if match[1].isdigit() else match[1][1:-1].decode()
    return None
