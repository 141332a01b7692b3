"""Puts passages on their shelves. The triggers in store/tables/search.py clear up after a deletion."""

from collections.abc import Iterable
from typing import NamedTuple

from magic_context.search.passages import Profile, tools_called
from magic_context.store.database import db
from magic_context.store.tables.search import IndexStateRow, ShelfRow

_INSERT = """INSERT OR IGNORE INTO passage (id, piece, time, voice, label, specific, dated, length, {})
    SELECT ?, ?, ?, ?, ?, ?, ?, ?, {} WHERE id = ?"""
# Selecting from the origin skips one that has been deleted since it was read.
_INSERTS = {
    "message": _INSERT.format("message_id, session, ordinal", "id, session_id, ordinal FROM message"),
    "git_commit": _INSERT.format("git_commit_id, session, ordinal", "id, 0, 0 FROM git_commit"),
}
_DELETE_MATCHING = """DELETE FROM passage
    WHERE id IN (SELECT rowid FROM passage_terms WHERE passage_terms MATCH ? AND rowid BETWEEN ? AND ?)"""


class Item(NamedTuple):
    origin: int  # the row id of its message or commit
    piece: int
    time: float
    profile: Profile
    fingerprint: str = ""  # of the passages that share one, the shelf keeps only the latest


def state() -> IndexStateRow:
    return IndexStateRow.get_or_none() or IndexStateRow(id=1)


def set_state(**values: object) -> None:
    IndexStateRow.insert(id=1, **values).on_conflict(conflict_target=[IndexStateRow.id], update=values).execute()


def shelves(project: str) -> list[ShelfRow]:
    return list(ShelfRow.select().where(ShelfRow.project == project))


def tools_asked(message: int) -> dict[str, str]:
    """By call id. Some hosts do not say which tool a result is from, but the message before it does."""
    sql = """SELECT asked.body FROM message JOIN message asked
        ON asked.session_id = message.session_id AND asked.ordinal = message.parent WHERE message.id = ?"""
    return next((tools_called(body) for (body,) in db.execute_sql(sql, (message,))), {})


def _make_way(shelf: ShelfRow, items: Iterable[Item]) -> list[Item]:
    """Without this, a host's reminders would fill the results of any query that shares a word with them."""
    latest = {item.fingerprint or at: item for at, item in enumerate(items)}
    if marks := " OR ".join(f'"{mark}"' for mark in latest if isinstance(mark, str)):
        db.execute_sql(_DELETE_MATCHING, (marks, *shelf.span))
    return list(latest.values())


def shelve(project: str, source: str, items: Iterable[Item]) -> None:
    shelf, _ = ShelfRow.get_or_create(project=project, source=source)
    items = _make_way(shelf, items)
    shelf, added = ShelfRow.get_by_id(shelf.id), []  # a trigger has counted what was deleted
    for origin, piece, time, profile, fingerprint in items:
        id = shelf.span[0] + shelf.issued + 1
        if db.execute_sql(_INSERTS[source], (id, piece, time, *profile[:-1], origin)).rowcount:
            added.append((id, profile.terms + fingerprint))
            shelf.issued += 1
            shelf.passages += 1
            shelf.length += profile.length
    # Last and together: FTS5 writes a new segment whenever another statement comes between its rows.
    db.cursor().executemany("INSERT INTO passage_terms (rowid, terms) VALUES (?, ?)", added)
    shelf.save()
