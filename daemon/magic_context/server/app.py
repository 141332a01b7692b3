"""Puts the daemon together."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from magic_context import paths
from magic_context.base import discovery
from magic_context.config.live import Config
from magic_context.daemon import Daemon
from magic_context.dashboard.service import Dashboard
from magic_context.dreamer.schedule import Dreamer
from magic_context.memory.memo import Memo
from magic_context.memory.team.service import Sharing
from magic_context.models.failures import Failures
from magic_context.models.lessons import Learned
from magic_context.models.names import Names
from magic_context.models.side_calls import SideCalls
from magic_context.projects import Projects
from magic_context.search.commits import Commits
from magic_context.search.embeddings import Embeddings
from magic_context.search.indexer import Indexer
from magic_context.server.config_watch import ConfigWatch
from magic_context.server.lifetime import Lifetime
from magic_context.sessions.briefings import Briefings
from magic_context.sessions.historian import Historian
from magic_context.sessions.left_off.service import LeftOff
from magic_context.sessions.recovery import Recoveries
from magic_context.sessions.registry import Sessions
from magic_context.store.database import Store
from magic_context.upkeep.retention import Retention

SERVICES = (
    Sessions,
    Briefings,
    LeftOff,
    Historian,
    Projects,
    Memo,
    Sharing,
    Indexer,
    Embeddings,
    Commits,
    SideCalls,
    Learned,
    Failures,
    Names,
    Recoveries,
    Dreamer,
    Retention,
    Dashboard,
    ConfigWatch,
    Lifetime,
)


def assemble(clock: Callable[[], float] = time.time) -> Daemon:
    """A daemon that has started nothing. The caller closes it."""
    return Daemon(Store(paths.database()), Config(), SERVICES, clock)


@asynccontextmanager
async def running(clock: Callable[[], float] = time.time) -> AsyncIterator[Daemon]:
    """A daemon with its methods registered and its background work started, but no socket."""
    discovery.modules("magic_context.server.methods")
    daemon = assemble(clock)
    try:
        daemon.start()
        yield daemon
    finally:
        await daemon.close()
