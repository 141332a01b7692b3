"""Puts passages on their shelves. Deleting is left to the triggers in store/tables/search.py."""

from collections.abc import Iterable
from typing import NamedTuple

from magic_context.search.passages import Profile
from magic_context.store.database import db
from magic_context.store.tables.search import IndexStateRow, ShelfRow

_INSERT = """INSERT OR IGNORE INTO passage (id, piece, time, voice, label, specific, dated, length, {})
    SELECT ?, ?, ?, ?, ?, ?, ?, ?, {} WHERE id = ?"""
# Selecting from the origin skips one that has been deleted since it was read.
_INSERTS = {
    "message": _INSERT.format("message_id, session, ordinal", "id, session_id, ordinal FROM message"),
    "git_commit": _INSERT.format("git_commit_id, session, ordinal", "id, 0, 0 FROM git_commit"),
}


class Item(NamedTuple):
    origin: int  # the row id of its message or commit
    piece: int
    time: float
    profile: Profile


def state() -> IndexStateRow:
    return IndexStateRow.get_or_none() or IndexStateRow(id=1)


def set_state(**values: object) -> None:
    IndexStateRow.insert(id=1, **values).on_conflict(conflict_target=[IndexStateRow.id], update=values).execute()


def shelves(project: str) -> list[ShelfRow]:
    return list(ShelfRow.select().where(ShelfRow.project == project))


def shelve(project: str, source: str, items: Iterable[Item]) -> None:
    shelf, _ = ShelfRow.get_or_create(project=project, source=source)
    added = []
    for origin, piece, time, profile in items:
        id = shelf.span[0] + shelf.issued + 1
        if db.execute_sql(_INSERTS[source], (id, piece, time, *profile[:-1], origin)).rowcount:
            added.append((id, profile.terms))
            shelf.issued += 1
            shelf.passages += 1
            shelf.length += profile.length
    # Last and together: FTS5 writes a new segment whenever another statement comes between its rows.
    db.cursor().executemany("INSERT INTO passage_terms (rowid, terms) VALUES (?, ?)", added)
    shelf.save()
