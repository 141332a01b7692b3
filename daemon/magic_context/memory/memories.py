"""The ways in which a memory changes. Get the rows from `visibility.own`."""

from collections.abc import Sequence
from typing import Any

from magic_context.base import secrets
from magic_context.errors import UserError
from magic_context.memory import fields, provenance, versions, visibility
from magic_context.memory.versions import Stamp
from magic_context.store.tables.memory import MemoryRow
from magic_context.transcript.message import Json


def _wording(content: str, stamp: Stamp) -> Json:
    content = fields.text(content)
    return {
        "content": content,
        "digest": fields.digest(content),
        "writer": stamp.writer,
        "written": stamp.time,
        "author": "",
    }


def twin(project: str, content: str, scope: str = visibility.PROJECT, *, active: bool = True) -> MemoryRow | None:
    """A memory that says the same in the same words."""
    query = MemoryRow.select().where(MemoryRow.digest == fields.digest(content))
    # Filtered here, because SQLite would otherwise prefer to walk the whole project's index.
    same = (row for row in query if row.scope == scope and (row.project == project or scope == visibility.GLOBAL))
    return next((row for row in same if row.status == "active" or not active), None)


def create(project: str, content: str, stamp: Stamp, *, category: str = "", **values: Any) -> MemoryRow:
    """A new memory, whatever is there already. `values` are further columns."""
    secrets.refuse(reason=stamp.reason)
    fields.importance(values.get("importance", 1))
    values = _wording(content, stamp) | values
    return versions.create(MemoryRow, stamp, project=project, category=fields.category(category), **values)


def add(project: str, content: str, stamp: Stamp, *, category: str = "", **values: Any) -> tuple[MemoryRow, bool]:
    """Save a memory unless it is there already. Returns it, and whether it is new."""
    if row := twin(project, fields.text(content), values.get("scope", visibility.PROJECT)):
        return edit(row, stamp, category=row.category or category, private=values.get("private") or None), False
    return create(project, content, stamp, category=category, **values), True


def edit(
    row: MemoryRow,
    stamp: Stamp,
    expected: int | None = None,
    *,
    content: str | None = None,
    category: str | None = None,
    importance: int | None = None,
    private: bool | None = None,
    imported: bool = False,
) -> MemoryRow:
    """Change what is given. A fact that is put in other words loses its triple, which may no longer be true."""
    versions.expect(row, expected)
    secrets.refuse(reason=stamp.reason)
    changes: Json = {}
    if content is not None and fields.text(content) != row.content:
        require_active(row)
        changes = _wording(content, stamp) | {"subject": "", "predicate": "", "object": "", "displaced": []}
        # The dreamer only rephrases, so it does not vouch for imported text.
        changes |= {
            "source": row.source if stamp.run else "",
            "imported": imported or (row.imported and bool(stamp.run)),
        }
    if category is not None:
        changes["category"] = fields.category(category)
    if importance is not None:
        changes["importance"] = fields.importance(importance)
    if private is False and provenance.PRIVATE_MARK in changes.get("content", row.content).lower():
        raise UserError(f"Memory #{row.id} has {provenance.PRIVATE_MARK} in its text. Take that out to share it.")
    if private is not None or "content" in changes:  # other words must not publish it by leaving out the mark
        changes["private"] = provenance.private(row) if private is None else private
    return versions.revise(row, stamp, **changes)


def archive(row: MemoryRow, stamp: Stamp, expected: int | None = None) -> MemoryRow:
    secrets.refuse(reason=stamp.reason)
    return versions.revise(row, stamp, expected, status="archived")


def restore(row: MemoryRow, stamp: Stamp, expected: int | None = None) -> MemoryRow:
    """Make it current again. A fact takes the place of the value that followed it."""
    versions.expect(row, expected)
    for rival in same_key(row.project, row.scope, row.subject, row.predicate):
        if rival.id != row.id:
            replace(rival, row, stamp)
    return versions.revise(row, stamp, status="active", replaced_by=None)


def revert(row: MemoryRow, stamp: Stamp, expected: int | None = None, *, to: int) -> MemoryRow:
    """Bring back version `to`, as a new version."""
    row = versions.revert(row, to, stamp, expected)
    return restore(row, stamp) if row.status == "active" else row


def replace(old: MemoryRow, new: MemoryRow, stamp: Stamp) -> None:
    versions.revise(old, stamp, status="replaced", replaced_by=new.id)


def as_read(project: str, ids: Sequence[int], expected: Sequence[int] | None) -> list[MemoryRow]:
    """The project's memories with these ids. Refuses if one has changed since its version in `expected`."""
    if expected is not None and len(expected) != len(ids):
        raise UserError("Give one version for each id, or none.")
    rows = [visibility.own(project, number) for number in ids]
    for row, version in zip(rows, expected or (), strict=False):
        versions.expect(row, version)
    return rows


def merge(
    rows: Sequence[MemoryRow], content: str, stamp: Stamp, *, category: str | None = None, **values: Any
) -> MemoryRow:
    """One new memory that replaces several. Unless a category is given, it has the first of theirs."""
    if len({row.id for row in rows}) < 2:
        raise UserError("A merge needs two or more different ids.")
    if len({(row.scope, row.scope == visibility.GLOBAL or row.project) for row in rows}) > 1:
        raise UserError("These memories are in different scopes, so they cannot be merged. Nothing was changed.")
    for row in rows:
        require_active(row)
    values = {"scope": rows[0].scope, "importance": max(row.importance for row in rows)} | values
    values["imported"] = any(row.imported for row in rows)
    values["private"] = any(map(provenance.private, rows))
    if category is None:
        category = next((row.category for row in rows if row.category), "")
    merged = create(rows[0].project, content, stamp, category=category, **values)
    for row in {row.id: row for row in rows}.values():
        replace(row, merged, stamp)
    return merged


def same_key(project: str, scope: str, subject: str, predicate: str) -> list[MemoryRow]:
    """The current facts about one thing. There is at most one, unless an import or an undo brought a second."""
    if not predicate:
        return []
    subjects = MemoryRow.select(MemoryRow.id, MemoryRow.subject).where(
        MemoryRow.predicate == predicate, MemoryRow.status == "active", visibility.within(project, scope)
    )
    wanted = fields.fold(subject)
    return [MemoryRow.get_by_id(row.id) for row in subjects.namedtuples() if fields.fold(row.subject) == wanted]


def require_active(row: MemoryRow) -> None:
    if row.status == "replaced":
        raise UserError(f"Memory #{row.id} was replaced by #{row.replaced_by}. Change that one instead.")
    if row.status == "archived":
        raise UserError(
            f"Memory #{row.id} is archived. Write a new one, or run `magic-context memory restore {row.id}`."
        )
