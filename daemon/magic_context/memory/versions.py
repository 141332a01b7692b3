"""Every change to a memory, note or primer goes through here, and leaves a version behind.

Like the rest of this package's plain functions, these run inside `store.write` or `store.read`.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, TypeVar

from peewee import fn

from magic_context.errors import UserError
from magic_context.store.tables.memory import MemoryRow, NoteRow, PrimerRow, VersionRow
from magic_context.transcript.message import Json

Item = TypeVar("Item", MemoryRow, NoteRow, PrimerRow)

USER = "user"  # the writer of what is saved on the command line or in the dashboard
KINDS: dict[str, Any] = {"memory": MemoryRow, "note": NoteRow, "primer": PrimerRow}
UNVERSIONED = frozenset({"id", "project", "session", "ordinal", "cited", "version", "created", "updated"})
_ADDED_LATER: dict[str, Json] = {"memory": {"author": "", "private": False}}  # old versions lack these columns


@dataclass(frozen=True)
class Stamp:
    """Who makes a change, when and why."""

    writer: str
    time: float
    reason: str = ""
    run: int | None = None
    checkout: str = ""
    session: int | None = None
    call: str = ""


def kind_of(row: Item) -> str:
    return str(row._meta.table_name)


def columns(row: Item) -> Json:
    return {name: getattr(row, name) for name in row._meta.sorted_field_names}


def _record(row: Item, stamp: Stamp) -> Item:
    row.save()
    state = {name: value for name, value in columns(row).items() if name not in UNVERSIONED}
    VersionRow.create(kind=kind_of(row), item=row.id, number=row.version, state=state, **vars(stamp))
    return row


def create(table: type[Item], stamp: Stamp, **values: Any) -> Item:
    return _record(table(**{"writer": stamp.writer, "created": stamp.time, "updated": stamp.time} | values), stamp)


def expect(row: Item, version: int | None) -> None:
    """Refuse an edit that was made on an older copy."""
    if version is not None and version != row.version:
        raise UserError(
            f"{kind_of(row).capitalize()} #{row.id} has changed since you read it (version {version} then, "
            f"{row.version} now). Nothing was saved: read it again and redo the edit."
        )


def revise(row: Item, stamp: Stamp, expected: int | None = None, **changes: Any) -> Item:
    """Apply the changes as a new version, unless they change nothing."""
    expect(row, expected)
    if all(getattr(row, name) == value for name, value in changes.items()):
        return row
    for name, value in (changes | {"version": row.version + 1, "updated": stamp.time}).items():
        setattr(row, name, value)
    return _record(row, stamp)


def history(kind: str, item: int) -> list[VersionRow]:
    """Newest first."""
    query = VersionRow.select().where(VersionRow.kind == kind, VersionRow.item == item)
    return list(query.order_by(VersionRow.number.desc()))


def state_of(version: VersionRow) -> Json:
    return _ADDED_LATER.get(version.kind, {}) | dict(version.state)


def revert(row: Item, number: int, stamp: Stamp, expected: int | None = None) -> Item:
    """Bring an earlier version back as a new one. Version 0 is the time before the item existed."""
    if number == 0:
        return revise(row, stamp, expected, status="dismissed" if isinstance(row, NoteRow) else "archived")
    for version in history(kind_of(row), row.id):
        if version.number == number:
            # Going back to an earlier wording must not publish what was made private since.
            state = {name: value for name, value in state_of(version).items() if name != "private"}
            return revise(row, stamp, expected, **state)
    raise UserError(f"#{row.id} has no version {number}. Its versions are 1 to {row.version}.")


def made_by(run: int) -> list[VersionRow]:
    """The changes of one dreamer run, oldest first."""
    return list(VersionRow.select().where(VersionRow.run == run).order_by(VersionRow.id))


def last_id() -> int:
    return int(VersionRow.select(fn.MAX(VersionRow.id)).scalar() or 0)


def worded_since(version: int) -> list[MemoryRow]:
    """The active memories that a later version made or reworded."""
    later = VersionRow.select().where(VersionRow.id > version)
    ids = [each.item for each in later if each.kind == "memory" and each.state["written"] == each.time]
    return list(MemoryRow.select().where(MemoryRow.id.in_(ids), MemoryRow.status == "active"))


def left_by(session: int, calls: Collection[str]) -> list[MemoryRow]:
    """The memories whose latest version one of these tool calls made."""
    made = VersionRow.select().where(VersionRow.session == session, VersionRow.call.in_(list(filter(None, calls))))
    numbers = {version.item: version.number for version in made.order_by(VersionRow.id) if version.kind == "memory"}
    rows = MemoryRow.select().where(MemoryRow.id.in_(list(numbers))) if numbers else ()
    return [row for row in rows if row.version == numbers[row.id]]


def undo(run: int, stamp: Stamp) -> tuple[list[str], list[str]]:
    """Revert a run. Returns what was reverted, and what was left because it has been changed since."""
    numbers: dict[tuple[str, int], list[int]] = {}
    for version in made_by(run):
        numbers.setdefault((version.kind, version.item), []).append(version.number)
    reverted, left = [], []
    for (kind, item), made in numbers.items():
        row = KINDS[kind].get_by_id(item)
        if made == list(range(made[0], row.version + 1)):
            revert(row, made[0] - 1, stamp)
            reverted.append(f"{kind} #{item}")
        else:
            left.append(f"{kind} #{item}")
    return reverted, left


def shown(version: VersionRow) -> Json:
    """Who made the version, when and why, and the item's `state` in it."""
    return {name: getattr(version, name) for name in ("number", "writer", "reason", "run", "time", "state")}
