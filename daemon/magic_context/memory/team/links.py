"""The store's side of sharing. Every function here runs inside a transaction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from peewee import JOIN, fn

from magic_context.memory import fields, memories, provenance, versions, visibility
from magic_context.memory.team.folder import NO_FILE
from magic_context.memory.team.form import Shared
from magic_context.memory.versions import Stamp
from magic_context.store.database import db
from magic_context.store.tables.memory import MemoryRow, VersionRow
from magic_context.store.tables.team import CheckoutRow, MemoryFileRow, SharingRow
from magic_context.transcript.message import Json

Effect = Literal["added", "changed", "archived", ""]

# What is merged as one: the fields of a file, and the columns that go with them.
_WORDING = ("content", "subject", "predicate", "object", "untrusted")
_PARTS = {
    _WORDING: (*_WORDING[:-1], "imported", "digest", "author", "writer", "source", "written", "timezone", "displaced"),
    ("active",): ("status", "replaced_by"),
    ("category",): ("category",),
    ("importance",): ("importance",),
    ("scope",): ("scope",),
}


class Taken(NamedTuple):
    effect: Effect = ""
    memory: int = 0
    overruled: str = ""  # a wording given here, which the file's has replaced


@dataclass(frozen=True)
class Unwritten:
    """A memory that has changed since its file was written, or that has none."""

    id: int
    version: int
    memory: Shared | None  # None if it must have no file
    checkout: str  # where the change was made
    name: str = ""
    digest: str = NO_FILE
    same: bool = False  # the change is to nothing that the file says


def shared_projects() -> list[str]:
    return list(SharingRow.select(SharingRow.project).scalars())


def is_shared(project: str) -> bool:
    return SharingRow.get_or_none(project=project) is not None


def turn_on(project: str, root: str, now: float) -> None:
    SharingRow.insert(project=project, since=now).on_conflict_ignore().execute()
    CheckoutRow.insert(project=project, root=root, added=now).on_conflict_ignore().execute()


def turn_off(project: str) -> None:
    """The links stay, so that turning it on again makes no second file for any memory."""
    SharingRow.delete_by_id(project)
    CheckoutRow.delete().where(CheckoutRow.project == project).execute()


def checkouts(project: str) -> list[CheckoutRow]:
    """The oldest first."""
    return list(CheckoutRow.select().where(CheckoutRow.project == project).order_by(CheckoutRow.added))


def set_checkouts(project: str, roots: set[str], now: float) -> list[CheckoutRow]:
    CheckoutRow.delete().where(CheckoutRow.project == project, CheckoutRow.root.not_in(roots)).execute()
    for root in sorted(roots):
        CheckoutRow.insert(project=project, root=root, added=now).on_conflict_ignore().execute()
    return checkouts(project)


def digests(project: str) -> dict[str, str]:
    """The digest of the text that agrees with the store, by file name."""
    return dict(db.execute_sql("SELECT name, digest FROM memory_file WHERE project = ?", (project,)))


def may_share(row: MemoryRow) -> bool:
    return row.scope != visibility.GLOBAL and not provenance.private(row)


def _version(memory: int, number: int) -> VersionRow:
    row: VersionRow = VersionRow.get(kind="memory", item=memory, number=number)
    return row


def _agreed(link: MemoryFileRow, row: MemoryRow) -> MemoryRow:
    """The memory as it was when it last agreed with its file."""
    return row if link.version == row.version else MemoryRow(**versions.state_of(_version(row.id, link.version)))


def _with_links(project: str, condition: Any) -> list[Any]:
    """Memories, each with its `link` or None."""
    query = MemoryRow.select(MemoryRow, MemoryFileRow).join(MemoryFileRow, JOIN.LEFT_OUTER, attr="link")
    return list(query.where(MemoryRow.project == project, condition).order_by(MemoryRow.id))


def unwritten(project: str) -> list[Unwritten]:
    sharing, found = SharingRow.get_or_none(project=project), []
    is_new = MemoryFileRow.name.is_null() & (MemoryRow.status == "active")
    for row in _with_links(project, is_new | (MemoryFileRow.version != MemoryRow.version)):
        link, memory = getattr(row, "link", None), Shared.of(row) if may_share(row) else None
        if link is None and memory is None:
            continue
        # What was saved before sharing began goes where the user was shown that it would.
        checkout = _version(row.id, row.version).checkout if sharing and row.updated > sharing.since else ""
        if link is None:
            found.append(Unwritten(row.id, row.version, memory, checkout))
            continue
        if link.digest == NO_FILE:
            same = memory is None or not memory.active
        else:
            same = memory is not None and may_share(agreed := _agreed(link, row)) and memory == Shared.of(agreed)
        found.append(Unwritten(row.id, row.version, memory, checkout, link.name, link.digest, same))
    return found


def current_among(project: str, names: Sequence[str]) -> list[Unwritten]:
    """The active memories behind these files, ready to be written anew."""
    rows = _with_links(project, MemoryFileRow.name.in_(names) & (MemoryRow.status == "active")) if names else []
    return [Unwritten(row.id, row.version, Shared.of(row), "", row.link.name) for row in rows if may_share(row)]


def _link(project: str, name: str, memory: int, version: int, digest: str) -> None:
    MemoryFileRow.replace(project=project, name=name, memory=memory, version=version, digest=digest).execute()


def link_all(project: str, written: Sequence[tuple[str, int, int, str]]) -> None:
    """Each is a file's name, its memory's id and version, and its digest."""
    for name, memory, version, digest in written:
        if MemoryRow.select(MemoryRow.id).where(MemoryRow.id == memory).exists():  # or it was forgotten meanwhile
            _link(project, name, memory, version, digest)


def _columns(memory: Shared, stamp: Stamp) -> Json:
    values = {name: value for name, value in vars(memory).items() if name not in ("active", "untrusted")}
    return values | {
        "digest": fields.digest(memory.content),
        "imported": memory.untrusted,
        "writer": stamp.writer,
        "source": "",
        "written": min(memory.written or stamp.time, stamp.time),
        "timezone": "",
        "displaced": [],
        "status": "active" if memory.active else "archived",
        "replaced_by": None,
    }


def _differing(one: Shared, other: Shared) -> list[tuple[str, ...]]:
    return [part for part in _PARTS if any(getattr(one, name) != getattr(other, name) for name in part)]


def _pick(values: Json, parts: Sequence[tuple[str, ...]]) -> Json:
    return {column: values[column] for part in parts for column in _PARTS[part]}


def _take_new(project: str, name: str, digest: str, memory: Shared, stamp: Stamp) -> Taken:
    values = _columns(memory, stamp)
    twin = memories.twin(project, memory.content, memory.scope)
    if twin and may_share(twin) and not MemoryFileRow.get_or_none(memory=twin.id):
        row = versions.revise(twin, stamp, **_pick(values, _differing(Shared.of(twin), memory)))
    else:
        row = versions.create(MemoryRow, stamp, project=project, origin="git", **values)
    _link(project, name, row.id, row.version, digest)
    return Taken("added" if memory.active and row is not twin else "", row.id)


def take(project: str, name: str, digest: str, memory: Shared | None, stamp: Stamp) -> Taken:
    """Bring a file's text into the store, or with None its deletion.

    Changes made here that the file does not have yet are kept. Where both changed the same thing, the file wins.
    """
    known = MemoryFileRow.get_or_none(project=project, name=name)
    if known is None:
        return _take_new(project, name, digest, memory, stamp) if memory else Taken()
    row = known.memory
    if row is None or not may_share(row):
        known.digest = digest
        known.save()
        return Taken()
    before, ours, base = versions.columns(row), Shared.of(row), Shared.of(_agreed(known, row))
    theirs = memory or replace(base, active=False)
    differing, changed_here, changed_there = _differing(ours, theirs), _differing(base, ours), _differing(base, theirs)
    credit: Json = {"author": theirs.author} if row.author and memory else {}
    row = versions.revise(row, stamp, **_pick(_columns(theirs, stamp), differing) | credit)
    _link(project, name, row.id, row.version, digest)
    kept = [part for part in changed_here if part not in changed_there]
    again = replace(stamp, reason="the change that was made here, on top of the file's")
    versions.revise(row, again, **_pick(before, kept))
    if all(_WORDING in parts for parts in (differing, changed_here, changed_there)):
        return Taken("changed", row.id, overruled=ours.content)
    if all(part in kept for part in differing):
        return Taken()
    return Taken("archived" if ours.active and row.status != "active" else "changed", row.id)


def file_of(memory: int) -> str:
    row = MemoryFileRow.get_or_none(memory=memory)
    return str(row.name) if row and row.digest != NO_FILE else ""


def authors(project: str) -> list[Json]:
    """Who wrote the project's active memories, with the most first. The name is empty for what was written here."""
    count, latest = fn.COUNT(MemoryRow.id), fn.MAX(MemoryRow.written)
    query: Any = MemoryRow.select(MemoryRow.author.alias("name"), count.alias("memories"), latest.alias("latest"))
    query = query.where(MemoryRow.project == project, MemoryRow.status == "active").group_by(MemoryRow.author)
    return list(query.order_by(count.desc(), MemoryRow.author).dicts())


def kept_here(project: str) -> int:
    """How many of the project's active memories are private or global."""
    rows = _with_links(
        project, (MemoryRow.status == "active") & (fn.COALESCE(MemoryFileRow.digest, NO_FILE) == NO_FILE)
    )
    return sum(not may_share(row) for row in rows)
