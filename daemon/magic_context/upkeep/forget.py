"""Removes a session or a project from every table, index and file."""

import logging
from typing import Any

from msgspec import Struct
from peewee import SQL

from magic_context.daemon import Daemon
from magic_context.errors import UserError
from magic_context.memory.versions import KINDS
from magic_context.projects import Projects
from magic_context.projects.checkout import is_gone, resolved
from magic_context.projects.moves import tables_of_projects
from magic_context.search import backlog
from magic_context.sessions.registry import Sessions
from magic_context.store.database import db
from magic_context.store.tables.dreamer import ReviewRow, RunRow
from magic_context.store.tables.memory import MemoryRow, NoteRow, VersionRow
from magic_context.store.tables.sessions import MessageRow, ProjectRow, PrunedRow, SessionRow
from magic_context.store.tables.spending import SideCallRow

_MERGED_PAGES = 200
# What a fork has a copy of is left to the trigger that hands it over.
_UNINDEX = """DELETE FROM passage WHERE id IN (
    SELECT passage.id FROM passage JOIN message ON message.id = passage.message_id
    WHERE passage.session = ?1 AND passage.ordinal >= ?2 AND NOT EXISTS (
        SELECT 1 FROM message copy WHERE copy.chain = message.chain AND copy.inherited AND copy.session_id != ?1
    ) ORDER BY passage.ordinal LIMIT 50) RETURNING ordinal"""

log = logging.getLogger(__name__)


class Doomed(Struct):
    """Ids of what is to go."""

    name: str  # for the user to recognise it by
    projects: list[str]
    sessions: list[int]
    items: dict[str, list[int]]  # by kind: memory, note, primer

    def counts(self) -> dict[str, int]:
        messages = sum(MessageRow.select().where(MessageRow.session == each).count() for each in self.sessions)
        return {"session": len(self.sessions), "message": messages} | {k: len(ids) for k, ids in self.items.items()}


def _ids(table: Any, condition: Any) -> list[Any]:
    return list(table.select(table.id).where(condition).scalars())


def _sessions(condition: Any) -> list[int]:
    return _ids(SessionRow, condition) + _ids(PrunedRow, condition)


def of_session(name: str, keep_memories: bool) -> Doomed:
    """`name` is our number for it, or the host's id."""
    number = int(name) if name.isdecimal() and len(name) < 18 else 0
    sessions = _sessions(SQL("id = ?", [number])) or _sessions(SQL("key = ?", [name]))
    if not sessions:
        raise UserError(f"There is no session {name!r}. `magic-context status` and `search` show their numbers.")
    tables: dict[str, Any] = {} if keep_memories else {"memory": MemoryRow, "note": NoteRow}
    items = {kind: _ids(table, table.session.in_(sessions)) for kind, table in tables.items()}
    row = SessionRow.get_or_none(SessionRow.id.in_(sessions))
    return Doomed(f"{row.title!r}, from {row.host} in {row.directory}" if row else name, [], sessions, items)


async def of_project(daemon: Daemon, name: str) -> Doomed:
    """`name` is its id, or a folder in it. The folder need not exist any more."""
    project = None if name.startswith(("git:", "dir:")) else await daemon.get(Projects).find(name)
    if project and is_gone(path := resolved(name)) and project.root != str(path):
        raise UserError(f"There is no folder {name}. To forget the project around it, name {project.root}.")

    def gather() -> Doomed:
        ids = _ids(ProjectRow, ProjectRow.id == (project.id if project else name))
        if not ids:
            raise UserError(f"Nothing is stored for {name}.")
        items = {kind: _ids(table, table.project.in_(ids)) for kind, table in KINDS.items()}
        return Doomed(ProjectRow.get_by_id(ids[0]).root, ids, _ids(SessionRow, SessionRow.project.in_(ids)), items)

    return await daemon.store.read(gather)


