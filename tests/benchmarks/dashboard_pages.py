"""How long each page takes with a small session and few memories, and with 10,000 of each.

python -m tests.benchmarks.dashboard_pages

Two real daemons are asked in turn over HTTP, so that both meet the same load on the machine.
"""

import asyncio
import os
import tempfile
import time
import urllib.request
from pathlib import Path
from statistics import median

from magic_context.server import app
from tests.benchmarks.memory_scale import fill
from tests.dashboard import sample
from tests.rig.sandbox import Sandbox

SIZES = (200, 10_000)
ROUNDS = 21
PAGES = [
    "/",
    "/sessions",
    "/sessions/1",
    "/sessions/1/seen",
    "/sessions/1/seen?request={middle}",
    "/sessions/1/requests?page={last_page}",
    "/sessions/1/rebuilds",
    "/sessions/1/compartments",
    "/sessions/1/handoff",
    "/sessions/1/messages?start={middle}",
    "/mem",
    "/mem?order=importance&page={last_page}",
    "/mem?q=service",
    "/mem/{middle}",
    "/mem/conflicts",
    "/mem/team",
    "/notes",
    "/search?q=partial+refunds",
    "/search?q=partial+refunds&in=all",
    "/projects",
    "/models",
    "/dreamer",
    "/config",
    "/logs",
]


async def populate(sandbox, size):
    os.environ |= {name: sandbox.env[name] for name in ("HOME", "MAGIC_CONTEXT_HOME", "MAGIC_CONTEXT_SEMANTIC")}
    async with app.running() as daemon:
        host = await sample.connect(daemon, sandbox.project)
        await sample.session(host, size)
        await daemon.store.write(fill, (await host.call("project.list"))[0]["id"], size)
        while (await host.call("status"))["unindexed_messages"]:
            await asyncio.sleep(0.1)


def timer(sandbox, size):
    base, _, _ = (url := sandbox.cli("dashboard", "--no-open").strip()).partition("/?")
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
    browser.open(url).read()

    def milliseconds(page):
        started = time.perf_counter()
        browser.open(base + page.format(middle=size // 4 + 2, last_page=size // 80)).read()
        return 1000 * (time.perf_counter() - started)

    return milliseconds


def measure(sandboxes):
    timers = list(map(timer, sandboxes, SIZES))
    print(f"{'median ms':<42}{SIZES[0]:>8,}{SIZES[1]:>8,}   ratio")
    for page in PAGES:
        small, large = map(median, zip(*([each(page) for each in timers] for _ in range(ROUNDS)), strict=True))
        print(f"{page:<42}{small:>8.1f}{large:>8.1f}{large / small:>8.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root, Sandbox(Path(root, "a")) as small, Sandbox(Path(root, "b")) as large:
        for sandbox, size in zip((small, large), SIZES, strict=True):
            asyncio.run(populate(sandbox, size))
        measure((small, large))
