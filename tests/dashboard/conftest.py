import pytest
from playwright.async_api import async_playwright, expect

from magic_context.server import app
from tests.dashboard import sample
from tests.rig.programs import chromium, require
from tests.rig.sandbox import PATIENCE

expect.set_options(timeout=30_000)


@pytest.fixture
async def page():
    """A tab of real Chromium. A script error, a breach of the content policy or a foreign request fails the test."""
    require(chromium(), "Chromium")
    faults = []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium())
        page = await (await browser.new_context(viewport={"width": 1280, "height": 900})).new_page()
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
        yield page
        await browser.close()
    assert not faults


@pytest.fixture
async def daemon(home):
    """Its clock stands still, so that no scheduled run takes a scripted reply."""
    async with app.running(sample.Clock()) as running:
        yield running


@pytest.fixture
async def host(daemon, project, page):
    host = await sample.connect(daemon, project)
    await page.goto((await host.call("dashboard.open", directory=str(project)))["url"])
    return host