def _delete_quotes(memories: set[int]) -> None:
    """A fact quotes the values that it overwrote, and a run that asks holds the wordings that it proposes."""
    facts = MemoryRow.select(MemoryRow.id, MemoryRow.object).where(MemoryRow.predicate != "")
    if values := {fact.object for fact in facts if fact.id in memories}:
        for row in list(MemoryRow.select().where(SQL("json_array_length(displaced)"))):
            row.displaced = [mark for mark in row.displaced if mark["object"] not in values]
            row.save()
        for old in list(VersionRow.select().where(SQL("json_array_length(state, '$.displaced')"))):
            old.state["displaced"] = [mark for mark in old.state["displaced"] if mark["object"] not in values]
            old.save()
    for run in list(RunRow.select().where(RunRow.status == "asks")):
        if any(int(target) in memories for edit in run.held for target in edit["targets"]):
            run.status, run.detail, run.held = "rejected", "A memory that it asked about was forgotten.", []
            run.save()


def _delete_items(kind: str, ids: list[int]) -> None:
    table: Any = KINDS[kind]
    table.delete().where(table.id.in_(ids)).execute()
    for record in (VersionRow, ReviewRow):
        record.delete().where(record.kind == kind, record.item.in_(ids)).execute()
    if kind == "memory":
        MemoryRow.update(status="archived", replaced_by=None).where(MemoryRow.replaced_by.in_(ids)).execute()


def _unindex(session: int, start: int) -> int:
    """Take a few passages out of the index. Returns the ordinal that it got to, or 0 when none is left."""
    return max((ordinal for (ordinal,) in db.execute_sql(_UNINDEX, (session, start))), default=0)


def _unlink(session: int) -> None:
    """Notes and memories keep its number, which is never reused: a note of no session is shown in every session."""
    SideCallRow.update(session=None).where(SideCallRow.session == session).execute()
    for table in (MemoryRow, NoteRow):
        table.update(ordinal=None).where(table.session == session).execute()


async def delete_session(daemon: Daemon, session: int) -> None:
    """The index goes first, in pieces: as one transaction, a long session would hold up every request for seconds."""
    ordinal = 1
    while ordinal:
        ordinal = await daemon.store.write(_unindex, session, ordinal)
    await daemon.get(Sessions).delete(session)
    await daemon.store.write(_unlink, session)


def _delete_project(project: str) -> None:
    SideCallRow.update(project="").where(SideCallRow.project == project).execute()  # the day's cap still counts them
    for table in tables_of_projects():
        table.delete().where(table.project == project).execute()
    ProjectRow.delete_by_id(project)


def _purge_index(pages: int) -> bool:
    """FTS5 keeps deleted words until it merges its segments. Does a little of that, and says whether any was left."""
    command = "INSERT INTO passage_terms(passage_terms, rank) VALUES (?, ?)"
    db.execute_sql(command, ("usermerge", 2))  # or a few new segments can make it stop early
    before = db.connection().total_changes
    db.execute_sql(command, ("merge", pages))
    return bool(db.connection().total_changes - before >= 2)


async def purge(daemon: Daemon) -> bool:
    """Leave no trace of deleted rows in the database file. False if some is left in its journal."""
    pages = -_MERGED_PAGES  # begins a merge of everything, and would begin it again whenever a message is indexed
    while await daemon.store.write(_purge_index, pages):
        pages = _MERGED_PAGES
    return await daemon.store.shrink()


async def delete(daemon: Daemon, doomed: Doomed) -> None:
    store = daemon.store
    if memories := doomed.items.get("memory"):
        await store.write(_delete_quotes, set(memories))
    for kind, ids in doomed.items.items():
        for start in range(0, len(ids), 200):
            await store.write(_delete_items, kind, ids[start : start + 200])
    while digests := await store.read(backlog.outdated):  # with embeddings switched off, nobody else would
        await store.write(backlog.delete_documents, digests)
    for session in doomed.sessions:
        await delete_session(daemon, session)
        await store.write(PrunedRow.delete_by_id, session)
    for project in doomed.projects:
        await store.write(_delete_project, project)
        daemon.get(Projects).forget(project)
    daemon.changed("memory")
    daemon.changed("messages")
    log.info("forgot sessions=%d projects=%d", len(doomed.sessions), len(doomed.projects))
    if not await purge(daemon):
        raise UserError(
            "It is deleted, but its text stays in the database's journal while a backup or another program reads that. "
            "When that has ended, run `magic-context stop`."
        )
