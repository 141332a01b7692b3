"""Moves stored data between projects. Every function here runs inside a transaction of the store."""

from collections.abc import Collection
from typing import Any

from peewee import fn

from magic_context.base import discovery
from magic_context.store.database import Table, db
from magic_context.store.tables.dreamer import ReviewRow
from magic_context.store.tables.memory import MemoryRow, NoteRow, PrimerRow, VersionRow
from magic_context.store.tables.search import CommitRow
from magic_context.store.tables.sessions import ProjectRow, SessionRow
from magic_context.store.tables.spending import SideCallRow
from magic_context.store.tables.team import CheckoutRow, MemoryFileRow

_KINDS: dict[str, Any] = {"memory": MemoryRow, "note": NoteRow, "primer": PrimerRow}


def tables_of_projects() -> list[Any]:
    """Found by their column, so that a new table cannot be overlooked."""
    discovery.modules("magic_context.store.tables")
    return [table for table in Table.__subclasses__() if hasattr(table, "project")]


def sessions_of(project: str) -> dict[int, str]:
    """The folder of each, by id."""
    return dict(db.execute_sql("SELECT id, directory FROM session WHERE project = ?", (project,)))


def _births(kind: str, project: str) -> dict[int, tuple[str, int]]:
    """The checkout in which each item was first saved, if that is known, and the id of that version."""
    query = f"""SELECT item, checkout, version.id FROM version JOIN "{kind}" ON "{kind}".id = item
        WHERE kind = ? AND number = 1 AND project = ?"""
    return {item: (checkout, version) for item, checkout, version in db.execute_sql(query, (kind, project))}


def last_version() -> int:
    return VersionRow.select(fn.MAX(VersionRow.id)).scalar() or 0


def has_items(project: str, until: int) -> bool:
    return any(version <= until for kind in _KINDS for _, version in _births(kind, project).values())


def _items(table: Any, project: str) -> list[Any]:
    return list(table.select().where(table.project == project).order_by(table.id))


def _likeness(row: Any) -> tuple[object, ...]:
    """What a copy has in common with its original until either is changed."""
    return row.created, row.updated, row.version, row.question if isinstance(row, PrimerRow) else row.content


def merge(old: str, new: str) -> None:
    """`new` takes over all that is stored under `old`."""
    for kind, table in _KINDS.items():
        originals = {_likeness(row): row.id for row in _items(table, new)}
        for row in _items(table, old):
            if original := originals.get(_likeness(row)):  # an earlier split made this copy
                _drop_copy(kind, row.id, original)
    CommitRow.delete().where(CommitRow.project == old).execute()  # they are read from git again
    for table in tables_of_projects():
        # Where both ids have a row that must be unique, such as a place in a workspace, the new id's stays.
        db.execute_sql(f'UPDATE OR IGNORE "{table._meta.table_name}" SET project = ? WHERE project = ?', (new, old))
        table.delete().where(table.project == old).execute()
    ProjectRow.delete_by_id(old)


def _drop_copy(kind: str, copy: int, original: int) -> None:
    _KINDS[kind].delete_by_id(copy)
    for record in (VersionRow, ReviewRow):
        record.delete().where(record.kind == kind, record.item == copy).execute()
    if kind == "memory":
        MemoryRow.update(replaced_by=original).where(MemoryRow.replaced_by == copy).execute()


def _copy(kind: str, row: Any, project: str) -> int:
    number: int = type(row).insert(row.__data__ | {"id": None, "project": project}).execute()
    for version in list(VersionRow.select().where(VersionRow.kind == kind, VersionRow.item == row.id)):
        VersionRow.insert(version.__data__ | {"id": None, "item": number, "run": None}).execute()
    return number


def divide(old: str, new: str, roots: Collection[str], copy_until: float) -> int:
    """The memories, notes and primers that were made in these folders, or in sessions that `new` has, go to `new`.

    Nothing says where some were made. Those first saved up to version `copy_until` are copied, so that each
    can still be reached from its own folder. Returns how many were copied.
    """
    theirs, staying, copied = sessions_of(new), sessions_of(old), 0
    for kind, table in _KINDS.items():
        births, present, copies = _births(kind, old), {_likeness(row): row.id for row in _items(table, new)}, {}
        for row in _items(table, old):
            session, (made_in, version) = getattr(row, "session", None), births.get(row.id, ("", 0))
            if session in staying:
                continue
            if session in theirs or made_in in roots:
                _move(kind, row.id, new)
            elif not made_in and version <= copy_until and not _is_global(row):
                copied += _likeness(row) not in present
                copies[row.id] = present.get(_likeness(row)) or _copy(kind, row, new)
        if table is MemoryRow:
            _relink(old, new, copies)
    in_theirs = SideCallRow.session.in_(SessionRow.select(SessionRow.id).where(SessionRow.project == new))
    SideCallRow.update(project=new).where(SideCallRow.project == old, in_theirs).execute()
    CheckoutRow.delete().where(CheckoutRow.project == old, CheckoutRow.root.in_(roots)).execute()
    return copied


def _is_global(row: Any) -> bool:
    return isinstance(row, MemoryRow) and row.scope == "global"


def _move(kind: str, item: int, project: str) -> None:
    table = _KINDS[kind]
    table.update(project=project).where(table.id == item).execute()
    ReviewRow.update(project=project).where(ReviewRow.kind == kind, ReviewRow.item == item).execute()
    if kind == "memory":
        MemoryFileRow.delete().where(MemoryFileRow.memory == item).execute()


def _relink(old: str, new: str, copies: dict[int, int]) -> None:
    """No memory may point to a successor in the other project. Its own last value is current again."""
    for original, copy in copies.items():
        MemoryRow.update(replaced_by=copy).where(MemoryRow.project == new, MemoryRow.replaced_by == original).execute()
    for project, other in ((old, new), (new, old)):
        elsewhere = MemoryRow.select(MemoryRow.id).where(MemoryRow.project == other, MemoryRow.scope != "global")
        own = MemoryRow.select().where(MemoryRow.project == project)
        for row in list(own.where(MemoryRow.replaced_by.in_(elsewhere)).order_by(MemoryRow.id.desc())):
            same_fact = (MemoryRow.predicate == row.predicate, fn.LOWER(MemoryRow.subject) == fn.LOWER(row.subject))
            later = row.predicate and own.where(MemoryRow.status == "active", *same_fact).first()
            row.status, row.replaced_by = ("replaced", later.id) if later else ("active", None)
            row.save()
