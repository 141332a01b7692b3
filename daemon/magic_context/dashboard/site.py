"""The web server: pages, their forms, static files and /rpc."""

import asyncio
import contextlib
import functools
import logging
import os
import secrets
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from magic_context.base import discovery
from magic_context.daemon import Client, Daemon
from magic_context.dashboard import forms, guard, rendering
from magic_context.dashboard.visit import PAGES, Outcome, Page, Visit
from magic_context.errors import UserError
from magic_context.rpc import jsonrpc, table

_STATIC = Path(__file__).with_name("static")
_MOST_BYTES = 2**25

log = logging.getLogger(__name__)
logging.getLogger("aiohttp").setLevel(logging.CRITICAL)  # it quotes requests when it logs a failure


class Site:
    def __init__(self, daemon: Daemon) -> None:
        self.daemon, self.guard = daemon, guard.Guard()
        self.directory = ""  # pages show its project when their address names none
        self.used = time.monotonic()
        self._forms = forms.Forms()
        self._said: dict[str, Outcome] = {}  # each waits for the page that follows its form
        app = web.Application(middlewares=[self._guarded], client_max_size=_MOST_BYTES)
        discovery.modules("magic_context.dashboard.pages")
        for path, page in PAGES.items():
            app.router.add_get(path, self._handler(self._show, page))
            app.router.add_post(path, self._handler(self._submit, page))
        app.router.add_post("/rpc", self._rpc)
        app.router.add_static("/static", _STATIC)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)

    async def listen(self, port: int) -> str:
        """The opening address. Port 0 is the one already in use, or a free one."""
        self.used, ports = time.monotonic(), self.guard.ports
        if not self._runner.server:
            await self._runner.setup()
        if not ports or port not in (0, *ports):
            try:
                await web.TCPSite(self._runner, "127.0.0.1", port).start()
            except OSError as error:
                reason = os.strerror(error.errno or 0)
                raise UserError(f"Cannot listen on port {port}: {reason}. Choose another with --port.") from error
            ports.append(self._runner.addresses[-1][1])
            log.info("dashboard listening on port %d", ports[-1])
        return f"http://127.0.0.1:{port or ports[0]}/?token={self.guard.token}"

    async def close(self) -> None:
        await self._runner.cleanup()

    @web.middleware
    async def _guarded(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            self.guard.check(request)
        except web.HTTPException as refusal:
            return web.Response(status=refusal.status, text=refusal.text, headers=guard.HEADERS)
        self.used = time.monotonic()
        try:
            response = await handler(request)
        except web.HTTPNotFound:
            response = await self._failure(request, 404, "There is no such page.")
        except web.HTTPException as error:
            response = web.Response(status=error.status, text=error.text)
        except UserError as error:
            status = {table.REFUSED: 404, table.INTERNAL: 500}.get(getattr(error, "code", 0), 400)
            response = await self._failure(request, status, str(error))
        except Exception:
            log.exception("a dashboard page failed")
            response = await self._failure(request, 500, "This page failed. The log says where.")
        response.headers.update(guard.HEADERS)
        response.headers["Cache-Control"] = "no-cache" if isinstance(response, web.FileResponse) else "no-store"
        self.guard.admit(request, response)
        return response

    def _visit(self, request: web.Request) -> Visit:
        return Visit(self.daemon, request, self.directory, self._forms.done)

    def _handler(self, act: Callable[[Visit, Page], Awaitable[web.Response]], page: Page) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            return await act(self._visit(request), page)

        return handle

    async def _failure(self, request: web.Request, status: int, text: str) -> web.Response:
        visit = self._visit(request)
        with contextlib.suppress(UserError):  # this may be what failed
            await visit.choose_project(visit.text("project"))
        return await self._html("failure.html", visit, {"text": text}, status)

    async def _html(self, template: str, visit: Visit, values: dict[str, Any], status: int) -> web.Response:
        text = await asyncio.to_thread(rendering.render, template, values | {"visit": visit})
        return web.Response(
            body=text.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8"
        )

    async def _show(self, visit: Visit, page: Page) -> web.Response:
        visit.said = self._said.pop(visit.text("said"), None)
        await visit.choose_project(visit.text("project"))
        values = await page.load(visit)
        return await self._html(page.template, visit, values, 409 if visit.refusal else 200)

    async def _submit(self, visit: Visit, page: Page) -> web.Response:
        """A refused form comes back on its page with the reason, and with all that was typed."""
        posted = await visit.request.post()
        form = {name: [str(value) for value in posted.getall(name)] for name in posted}
        try:
            said = await self._forms.submit(visit, form)
        except UserError as error:
            visit.refusal, visit.form = str(error), form
            return await self._show(visit, page)
        self._said[key := secrets.token_hex(4)] = said
        await visit.choose_project(said.project or visit.text("project"))
        place = URL(visit.link(said.place) if said.place else visit.here())
        return web.Response(status=303, headers={"Location": str(place.update_query(said=key))})

    async def _rpc(self, request: web.Request) -> web.Response:
        client = Client()
        handlers = {name: functools.partial(table.dispatch, self.daemon, client, name) for name in table.METHODS}
        reply = await jsonrpc.answer((await request.read()).decode(errors="replace"), handlers)
        return web.json_response(text=reply) if reply else web.Response(status=204)
