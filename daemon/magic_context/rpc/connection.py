"""A lasting two-way connection to the daemon, for hosts written in Python."""

import asyncio
import contextlib
import itertools
import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Self

from magic_context.rpc import frames, launch
from magic_context.rpc.launch import GONE, Refused, Unreachable

Handler = Callable[[dict[str, Any]], Awaitable[Any]]


class Connection:
    """Connects on first use, and again after the daemon has gone.

    `hello` is sent as `initialize` on each connection, with the switches of the first; `welcome` is the latest reply.
    `handlers` answer the daemon's own requests and notifications, by method name.
    """

    def __init__(self, hello: dict[str, Any] | None = None, handlers: Mapping[str, Handler] | None = None) -> None:
        self.hello, self.handlers = hello, handlers or {}
        self.welcome: dict[str, Any] = {}
        self._ids = itertools.count(1)
        self._opening = asyncio.Lock()
        self._writer: asyncio.StreamWriter | None = None
        self._listener: asyncio.Task[None] | None = None
        self._waiting: dict[int, asyncio.Future[dict[str, Any]]] = {}
        self._answering: dict[object, asyncio.Task[None]] = {}

    async def __aenter__(self) -> Self:
        await self.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def open(self) -> dict[str, Any]:
        """Connect unless connected, starting the daemon if need be. Returns `welcome`."""
        async with self._opening:
            if not self._writer:
                reader, self._writer = await asyncio.open_unix_connection(sock=await asyncio.to_thread(launch.reach))
                self._listener = asyncio.create_task(self._listen(reader))
                if self.hello is not None:
                    try:
                        self.welcome = await self._request("initialize", self.hello)
                    except BaseException:
                        await self.close()
                        raise
                    self.hello = self.hello | {"switches": self.welcome["switches"]}
        return self.welcome

    async def call(self, method: str, params: dict[str, Any] | None = None, *, timeout: float | None = None) -> Any:
        """Raises Refused, Unreachable or TimeoutError. A timeout or a cancellation reaches the daemon too."""
        async with asyncio.timeout(timeout):
            await self.open()
            return await self._request(method, params or {})

    async def close(self) -> None:
        if listener := self._listener:
            self._drop()
            listener.cancel()
            await asyncio.wait([listener])

    async def _request(self, method: str, params: dict[str, Any]) -> Any:
        if not self._writer:
            raise Unreachable(GONE)
        key = next(self._ids)
        self._waiting[key] = asyncio.get_running_loop().create_future()
        try:
            self._send({"id": key, "method": method, "params": params})
            reply = await self._waiting[key]
        except asyncio.CancelledError:
            self._send({"method": "$/cancelRequest", "params": {"id": key}})
            raise
        finally:
            del self._waiting[key]
        if "error" in reply:
            raise Refused(reply["error"])
        return reply["result"]

    def _send(self, message: dict[str, Any]) -> None:
        if self._writer:
            self._writer.write(frames.encode(message))

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        with contextlib.suppress(frames.BadFrame, frames.TooLarge, ValueError):
            while body := await frames.read(reader):
                self._receive(json.loads(body))
        self._drop()

    def _drop(self) -> None:
        if self._writer:
            self._writer.close()
        self._writer = self._listener = None
        for future in self._waiting.values():
            if not future.done():
                future.set_exception(Unreachable(GONE))
        for task in self._answering.values():
            task.cancel()

    def _receive(self, message: dict[str, Any]) -> None:
        if "method" not in message:
            if (future := self._waiting.get(message["id"])) and not future.done():
                future.set_result(message)
        elif message["method"] == "$/cancelRequest":
            if task := self._answering.get(message["params"]["id"]):
                task.cancel()
        else:
            key = message.get("id", object())
            self._answering[key] = asyncio.create_task(self._answer(message))
            self._answering[key].add_done_callback(lambda _: self._answering.pop(key))

    async def _answer(self, message: dict[str, Any]) -> None:
        reply: dict[str, Any] = {"error": {"code": -32601, "message": f"This client has no {message['method']}."}}
        if handler := self.handlers.get(message["method"]):
            try:
                reply = {"result": await handler(message.get("params") or {})}
            except Exception as error:
                reply = {"error": {"code": -32000, "message": str(error) or type(error).__name__}}
        if "id" in message:
            self._send({"id": message["id"]} | reply)
