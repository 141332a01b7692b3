"""Makes the README's picture from synthetic sample data: `python -m tests.dashboard.screenshot`."""

import asyncio
import os
import tempfile
from pathlib import Path

from playwright.async_api import async_playwright

from magic_context.server import app
from tests.dashboard import sample
from tests.rig.programs import chromium

PICTURE = Path(__file__).parents[2] / "docs/images/dashboard.png"
ROWS = 9  # that fit in it


async def fates_in_picture(host, session, request):
    pieces = (await host.call("ledger.seen", id=session, request=request))["pieces"]
    return len({piece["fate"] for piece in pieces[:ROWS]})


async def main(home):
    clock = sample.Clock()
    async with app.running(clock) as daemon, async_playwright() as playwright:
        host = await sample.connect(daemon, home / "billing")
        await sample.remember(host)
        number = await sample.session(host, 330, clock=clock)
        requests = await host.call("ledger.requests", id=number, limit=500)
        rebuilds = [request["number"] for request in requests if request["cause"]]
        rebuild = -max([(await fates_in_picture(host, number, each), -each) for each in rebuilds])[1]
        url = (await host.call("dashboard.open"))["url"]
        browser = await playwright.chromium.launch(executable_path=chromium())
        page = await browser.new_page(viewport={"width": 1280, "height": 1000}, device_scale_factor=1.5)
        await page.goto(url.replace("/?", f"/sessions/{number}/seen?request={rebuild}&"))
        await page.screenshot(path=PICTURE)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        os.environ |= {"HOME": str(home), "MAGIC_CONTEXT_HOME": str(home / "data"), "MAGIC_CONTEXT_SEMANTIC": "0"}
        asyncio.run(main(home))
    print(PICTURE)
