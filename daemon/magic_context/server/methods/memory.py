"""Memories and facts, for the command line and the dashboard."""

from collections.abc import Callable
from typing import Any

from magic_context.daemon import Client, Daemon
from magic_context.memory import browse, changes, facts, memories, versions, visibility
from magic_context.projects import Where, resolve
from magic_context.rpc.table import method
from magic_context.transcript.message import Json


class One(Where):
    id: int


class Change(One):
    version: int | None = None  # the version that was read; the change is refused if there is a newer one
    reason: str = ""


class Edit(Change):
    content: str | None = None
    category: str | None = None
    importance: int | None = None
    private: bool | None = None  # a private memory is never written into the repository


class NewValue(Change, kw_only=True):
    object: str


class Keep(Change):
    earlier: str = ""  # a value that this fact overwrote, to keep in its place


class Revert(Change, kw_only=True):
    to: int


class New(Where):
    content: str = ""
    category: str | None = None
    importance: int | None = None
    scope: str = ""
    subject: str = ""
    predicate: str = ""
    object: str = ""
    private: bool = False


class Merge(Where):
    ids: list[int]
    content: str
    category: str | None = None
    versions: list[int] | None = None  # in the order of `ids`
    reason: str = ""


@method("memory.list")
async def list_memories(daemon: Daemon, client: Client, params: browse.Listing) -> Json:
    """A page of the `memories` and facts that a project sees, and their `total`. `stale` warns of changed files."""
    project = None if params.all_projects else await resolve(daemon, client, params)
    return await browse.memories(daemon, project, params)


@method("memory.get")
async def get_memory(daemon: Daemon, client: Client, params: One) -> Json:
    """One memory with its `versions`, newest first, the ids that it `replaces`, and the facts in `conflict` with it.

    `file` is the name of its file in .magic-context/memory/, if it has been shared.
    """
    return await browse.memory(daemon, await resolve(daemon, client, params), params.id)


@method("memory.conflicts")
async def list_conflicts(daemon: Daemon, client: Client, params: Where) -> Json:
    """Groups of current facts that disagree (`conflicts`), and facts that overwrote another writer (`overwritten`)."""
    return await browse.conflicts(daemon, await resolve(daemon, client, params))


@method("memory.add")
async def add_memory(daemon: Daemon, client: Client, params: New) -> Json:
    """Save a memory, or with `subject`, `predicate` and `object` a fact. One with a `category` is always shown.

    `new` is false if the project had it already. A fact takes the place of an earlier value, which is under `replaced`,
    and has that one's category and importance unless others are given.
    """
    project = await resolve(daemon, client, params)
    stamp = changes.stamp(daemon, client, project=project)
    changes.require_enabled(daemon)
    scope = visibility.scope(params.scope, project)
    given = {"category": params.category, "importance": params.importance, "origin": "user", "private": params.private}
    values: Json = {name: value for name, value in given.items() if value is not None}
    if params.subject or params.predicate or params.object:
        triple, statement = (
            facts.Triple.checked(params.subject, params.predicate, params.object),
            params.content.strip(),
        )
        saved = await changes.commit(daemon, lambda: facts.save(project.id, scope, triple, statement, stamp, **values))
        row, new, replaced = saved.row, saved.action != "nochange", saved.closed and browse.shown(saved.closed, project)
    else:
        row, new = await changes.commit(
            daemon, lambda: memories.add(project.id, params.content, stamp, scope=scope, **values)
        )
        replaced = None
    return browse.shown(row, project) | {"new": new, "replaced": replaced}


async def _change(daemon: Daemon, client: Client, params: Change, change: Callable[..., Any], **given: Any) -> Json:
    """Call one of the functions in `memories` on the memory that `params` names."""
    project = await resolve(daemon, client, params)
    stamp = changes.stamp(daemon, client, params.reason, project)
    row = await changes.commit(
        daemon, lambda: change(visibility.own(project.id, params.id), stamp, params.version, **given)
    )
    return browse.shown(row, project)


@method("memory.edit")
async def edit_memory(daemon: Daemon, client: Client, params: Edit) -> Json:
    """Change the given fields. Pass the `version` that you read, and an edit of a stale copy is refused."""
    given: Json = {"content": params.content, "category": params.category, "importance": params.importance}
    return await _change(daemon, client, params, memories.edit, private=params.private, **given)


@method("memory.revalue")
async def revalue_fact(daemon: Daemon, client: Client, params: NewValue) -> Json:
    """Give a fact another value. Answers the fact that takes its place, which has a new id."""
    return await _change(daemon, client, params, facts.revalue, value=params.object)


@method("memory.keep")
async def keep_fact(daemon: Daemon, client: Client, params: Keep) -> Json:
    """Settle a conflict in favour of this fact, or of an `earlier` value that it overwrote.

    Answers the fact that stays, the ids that it `replaced`, and those `left` because they are another project's.
    """
    project = await resolve(daemon, client, params)
    stamp = changes.stamp(daemon, client, params.reason, project)

    def keep() -> Json:
        versions.expect(row := visibility.own(project.id, params.id), params.version)
        kept, replaced, left = facts.keep(project.id, row, stamp, params.earlier)
        return browse.shown(kept, project) | {"replaced": replaced, "left": left}

    return await changes.commit(daemon, keep)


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
    return await _change(daemon, client, params, memories.revert, to=params.to)


@method("memory.merge")
async def merge_memories(daemon: Daemon, client: Client, params: Merge) -> Json:
    """Replace two or more memories with a new one, and return it. Without a `category`, it has the first of theirs."""
    project = await resolve(daemon, client, params)
    stamp = changes.stamp(daemon, client, params.reason, project)

    def merge() -> Json:
        rows = memories.as_read(project.id, params.ids, params.versions)
        return browse.shown(
            memories.merge(rows, params.content, stamp, category=params.category, origin="user"), project
        )

    return await changes.commit(daemon, merge)
