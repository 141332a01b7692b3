"""Follows the stored messages and summaries, so that the request path never has to index."""

import asyncio
import contextlib
import functools
import itertools
import logging
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import metadata

import peewee

from magic_context.daemon import Daemon, Service
from magic_context.errors import UserError
from magic_context.search import index, passages, tool_calls
from magic_context.search.embeddings import Embeddings
from magic_context.search.index import Item
from magic_context.store.database import db
from magic_context.store.tables.search import CommitRow, IndexStateRow, PassageRow
from magic_context.store.tables.sessions import SessionRow
from magic_context.transcript.message import Json

log = logging.getLogger(__name__)

# Raise this whenever a stored message would now be indexed differently. What is indexed is then renewed in place.
EDITION = 2
QUIET, LONGEST_DELAY = 2.0, 30.0  # seconds
_READ_MESSAGES, _READ_CHARACTERS = 200, 200_000
_WRITE_TERMS = 6000  # in one transaction, which then takes a few milliseconds
_ROW_TERMS = 40  # what a row costs, beside its terms

# A fork's copy is left out while an earlier one exists: it is found through that.
_MESSAGES = """SELECT message.id, project, time, CASE WHEN inherited AND EXISTS (
        SELECT 1 FROM message twin JOIN session other ON other.id = twin.session_id
        WHERE twin.chain = message.chain AND twin.id < message.id AND other.project = session.project
    ) THEN NULL ELSE body END
    FROM message JOIN session ON session.id = message.session_id"""
_NEW = f"{_MESSAGES} WHERE message.id > ? ORDER BY message.id LIMIT {_READ_MESSAGES}"
_OUTDATED = f"{_MESSAGES} WHERE message.id <= ? ORDER BY message.id DESC LIMIT {_READ_MESSAGES}"
_SUMMARIES = f"""SELECT compartment.id, project, message.time, compartment.title, summary FROM compartment
    JOIN session ON session.id = compartment.session_id
    JOIN message ON message.session_id = session.id AND ordinal = "end"
    WHERE compartment.id IN (SELECT id FROM compartment EXCEPT SELECT compartment_id FROM passage
        WHERE compartment_id IS NOT NULL) LIMIT {_READ_MESSAGES}"""


@dataclass
class _Read:
    last: int = 0  # the id of the last message read, or 0 if there were none
    size: int = 0
    items: defaultdict[str, list[Item]] = field(default_factory=lambda: defaultdict(list))  # by project
    runs: defaultdict[str, list[tool_calls.Run]] = field(default_factory=lambda: defaultdict(list))

    def add(self, id: int, project: str, when: float, body: str) -> None:
        calls = tool_calls.answered(id) if '"kind":"result"' in body else {}  # an empty one has no passage
        for call_id, call in calls.items():
            if call.check and call.verdict:
                self.runs[project].append(tool_calls.Run(id, call_id, when, call.check, call.verdict.passed))
        for piece, passage in enumerate(passages.cut(passages.readable(body))):
            if not (passage.call_id in calls and passages.is_recall(calls[passage.call_id].call.tool)):
                profile, fingerprint = passages.profile(passage), passages.fingerprint(passage)
                self.items[project].append(Item(id, piece, passage.time or when, profile, fingerprint))
            self.size += len(passage.text)


def _read_messages(sql: str, cursor: int) -> _Read:
    read = _Read()
    with contextlib.closing(db.execute_sql(sql, (cursor,))) as rows:
        for read.last, project, when, body in rows:
            if body:
                read.add(read.last, project, when, body)
            if read.size > _READ_CHARACTERS:
                break
    return read


def _read_summaries() -> _Read:
    read = _Read()
    for id, project, when, title, summary in db.execute_sql(_SUMMARIES):
        cut = passages.cut([passages.summary(title, summary)])
        read.items[project] += [Item(id, piece, when, passages.profile(each)) for piece, each in enumerate(cut)]
    return read


