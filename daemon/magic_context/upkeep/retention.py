"""Keeps disk use bounded by deleting whole sessions, once the user has been warned. Memories are never pruned."""

import asyncio
import contextlib
import logging
from datetime import datetime
from pathlib import Path

import msgspec

from magic_context import paths, textfile
from magic_context.config import upkeep
from magic_context.daemon import Daemon, Service
from magic_context.errors import UserError
from magic_context.sessions import workdir
from magic_context.store import backups
from magic_context.store.database import db
from magic_context.store.tables.sessions import PrunedRow, SessionRow
from magic_context.transcript.message import Json
from magic_context.upkeep import forget
from magic_context.upkeep.surplus import DAY, Stored, Surplus, surplus

GRACE = 3 * DAY  # between the warning and the first deletion
_EVERY = 600.0  # seconds
_LEFTOVER_DAYS = 30
_HOPELESS = (
    "More is stored than retention.max_megabytes allows. Deleting the idle sessions would not be enough, so none is "
    "deleted for it. Raise that limit, or delete a large session with `magic-context forget`."
)
# What stays whichever sessions go: a page for each table and index, and the text of memories, versions and commits.
_LASTING = """SELECT (SELECT count(*) FROM sqlite_master) * (SELECT page_size FROM pragma_page_size)
    + (SELECT total(length(content)) FROM memory) + (SELECT total(length(state)) FROM version)
    + (SELECT total(length(text)) FROM git_commit)"""

log = logging.getLogger(__name__)


class _Warning(msgspec.Struct):
    """When the user was told that these limits would delete sessions."""

    limits: upkeep.Retention
    time: float


def _warning_file() -> Path:
    return paths.data_dir() / "retention-warning.json"


def _warned_at(limits: upkeep.Retention) -> float | None:
    with contextlib.suppress(OSError, msgspec.MsgspecError):
        warning = msgspec.json.decode(_warning_file().read_bytes(), type=_Warning)
        return warning.time if warning.limits == limits else None
    return None


def _database_bytes() -> int:
    return int((db.pragma("page_count") - db.pragma("freelist_count")) * db.pragma("page_size"))


def _last_uses() -> dict[int, float]:
    return dict(db.execute_sql("SELECT id, updated FROM session"))


def _text_bytes(session: int) -> int:
    query = "SELECT total(length(CAST(body AS BLOB))) FROM message WHERE session_id = ?"
    return int(db.execute_sql(query, (session,)).fetchone()[0])


def _delete_leftovers(sessions: set[int], before: float) -> None:
    """The backups that we made unasked, and the work files of sessions that are gone."""
    for path in backups.unasked():
        with contextlib.suppress(OSError):
            if path.stat().st_ctime < before:
                path.unlink()
    for session in workdir.numbers() - sessions:
        with contextlib.suppress(OSError, ValueError):
            if max(path.stat().st_ctime for path in workdir.files(session)) < before:
                workdir.delete(session)


class Retention(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self._texts: dict[tuple[int, float], int] = {}  # by session and its last use, since counting reads all of it
        self._due = Surplus({})
        self._told: list[str] = []

    async def run(self) -> None:
        self.daemon.spawn(self._warn_newcomers(), "retention warnings")
        while True:
            seen = self.daemon.versions["config"]
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.daemon.wait("config", seen), _EVERY)
            with contextlib.suppress(UserError):  # the store has reported it
                await self.prune()

    @property
    def _limits(self) -> upkeep.Retention:
        return self.daemon.config.get().retention

    async def _review(self) -> None:
        store, limits = self.daemon.store, self._limits
        if self.daemon.config.resolve().layers[0].failed:
            self._due = Surplus({})  # the mistake may be in the very key that would have kept them
            return
        uses, database = await store.read(_last_uses), await store.read(_database_bytes)
        sizes = await asyncio.to_thread(lambda: {id: workdir.size(id) for id in workdir.numbers() & uses.keys()})
        total = database + sum(sizes.values())
        if 0 < limits.max_megabytes * 10**6 < total:
            # A session's rows and its part of the index are taken to grow with its text.
            self._texts = {use: self._texts.get(use) or await store.read(_text_bytes, use[0]) for use in uses.items()}
            lasting = await store.read(lambda: db.execute_sql(_LASTING).fetchone()[0])
            scale = max(database - lasting, 0) / max(sum(self._texts.values()), 1)
            sizes = {id: sizes.get(id, 0) + round(text * scale) for (id, _), text in self._texts.items()}
        sessions = [Stored(id, updated, sizes.get(id, 0)) for id, updated in uses.items()]
        self._due = surplus(sessions, total, limits, self.daemon.clock())

    async def prune(self) -> None:
        store, now = self.daemon.store, self.daemon.clock()
        await asyncio.to_thread(_delete_leftovers, set(await store.read(_last_uses)), now - _LEFTOVER_DAYS * DAY)
        await self._review()
        self._warn_hosts()
        if (warned := _warned_at(self._limits)) is None:
            return
        if not self._due.sessions:
            if not await store.read(PrunedRow.select().where(PrunedRow.time >= warned).exists):
                _warning_file().unlink(missing_ok=True)  # nothing came of it, so the next time is a first again
        elif now >= warned + GRACE:
            for session, setting in self._due.sessions.items():
                await self._prune(session, setting)
            self._due = Surplus({}, self._due.hopeless)
            await forget.purge(self.daemon)

    async def _prune(self, session: Stored, setting: str) -> None:
        unused = SessionRow.select().where(SessionRow.id == session.id, SessionRow.updated == session.updated)
        if row := await self.daemon.store.read(unused.first):  # else it was resumed meanwhile
            await forget.delete_session(self.daemon, row.id)
            mark = {"id": row.id, "host": row.host, "key": row.key, "project": row.project, "setting": setting}
            await self.daemon.store.write(PrunedRow.replace(**mark, time=self.daemon.clock()).execute)
            log.info("pruned session=%d reason=%s", row.id, setting)

    def _warnings(self) -> list[str]:
        """Call this only to show them to the user: the wait before the first deletion begins here."""
        texts, now = [_HOPELESS] * self._due.hopeless, self.daemon.clock()
        if not (count := len(self._due.sessions)):
            return texts
        if (warned := _warned_at(self._limits)) is None:
            with contextlib.suppress(UserError):  # then nothing is deleted, and the user is told again
                textfile.write_text(_warning_file(), msgspec.json.encode(_Warning(self._limits, now)).decode())
        if now < (start := (warned or now) + GRACE):
            settings = " and ".join(sorted(set(self._due.sessions.values())))
            texts.append(
                f"From {datetime.fromtimestamp(start):%Y-%m-%d %H:%M}, Magic Context will delete its copy of "
                f"{count:,} idle session{'s' * (count > 1)} to keep within {settings}, and later of others without "
                "a warning. Memories and notes stay. To keep the sessions, raise that setting or set it to 0."
            )
        return texts

    def _warn_hosts(self) -> None:
        if any(client.peer and client.host for client in self.daemon.clients):
            for text in self._warnings():
                if text not in self._told:
                    self._told.append(text)
                    log.warning("%s", text)
                    self.daemon.tell(text)

    async def _warn_newcomers(self) -> None:
        seen = 0
        while seen := await self.daemon.wait("clients", seen):
            self._warn_hosts()

    async def status(self) -> Json:
        await self._review()
        return {"attention": self._warnings()}
