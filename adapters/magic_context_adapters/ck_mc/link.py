"""The gateway's connection to the daemon, and what the daemon may ask in return."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable
from typing import Any

from magic_context.errors import UserError
from magic_context.models.attempts import hint_in_headers
from magic_context.rpc.client import Connection, Unreachable
from magic_context.transcript.message import Json
from magic_context_adapters.ck_mc.anthropic.reply import Reply
from magic_context_adapters.ck_mc.anthropic.request import side_call, side_call_headers
from magic_context_adapters.ck_mc.names import HOST
from magic_context_adapters.ck_mc.upstream import NO_ANSWER, Headers, Upstream

DEADLINE = 30.0  # seconds that a request may wait for the daemon
# A daemon that failed us is left alone for a while, so that each request does not wait for it again.
REST_IF_GONE, REST_IF_HUNG = 5.0, 60.0
_SILENT = "The Magic Context daemon is not answering. Run `magic-context doctor`."


class Link:
    def __init__(self, directory: str, upstream: Upstream, tell: Callable[[str], None]) -> None:
        self.tell = tell
        self._upstream = upstream
        self._hello: Json = {"host": HOST, "pid": os.getpid(), "directory": directory}
        self._connection = Connection(self._hello, {"model.complete": self._complete, "notice": self._notice})
        self._resting_until = 0.0
        self._key: Headers = []  # in memory only
        self._models: dict[str | None, str] = {}

    @property
    def welcome(self) -> Json:
        """The daemon's tools, commands and switches. Empty until it has been reached."""
        return self._connection.welcome

    async def open(self) -> Json:
        return await self._connection.open()

    async def close(self) -> None:
        await self._connection.close()

    async def call(self, method: str, params: Json, *, patient: bool = False) -> Any:
        """Raises UserError. Be `patient` with what the agent or the user asked for and is waiting on."""
        timeout = None if patient else DEADLINE
        if time.monotonic() < self._resting_until and not patient:
            raise Unreachable(_SILENT)
        try:
            if method.startswith("session."):  # these can be repeated, on the daemon that replaces one that just died
                with contextlib.suppress(Unreachable):
                    return await self._connection.call(method, params, timeout=timeout)
                await asyncio.sleep(0.2)  # a dying process still holds its socket for a moment
            return await self._connection.call(method, params, timeout=timeout)
        except Unreachable:
            self._resting_until = time.monotonic() + REST_IF_GONE
            raise
        except TimeoutError:
            self._resting_until = time.monotonic() + REST_IF_HUNG
            raise Unreachable(_SILENT) from None

    async def lend(self, session: str, model: str, headers: Headers) -> None:
        """Offer side calls for as long as the host itself uses an API key."""
        self._models[session] = self._models[None] = model
        self._key = side_call_headers(headers)
        hello = self._connection.hello or {}
        if hello.get("side_calls", False) != bool(self._key):
            self._connection.hello = hello | {"side_calls": bool(self._key)}
            with contextlib.suppress(UserError):  # the next connection will say it
                await self.call("initialize", self._connection.hello)

    async def _notice(self, params: Json) -> None:
        self.tell(params["text"])

    async def _complete(self, params: Json) -> Json:
        if not self._key:
            raise UserError("This host has no API key, and a subscription login is never used for side calls.")
        own = self._models.get(params.get("session"), self._models[None])
        provider, _, model = (params.get("model") or f"anthropic/{own}").partition("/")
        if provider != "anthropic":
            raise UserError(f"This host cannot call {provider}/{model}. Name an anthropic/ model, or an endpoint.")
        body = side_call(model, params["system"], params["prompt"], params["max_tokens"])
        reply = Reply()
        try:
            async with await self._upstream.send("POST", "/v1/messages", self._key, body) as response:
                reply.read(await response.read())
        except NO_ANSWER as error:
            raise UserError(f"502: {self._upstream.explain(error)}") from error
        if response.status != 200 or reply.error:
            wait = hint_in_headers(response.headers, time.time())
            hint = "" if wait is None else f" (retry in {wait:.0f}s)"
            raise UserError(f"{self._upstream.name} answered {response.status}{hint}: {reply.error or response.reason}")
        return {"text": reply.text, "model": f"anthropic/{model}", "usage": reply.usage, "truncated": reply.truncated}
