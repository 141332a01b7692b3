"""A host whose provider has a cache. It also sends each request as it would be without us, to learn the true bill."""

import asyncio

from tests.rig.request import Request
from tests.unit.sessions.world import Host, wire

PRICES = {"input": 2, "cache_read": 0.2, "cache_write": 2.5, "output": 10}


class Provider:
    """Caches every prefix of a request. Its bill is in input-equivalent tokens."""

    def __init__(self):
        self.life, self.bill, self._expiries = 300, 0.0, {}

    def use(self, request, now):
        read = max((part.total for part in request.parts if self._expiries.get(part.prefix, 0) > now), default=0)
        self._expiries |= {part.prefix: now + self.life for part in request.parts}
        written, long = request.tokens - read, self.life > 300
        self.bill += 0.1 * read + (2 if long else 1.25) * written
        return {"cache_read": read, "cache_write": written, "cache_write_long": written * long, "output": 50}

    def forget(self):
        self._expiries.clear()


class BilledHost(Host):
    def __init__(self, world, **options):
        super().__init__(world, **{"regime": None, "system": "You write code. " * 400} | options)
        self.ours, self.alone, self.prices, self.warming = Provider(), Provider(), dict(PRICES), {}

    @classmethod
    async def start(cls, world, **options):
        world.hosts.append(host := cls(world, **options))
        await host.connect()
        host.say("Work through the jobs.")
        return host

    async def call(self, method, **params):
        if method == "session.prepare":
            params["warming"], self.warming = self.warming, {}
        elif method == "session.report" and "usage" in params:
            self._bare = Request({"model": "", "system": self.system, "messages": list(map(wire, self.messages))})
            self.alone.use(self._bare, self.world.now)
            params["usage"] = self.ours.use(self.requests[-1], self.world.now)
        return await super().call(method, **params)

    def keep_warm(self, seconds):
        """Wait, and refresh the cache as Pi does."""
        refreshes, idle = divmod(seconds, 270)
        for _ in range(refreshes):
            self.world.now += 270
            self.ours.use(self.requests[-1], self.world.now)
            self.alone.use(self._bare, self.world.now)
        self.world.now += idle
        self.warming = {"refreshes": refreshes, "idle": idle}

    async def ledger(self, method, **params):
        await asyncio.sleep(0)  # the last report is written in the background: let that start, and wait behind it
        await self.world.daemon.store.write(lambda: None)
        return await self.call(f"ledger.{method}", id=1, **params)

    async def totals(self):
        return (await self.ledger("session"))["totals"]

    async def status_line(self):
        await self.totals()
        return (await self.call("session.status"))["status"]
