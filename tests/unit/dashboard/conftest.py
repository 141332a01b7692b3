import aiohttp
import pytest
from yarl import URL

from tests.dashboard import sample


@pytest.fixture
async def host(daemon, project):
    return await sample.connect(daemon, project)


@pytest.fixture
async def address(host, project):
    return URL((await host.call("dashboard.open", directory=str(project)))["url"])


@pytest.fixture
async def stranger(address):
    async with aiohttp.ClientSession(address.origin(), cookie_jar=aiohttp.CookieJar(unsafe=True)) as session:
        yield session


@pytest.fixture
async def browser(stranger, address):
    await stranger.get(address.relative())
    return stranger
