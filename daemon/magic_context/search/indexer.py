"""Follows the message table, so that the request path never has to index."""

import asyncio
import contextlib
import itertools
import logging
from collections import defaultdict

import peewee

from magic_context.daemon import Daemon, Service
from magic_context.errors import UserError
from magic_context.search import index, passages
from magic_context.search.embeddings import Embeddings
from magic_context.search.index import Item
from magic_context.store.database import db
from magic_context.store.tables.search import PassageRow
from magic_context.store.tables.sessions import SessionRow
from magic_context.transcript.message import Json

log = logging.getLogger(__name__)

QUIET, LONGEST_DELAY = 2.0, 30.0  # seconds
_READ_MESSAGES, _READ_CHARACTERS = 200, 200_000
_WRITE_TERMS = 6000  # in one transaction, which then takes a few milliseconds
_ROW_TERMS = 40  # what a row costs, beside its terms

# A fork's copy is left out while an earlier one exists: it is found through that.
_NEXT = """SELECT message.id, project, time, CASE WHEN inherited AND EXISTS (
        SELECT 1 FROM message twin JOIN session other ON other.id = twin.session_id
        WHERE twin.chain = message.chain AND twin.id < message.id AND other.project = session.project
    ) THEN NULL ELSE body END
    FROM message JOIN session ON session.id = message.session_id WHERE message.id > ? ORDER BY message.id LIMIT ?"""


def _read() -> tuple[int, dict[str, list[Item]]]:
    """The id of the last message read, or 0 if there are no more, and their passages by project."""
    last, size, found = 0, 0, defaultdict(list)
    with contextlib.closing(db.execute_sql(_NEXT, (index.state().message, _READ_MESSAGES))) as rows:
        for last, project, time, body in rows:
            parts = passages.readable(body) if body else []
            asked = index.tools_asked(last) if any(part.call_id and not part.tool for part in parts) else {}
            for piece, passage in enumerate(passages.cut(parts)):
                if not passages.is_recall(asked.get(passage.call_id, "")):
                    when = passage.time or time
                    item = Item(last, piece, when, passages.profile(passage), passages.fingerprint(passage))
                    found[project].append(item)
                size += len(passage.text)
            if size > _READ_CHARACTERS:
                break
    return last, found


def _batches(items: list[Item]) -> list[list[Item]]:
    totals = itertools.accumulate(item.profile.length + _ROW_TERMS for item in items)
    return [list(batch) for _, batch in itertools.groupby(items, lambda _: next(totals) // _WRITE_TERMS)]


def _backlog() -> int:
    return int(db.execute_sql("SELECT count(*) FROM message WHERE id > ?", (index.state().message,)).fetchone()[0])


def _refile(session: int, project: str) -> None:
    if SessionRow.update(project=project).where(SessionRow.id == session, SessionRow.project != project).execute():
        PassageRow.delete().where(PassageRow.session == session).execute()
        if first := db.execute_sql("SELECT min(id) FROM message WHERE session_id = ?", (session,)).fetchone()[0]:
            index.set_state(message=min(index.state().message, first - 1))


class Indexer(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self._working = asyncio.Lock()

    async def run(self) -> None:
        while True:
            seen = self.daemon.versions["messages"]
            try:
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

    async def catch_up(self) -> None:
        """Return once every stored message is searchable. An interruption costs nothing: shelving twice is harmless."""
        store = self.daemon.store
        async with self._working:
            while True:
                last, found = await store.read(_read)
                if not last:
                    return
                for project, items in found.items():
                    for batch in _batches(items):
                        await store.write(index.shelve, project, "message", batch)
                await store.write(lambda last: index.set_state(message=last), last)
                self.daemon.get(Embeddings).wake()

    async def refile(self, sessions: list[int], project: str) -> None:
        """Move those that are not there yet. Their messages, and their forks' copies, are indexed again later."""
        async with self._working:
            for session in sessions:
                await self.daemon.store.write(_refile, session, project)
        self.daemon.changed("messages")

    async def status(self) -> Json:
        return {"unindexed_messages": await self.daemon.store.read(_backlog)}
