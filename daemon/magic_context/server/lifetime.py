"""Decides when the daemon leaves."""

import asyncio
import contextlib
import logging
import time

from magic_context import paths
from magic_context.daemon import Daemon, Service
from magic_context.store import disk
from magic_context.transcript.message import Json

_LOOK_EVERY = 30.0  # seconds; `keeps_alive` changes without notice

log = logging.getLogger(__name__)


class Lifetime(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self.started = daemon.clock()
        self.over = asyncio.Event()

    async def status(self) -> Json:
        return {"started": self.started, "attention": await asyncio.to_thread(disk.warnings, paths.data_dir())}

    def end(self, reason: str) -> None:
        if not self.over.is_set():
            log.info("stopping: %s", reason)
        self.over.set()

    async def end_when_idle(self) -> None:
        daemon = self.daemon
        busy_at, seen = time.monotonic(), daemon.versions["clients"]  # not the wall clock, which can jump
        while True:
            limit = daemon.config.get().daemon.idle_exit_minutes * 60
            busy = daemon.clients or any(service.keeps_alive() for service in daemon.services.values())
            if busy or seen != daemon.versions["clients"]:
                busy_at, seen = time.monotonic(), daemon.versions["clients"]
            elif limit and time.monotonic() - busy_at >= limit:
                self.end(f"no client for {limit / 60:g} minutes")
                return
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(daemon.wait("clients", seen), min(limit or _LOOK_EVERY, _LOOK_EVERY))
