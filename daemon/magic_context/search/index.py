"""Puts passages on their shelves. The triggers in store/tables/search.py clear up after a deletion."""

from collections.abc import Iterable
from typing import NamedTuple

from magic_context.search.passages import Profile
from magic_context.store.database import db
from magic_context.store.tables.search import SHELF_BITS, IndexStateRow, ShelfRow

_INSERT = """INSERT OR IGNORE INTO passage (id, piece, time, voice, label, length, {})
    SELECT ?, ?, ?, ?, ?, ?, {} WHERE id = ?"""
# Selecting from the origin skips one that has been deleted since it was read.
_INSERTS = {
    "message": _INSERT.format("message_id, session, ordinal", "id, session_id, ordinal FROM message"),
    "summary": _INSERT.format("compartment_id, session, ordinal", "id, session_id, 0 FROM compartment"),
    "git_commit": _INSERT.format("git_commit_id, session, ordinal", "id, 0, 0 FROM git_commit"),
}
_DELETE_MATCHING = """DELETE FROM passage
    WHERE id IN (SELECT rowid FROM passage_terms WHERE passage_terms MATCH ? AND rowid BETWEEN ? AND ?)"""


class Item(NamedTuple):
    origin: int  # the row id of its message, summary or commit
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


def _make_way(shelf: ShelfRow, items: Iterable[Item]) -> list[Item]:
    """Without this, a host's reminders would fill the results of any query that shares a word with them."""
    latest = {item.fingerprint or at: item for at, item in enumerate(items)}
    if marks := " OR ".join(f'"{mark}"' for mark in latest if isinstance(mark, str)):
        db.execute_sql(_DELETE_MATCHING, (marks, *shelf.span))
    return list(latest.values())


def shelve(project: str, source: str, items: Iterable[Item]) -> None:
    shelf, _ = ShelfRow.get_or_create(project=project, source="message" if source == "summary" else source)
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


def renew(project: str, source: str, items: Iterable[Item]) -> None:
    """Give passages their new terms and add those that are new. They keep their ids, and so their embeddings."""
    new, changed = [], []
    sql = """SELECT id, length, terms FROM passage CROSS JOIN passage_terms ON passage_terms.rowid = id
        WHERE message_id = ? AND piece = ?"""
    for item in items:
        profile, terms = item.profile, item.profile.terms + item.fingerprint
        if (stored := db.execute_sql(sql, (item.origin, item.piece)).fetchone()) is None:
            if not item.fingerprint:  # such a one has made way for a later copy
                new.append(item)
        elif stored[2] != terms:
            id, grown = stored[0], profile.length - stored[1]
            db.execute_sql("UPDATE passage SET label = ?, length = ? WHERE id = ?", (profile.label, profile.length, id))
            db.execute_sql("UPDATE shelf SET length = length + ? WHERE id = ?", (grown, id >> SHELF_BITS))
            changed.append((terms, id))
    db.cursor().executemany("UPDATE passage_terms SET terms = ? WHERE rowid = ?", changed)
    shelve(project, source, new)
