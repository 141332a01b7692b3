"""Keeps disk use bounded by deleting whole sessions, those unused longest first. Memories are never pruned."""

import asyncio
import contextlib
import logging
import shutil

from magic_context import paths
from magic_context.daemon import Daemon, Service
from magic_context.errors import UserError
from magic_context.store import backups, files
from magic_context.store.database import db
from magic_context.store.tables.sessions import PrunedRow, SessionRow
from magic_context.transcript.message import Json
from magic_context.upkeep import forget

DAY = 86_400
_EVERY = 600.0  # seconds
_LEFTOVER_DAYS = 30

log = logging.getLogger(__name__)


def _database_bytes() -> int:
    return int((db.pragma("page_count") - db.pragma("freelist_count")) * db.pragma("page_size"))


def _by_age() -> list[SessionRow]:
    return list(SessionRow.select().order_by(SessionRow.updated))


def _delete_leftovers(sessions: set[str], before: float) -> None:
    """The backups that we made unasked, and work folders whose session is gone."""
    orphans = (path for path in paths.work_dir(0).parent.glob("*") if path.name not in sessions)
    for path in (*backups.unasked(), *orphans):
        with contextlib.suppress(OSError):
            if path.stat().st_ctime < before:
                shutil.rmtree(path) if path.is_dir() else path.unlink()


class Retention(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self._over = False

    async def run(self) -> None:
        while True:
            seen = self.daemon.versions["config"]
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.daemon.wait("config", seen), _EVERY)
            with contextlib.suppress(UserError):  # the store has reported it
                await self.prune()

    async def prune(self) -> None:
        daemon, now = self.daemon, self.daemon.clock()
        resolved = daemon.config.resolve()
        if resolved.layers[0].failed:
            return  # the mistake may be in the very key that would have kept them
        settings, sessions = resolved.settings.retention, await daemon.store.read(_by_age)
        await asyncio.to_thread(_delete_leftovers, {str(row.id) for row in sessions}, now - _LEFTOVER_DAYS * DAY)
        folders = await asyncio.to_thread(lambda: {row.id: files.size_of(paths.work_dir(row.id)) for row in sessions})
        limit, pruned = settings.max_megabytes * 10**6, False
        for row in (*sessions, None):
            self._over = bool(limit) and await daemon.store.read(_database_bytes) + sum(folders.values()) > limit
            if not row or now - row.updated < DAY:  # a session in use keeps its originals, whatever the limit
                break
            if not self._over and not 0 < settings.days * DAY < now - row.updated:
                break
            await self._prune(row, "retention.max_megabytes" if self._over else "retention.days")
            del folders[row.id]
            pruned = True
        if pruned:
            await forget.purge(daemon)

    async def _prune(self, row: SessionRow, reason: str) -> None:
        unused = SessionRow.select().where(SessionRow.id == row.id, SessionRow.updated == row.updated)
        if await self.daemon.store.read(unused.exists):  # else it was resumed meanwhile
            await forget.delete_session(self.daemon, row.id)
            mark = {"id": row.id, "host": row.host, "key": row.key, "project": row.project, "setting": reason}
            await self.daemon.store.write(PrunedRow.replace(**mark, time=self.daemon.clock()).execute)
            log.info("pruned session=%d reason=%s", row.id, reason)

    async def status(self) -> Json:
        over = "More is stored than retention.max_megabytes allows, and all of it is in use. Raise that limit."
        return {"attention": [over] * self._over}
