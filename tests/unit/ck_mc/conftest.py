import asyncio
import functools
import json
from collections import deque

import aiohttp
import pytest
from aiohttp import web

from magic_context import paths
from magic_context.server.channel import Channel
from magic_context_adapters.ck_mc import routing
from magic_context_adapters.ck_mc.anthropic.wire import MESSAGES
from magic_context_adapters.ck_mc.hooks import Hooks
from magic_context_adapters.gateway.doors import Tools
from magic_context_adapters.gateway.link import Link
from magic_context_adapters.gateway.notices import Notices
from magic_context_adapters.gateway.server import Gateway
from magic_context_adapters.gateway.upstream import Upstream
from magic_context_adapters.gateway.wire import Provider
from tests.unit.ck_mc.support import KEY, answer, body


class Model:
    """An upstream that records what it gets. Put handlers in `script` for anything but a short reply."""

    def __init__(self):
        self.script, self.requests, self.raw = deque(), [], []

    async def serve(self, request):
        self.requests.append(request)
        self.raw.append(await request.read())
        return await (self.script.popleft() if self.script else answer("Done."))(request)

    @property
    def last(self):
        return json.loads(self.raw[-1])


class Bench:
    """A gateway between an HTTP client and a model, with the real daemon behind a real socket."""

    def new_gateway(self, upstream=None, **options):
        providers = [Provider([MESSAGES], lambda _: upstream or self.upstream)]
        return Gateway(self.link, providers, functools.partial(routing.route, **options))

    async def post(self, messages, *, session="s1", kind="main", agent="", headers=None, **fields):
        hints = {"session-id": session, "request-class": kind, "agent-id": agent}
        sent = {f"x-claude-code-{name}": value for name, value in hints.items() if value} | {"x-api-key": KEY}
        sent = {name: value for name, value in (sent | (headers or {})).items() if value}
        data = messages if isinstance(messages, bytes) else json.dumps(body(messages, **fields))
        return await self.http.post(f"{self.gateway.url}/v1/messages?beta=true", data=data, headers=sent)

    async def send(self, messages, **options):
        """What the model is sent for these messages."""
        async with await self.post(messages, **options) as response:
            assert response.status == 200, await response.text()
            await response.read()
        await self.gateway.settle()
        return self.model.last

    async def mcp(self, method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        async with self.http.post(f"{self.gateway.url}/mcp", json=message) as response:
            return (await response.json())["result"]

    async def tool(self, name, call_id, **arguments):
        meta = {"claudecode/toolUseId": call_id} if call_id else {}
        return (await self.mcp("tools/call", name=name, arguments=arguments, _meta=meta))["content"][0]["text"]


@pytest.fixture
async def model():
    model = Model()
    application = web.Application(client_max_size=2**26)
    application.router.add_route("*", "/{path:.*}", model.serve)
    runner = web.AppRunner(application, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    model.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    yield model
    await runner.cleanup()


@pytest.fixture
async def bench(request, daemon, model, project):
    bench = Bench()
    bench.model, bench.daemon, bench.notices = model, daemon, Notices(held=True)
    paths.socket().parent.mkdir(mode=0o700, exist_ok=True)
    server = await asyncio.start_unix_server(
        lambda reader, writer: daemon.spawn(Channel(daemon, reader, writer).serve(), "a client").done(), paths.socket()
    )
    bench.upstream = Upstream(f"{model.url}/base", {}, "BASE_URL")
    bench.link = Link("ck-mc", str(project), bench.notices.tell)
    await bench.link.open()
    options = {"window": 200_000} | getattr(request, "param", {})
    async with bench.new_gateway(**options) as bench.gateway, aiohttp.ClientSession() as bench.http:
        bench.gateway.doors |= Hooks(bench.gateway, bench.notices).by_path() | {"/mcp": Tools(bench.gateway).door}
        yield bench
    await bench.link.close()
    await bench.upstream.close()
    server.close()
    paths.socket().unlink(missing_ok=True)  # from Python 3.13, closing removes it
