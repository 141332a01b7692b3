"""The gateway's connection to the daemon, and what the daemon may ask in return."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable
from typing import Any

from magic_context.errors import UserError
from magic_context.rpc.client import Connection, Unreachable
from magic_context.transcript.message import Json
from magic_context_adapters.gateway.side_calls import Login, complete

DEADLINE = 30.0  # seconds that a request may wait for the daemon
# A daemon that failed us is left alone for a while, so that each request does not wait for it again.
REST_IF_GONE, REST_IF_HUNG = 5.0, 60.0
_SILENT = "The Magic Context daemon is not answering. Run `magic-context doctor`."


class Link:
    def __init__(self, host: str, directory: str, tell: Callable[[str], None]) -> None:
        self.tell = tell
        self._hello: Json = {"host": host, "pid": os.getpid(), "directory": directory}
        self._connection = Connection(self._hello, {"model.complete": self._complete, "notice": self._notice})
        self._resting_until = 0.0
        self._logins: dict[str | None, Login] = {}  # by session; the latest is also under None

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

    async def lend(self, session: str, login: Login) -> None:
        """Offer side calls for as long as the host itself uses an API key."""
        self._logins[session] = self._logins[None] = login
        hello = self._connection.hello or {}
        if hello.get("side_calls", False) != bool(login.key):
            self._connection.hello = hello | {"side_calls": bool(login.key)}
            with contextlib.suppress(UserError):  # the next connection will say it
                await self.call("initialize", self._connection.hello)

    async def _notice(self, params: Json) -> None:
        self.tell(params["text"])

    async def _complete(self, params: Json) -> Json:
        latest = self._logins[None]
        return await complete(self._logins.get(params.get("session"), latest) if latest.key else latest, params)
