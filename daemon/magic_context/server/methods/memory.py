"""Memories and facts, for the command line and the dashboard."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import Meta

from magic_context.daemon import Client, Daemon
from magic_context.errors import UserError
from magic_context.memory import changes, facts, fields, memories, provenance, reviews, versions, visibility
from magic_context.memory.memo import Memo
from magic_context.memory.versions import Stamp
from magic_context.projects import Project, Where, resolve
from magic_context.rpc.table import method
from magic_context.store.tables.memory import MemoryRow
from magic_context.transcript.message import Json

Count = Annotated[int, Meta(ge=0, le=2**31)]


class Listing(Where):
    all_projects: bool = False
    query: str = ""  # every word must occur
    status: Literal["active", "archived", "replaced"] | None = None
    kind: Literal["memory", "fact"] | None = None
    category: str | None = None
    scope: str | None = None
    origin: str | None = None
    order: Literal["newest", "oldest", "importance"] = "newest"
    limit: Count = 50
    offset: Count = 0


class One(Where):
    id: int


class Change(One):
    version: int | None = None  # the version that was read; the change is refused if there is a newer one
    reason: str = ""


class Edit(Change):
    content: str | None = None
    category: str | None = None
    importance: int | None = None


class Revert(Change, kw_only=True):
    to: int


class New(Where):
    content: str = ""
    category: str = ""
    importance: int = 50
    scope: str = ""
    subject: str = ""
    predicate: str = ""
    object: str = ""


class Merge(Where):
    ids: list[int]
    content: str
    category: str = ""
    versions: list[int] | None = None  # in the order of `ids`
    reason: str = ""


def _shown(row: MemoryRow, project: Project | None) -> Json:
    shown = versions.columns(row)
    del shown["digest"]
    shared = project is not None and row.project != project.id and row.scope != visibility.GLOBAL
    return shown | {"untrusted": provenance.untrusted(row), "read_only": shared}


def _page(project: Project | None, params: Listing) -> tuple[list[MemoryRow], int]:
    row = MemoryRow
    # Compared with true, the condition uses no index, so SQLite reads in id order and stops when the page is full.
    query = row.select().where(visibility.visible(project.id) == 1) if project else row.select()
    category = params.category and fields.category(params.category)
    wanted = {"status": params.status, "category": category, "scope": params.scope, "origin": params.origin}
    for name, value in wanted.items():
        if value is not None:
            query = query.where(getattr(row, name) == value)
    if params.kind:
        query = query.where(row.predicate != "" if params.kind == "fact" else row.predicate == "")
    for word in params.query.split()[:20]:
        query = query.where(row.content.contains(word) | row.subject.contains(word) | row.object.contains(word))
    orders: dict[str, list[Any]] = {"newest": [], "oldest": [row.id], "importance": [row.importance.desc()]}
    page = query.order_by(*orders[params.order], row.id.desc()).limit(params.limit).offset(params.offset)
    return list(page), query.count()


@method("memory.list")
async def list_memories(daemon: Daemon, client: Client, params: Listing) -> Json:
    """A page of the `memories` and facts that a project sees, and their `total`. `stale` warns of changed files."""
    project = None if params.all_projects else await resolve(daemon, client, params)
    rows, total = await daemon.store.read(_page, project, params)
    stale = await reviews.stale(daemon, project, [row.id for row in rows]) if project else {}
    return {"total": total, "memories": [_shown(row, project) | {"stale": stale.get(row.id, "")} for row in rows]}


@method("memory.get")
async def get_memory(daemon: Daemon, client: Client, params: One) -> Json:
    """One memory with its `versions`, newest first, the ids that it `replaces`, and the facts in `conflict` with it."""
    project = await resolve(daemon, client, params)

    def read() -> Json:
        if (row := visibility.lookup(project.id, [params.id]).get(params.id)) is None:
            raise UserError(f"Memory #{params.id} was not found.")
        visible, shown = visibility.visible(project.id), _shown(row, project)
        group = facts.Current(visible, [row]).conflict(row) if row.predicate else []
        return shown | {
            "versions": [] if shown["read_only"] else [versions.shown(v) for v in versions.history("memory", row.id)],
            "replaces": [old.id for old in MemoryRow.select().where(MemoryRow.replaced_by == row.id, visible)],
            "conflict": [_shown(other, project) for other in group if other.id != row.id],
        }

    shown = await daemon.store.read(read)
    return shown | {"stale": (await reviews.stale(daemon, project, [params.id])).get(params.id, "")}


def _disputed(project: str) -> tuple[list[list[MemoryRow]], list[MemoryRow]]:
    current = facts.Current(visibility.visible(project))
    return current.conflicts(), [row for row in current.rows if row.displaced]


@method("memory.conflicts")
async def list_conflicts(daemon: Daemon, client: Client, params: Where) -> Json:
    """Groups of current facts that disagree (`conflicts`), and facts that overwrote another writer (`overwritten`)."""
    project = await resolve(daemon, client, params)

    groups, overwritten = await daemon.get(Memo).read(_disputed, project.id)
    return {
        "conflicts": [[_shown(row, project) for row in group] for group in groups],
        "overwritten": [_shown(row, project) for row in overwritten],
    }


@method("memory.add")
async def add_memory(daemon: Daemon, client: Client, params: New) -> Json:
    """Save a memory, or with `subject`, `predicate` and `object` a fact. One with a `category` is always shown."""
    project, stamp = await resolve(daemon, client, params), changes.stamp(daemon, client)
    changes.require_enabled(daemon)
    scope = visibility.scope(params.scope, project)
    values: Json = {"category": params.category, "importance": params.importance, "origin": "user"}

    def add() -> MemoryRow:
        if params.subject or params.predicate or params.object:
            triple = facts.Triple.checked(params.subject, params.predicate, params.object)
            return facts.save(project.id, scope, triple, params.content.strip(), stamp, **values).row
        return memories.add(project.id, params.content, stamp, scope=scope, **values)[0]

    return _shown(await changes.commit(daemon, add), project)


async def _change(
    daemon: Daemon, client: Client, params: Change, change: Callable[[MemoryRow, Stamp, int | None], MemoryRow]
) -> Json:
    project, stamp = await resolve(daemon, client, params), changes.stamp(daemon, client, params.reason)
    row = await changes.commit(daemon, lambda: change(visibility.own(project.id, params.id), stamp, params.version))
    return _shown(row, project)


@method("memory.edit")
async def edit_memory(daemon: Daemon, client: Client, params: Edit) -> Json:
    """Change the given fields. Pass the `version` that you read, and an edit of a stale copy is refused."""
    given: Json = {"content": params.content, "category": params.category, "importance": params.importance}
    return await _change(daemon, client, params, lambda row, stamp, seen: memories.edit(row, stamp, seen, **given))


@method("memory.archive")
async def archive_memory(daemon: Daemon, client: Client, params: Change) -> Json:
    """Take a memory out of use. It keeps its id and its versions."""
    return await _change(daemon, client, params, memories.archive)


@method("memory.restore")
async def restore_memory(daemon: Daemon, client: Client, params: Change) -> Json:
    """Make an archived or replaced memory current again."""
    return await _change(daemon, client, params, memories.restore)


@method("memory.revert")
async def revert_memory(daemon: Daemon, client: Client, params: Revert) -> Json:
    """Bring back version `to`, as a new version."""

    def revert(row: MemoryRow, stamp: Stamp, seen: int | None) -> MemoryRow:
        row = versions.revert(row, params.to, stamp, seen)
        return memories.restore(row, stamp) if row.status == "active" else row

    return await _change(daemon, client, params, revert)


@method("memory.merge")
async def merge_memories(daemon: Daemon, client: Client, params: Merge) -> Json:
    """Replace two or more memories with a new one, and return it."""
    project, stamp = await resolve(daemon, client, params), changes.stamp(daemon, client, params.reason)
    if params.versions is not None and len(params.versions) != len(params.ids):
        raise UserError("Give one version for each id, or none.")

    def merge() -> MemoryRow:
        rows = [visibility.own(project.id, number) for number in params.ids]
        for row, version in zip(rows, params.versions or (), strict=False):
            versions.expect(row, version)
        return memories.merge(rows, params.content, stamp, category=params.category, origin="user")

    return _shown(await changes.commit(daemon, merge), project)
