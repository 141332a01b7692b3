import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from magic_context.dreamer.schedule import Dreamer
from magic_context.server import app
from tests.unit.dreamer.support import Clock, Model


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def daemon(home, clock):
    async with app.running(clock) as running:
        await running.get(Dreamer).turn()
        yield running


@pytest.fixture
def model():
    return Model()


@pytest.fixture
async def host(connect, model):
    """A connected host that makes side calls."""
    caller = await connect(model, side_calls=True)
    caller.client.host = "pi"
    return caller


@pytest.fixture
async def serve():
    """Starts a loopback server for a handler. A handler may return plain JSON."""
    servers = []

    async def serve(handler):
        async def handle(request):
            server.seen.append(request)
            request.json_body = await request.json() if request.can_read_body else None
            reply = handler(request)
            return reply if isinstance(reply, web.StreamResponse) else web.json_response(reply)

        server = RawTestServer(handle, host="127.0.0.1")
        await server.start_server()
        server.seen, server.place = [], f"127.0.0.1:{server.port}"
        server.address = f"http://{server.place}"
        servers.append(server)
        return server

    yield serve
    for server in servers:
        await server.close()
