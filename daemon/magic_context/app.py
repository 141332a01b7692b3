"""Puts the daemon together."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from magic_context import discovery, paths
from magic_context.config.live import Config
from magic_context.daemon import Daemon
from magic_context.dreamer.schedule import Dreamer
from magic_context.search.indexer import Indexer
from magic_context.store.database import Store


@asynccontextmanager
async def running(clock: Callable[[], float] = time.time) -> AsyncIterator[Daemon]:
    """A daemon with its methods registered and its background work started, but no door open."""
    discovery.modules("magic_context.rpc.methods")
    daemon = Daemon(Store(paths.database()), Config(), clock)
    try:
        for service in (Indexer, Dreamer):
            daemon.get(service)
        yield daemon
    finally:
        await daemon.close()