def _batches(items: list[Item]) -> list[list[Item]]:
    totals = itertools.accumulate(item.profile.length + _ROW_TERMS for item in items)
    return [list(batch) for _, batch in itertools.groupby(items, lambda _: next(totals) // _WRITE_TERMS)]


@functools.cache
def _edition() -> str:
    """Snowball refines its rules from one release to the next."""
    return f"{EDITION}, snowballstemmer {metadata.version('snowballstemmer')}"


def _begin_renewal() -> None:
    # Commits and summaries are few, and are read again by themselves.
    CommitRow.delete().execute()
    PassageRow.delete().where(PassageRow.compartment.is_null(False)).execute()
    state = index.state()
    index.set_state(edition=_edition(), outdated=max(state.message, state.outdated))


def _backlog() -> int:
    state, sql = index.state(), "SELECT count(*) FROM message WHERE id > ? OR id <= ?"
    return int(db.execute_sql(sql, (state.message, state.outdated)).fetchone()[0])


def _refile(session: int, project: str) -> None:
    if SessionRow.update(project=project).where(SessionRow.id == session, SessionRow.project != project).execute():
        PassageRow.delete().where(PassageRow.session == session).execute()
        if first := db.execute_sql("SELECT min(id) FROM message WHERE session_id = ?", (session,)).fetchone()[0]:
            index.set_state(message=min(index.state().message, first - 1))


class Indexer(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self._working = asyncio.Lock()
        self._renewed = False

    async def run(self) -> None:
        while True:
            seen = self.daemon.versions["messages"]
            try:
                await self.renew()
                await self.catch_up()
            except (UserError, peewee.DatabaseError):
                log.exception("indexing failed; it resumes with the next message")
            await self.daemon.wait("messages", seen)
            await self._lull()

    async def _lull(self) -> None:
        """Stay out of the way of a tool loop."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(LONGEST_DELAY):
                while True:
                    async with asyncio.timeout(QUIET):  # on Python 3.11, wait_for can swallow a cancellation
                        await self.daemon.wait("messages", self.daemon.versions["messages"])

    async def _write(self, read: _Read, shelve: Callable[[str, str, list[Item]], None], source: str) -> None:
        for project, items in read.items.items():
            for batch in _batches(items):
                await self.daemon.store.write(shelve, project, source, batch)
        for project, runs in read.runs.items():
            await self.daemon.store.write(tool_calls.save, project, runs)
        self.daemon.get(Embeddings).wake()

    async def _state(self) -> IndexStateRow:
        store = self.daemon.store
        if (state := await store.read(index.state)).edition == _edition():
            return state
        await store.write(_begin_renewal)
        return await store.read(index.state)

    async def catch_up(self) -> None:
        """Return once all that is stored is searchable. An interruption costs nothing: shelving twice is harmless."""
        store = self.daemon.store
        async with self._working:
            while (read := await store.read(_read_messages, _NEW, (await self._state()).message)).last:
                await self._write(read, index.shelve, "message")
                await store.write(functools.partial(index.set_state, message=read.last))
            while (read := await store.read(_read_summaries)).items:
                await self._write(read, index.shelve, "summary")

    async def renew(self, seconds: float = float("inf")) -> bool:
        """Index again, newest first, what an earlier edition indexed. False if some is left after that long."""
        store, deadline = self.daemon.store, time.monotonic() + seconds
        while not self._renewed and time.monotonic() < deadline:
            async with self._working:
                if outdated := (await self._state()).outdated:
                    read = await store.read(_read_messages, _OUTDATED, outdated)
                    await self._write(read, index.renew, "message")
                    await store.write(functools.partial(index.set_state, outdated=max(read.last - 1, 0)))
                self._renewed = not outdated
        return self._renewed

    async def refile(self, sessions: list[int], project: str) -> None:
        """Move those that are not there yet. Their messages, and their forks' copies, are indexed again later."""
        async with self._working:
            for session in sessions:
                await self.daemon.store.write(_refile, session, project)
        self.daemon.changed("messages")

    async def status(self) -> Json:
        return {"unindexed_messages": await self.daemon.store.read(_backlog)}
