"""Removes a session or a project from every table, index and file."""

import asyncio
import logging
from typing import Any

from msgspec import Struct

from magic_context import discovery
from magic_context.daemon import Daemon
from magic_context.errors import UserError
from magic_context.memory.versions import KINDS
from magic_context.projects import Projects, identify
from magic_context.sessions.registry import Sessions
from magic_context.store.database import Table, db
from magic_context.store.tables.dreamer import ReviewRow
from magic_context.store.tables.memory import MemoryRow, NoteRow, VersionRow
from magic_context.store.tables.sessions import MessageRow, ProjectRow, SessionRow
from magic_context.store.tables.spending import SideCallRow

log = logging.getLogger(__name__)


class Doomed(Struct):
    """Ids of what is to go."""

    projects: list[str]
    sessions: list[int]
    items: dict[str, list[int]]  # by kind: memory, note, primer

    def counts(self) -> dict[str, int]:
        messages = sum(MessageRow.select().where(MessageRow.session == each).count() for each in self.sessions)
        return {"session": len(self.sessions), "message": messages} | {k: len(ids) for k, ids in self.items.items()}


def _ids(table: Any, condition: Any) -> list[Any]:
    return list(table.select(table.id).where(condition).scalars())


def of_session(name: str, keep_memories: bool) -> Doomed:
    """`name` is our number for it, or the host's id."""
    number = int(name) if name.isdecimal() and len(name) < 18 else 0
    sessions = _ids(SessionRow, SessionRow.id == number) or _ids(SessionRow, SessionRow.key == name)
    if not sessions:
        raise UserError(f"There is no session {name!r}. `magic-context status` and `search` show their numbers.")
    tables: dict[str, Any] = {} if keep_memories else {"memory": MemoryRow, "note": NoteRow}
    return Doomed([], sessions, {kind: _ids(table, table.session.in_(sessions)) for kind, table in tables.items()})


async def of_project(daemon: Daemon, name: str) -> Doomed:
    """`name` is its id, or a folder in it. The folder need not exist any more."""
    project = None if name.startswith(("git:", "dir:")) else await asyncio.to_thread(identify, name)
    names = [project.id, f"dir:{project.root}"] if project else [name]

    def gather() -> Doomed:
        ids = _ids(ProjectRow, ProjectRow.id.in_(names))
        ids = ids or _ids(ProjectRow, ProjectRow.root == (project.root if project else name))
        if not ids:
            raise UserError(f"Nothing is stored for {name}.")
        items = {kind: _ids(table, table.project.in_(ids)) for kind, table in KINDS.items()}
        return Doomed(ids, _ids(SessionRow, SessionRow.project.in_(ids)), items)

    return await daemon.store.read(gather)


def _delete_items(kind: str, ids: list[int]) -> None:
    table: Any = KINDS[kind]
    table.delete().where(table.id.in_(ids)).execute()
    for record in (VersionRow, ReviewRow):
        record.delete().where(record.kind == kind, record.item.in_(ids)).execute()
    if kind == "memory":
        MemoryRow.update(status="archived", replaced_by=None).where(MemoryRow.replaced_by.in_(ids)).execute()


def unlink_session(session: int) -> None:
    SideCallRow.update(session=None).where(SideCallRow.session == session).execute()
    for table in (MemoryRow, NoteRow):
        table.update(session=None, ordinal=None).where(table.session == session).execute()


def _tables_of_projects() -> list[Any]:
    """Found by their column, so that a new table cannot be overlooked."""
    discovery.modules("magic_context.store.tables")
    return [table for table in Table.__subclasses__() if hasattr(table, "project")]


def _delete_project(project: str) -> None:
    SideCallRow.update(project="").where(SideCallRow.project == project).execute()  # the day's cap still counts them
    for table in _tables_of_projects():
        table.delete().where(table.project == project).execute()
    ProjectRow.delete_by_id(project)


def _purge_index() -> bool:
    """FTS5 keeps deleted words until it merges its segments. Does a little of that, and says whether any was left."""
    before = db.connection().total_changes
    db.execute_sql("INSERT INTO passage_terms(passage_terms, rank) VALUES ('merge', -200)")
    return bool(db.connection().total_changes - before >= 2)


async def purge(daemon: Daemon) -> None:
    """Leave no trace of deleted rows in the database file."""
    while await daemon.store.write(_purge_index):
        pass
    await daemon.store.shrink()


async def delete(daemon: Daemon, doomed: Doomed) -> None:
    store = daemon.store
    for kind, ids in doomed.items.items():
        for start in range(0, len(ids), 200):
            await store.write(_delete_items, kind, ids[start : start + 200])
    for session in doomed.sessions:
        await daemon.get(Sessions).delete(session)
        await store.write(unlink_session, session)
    for project in doomed.projects:
        await store.write(_delete_project, project)
        daemon.services.pop(Projects, None)  # it remembers which projects are registered
    daemon.changed("memory")
    daemon.changed("messages")
    await purge(daemon)
    log.info("forgot sessions=%d projects=%d", len(doomed.sessions), len(doomed.projects))
