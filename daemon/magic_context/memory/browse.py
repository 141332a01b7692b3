"""Memories, notes and primers as the command line and the dashboard read them."""

import functools
import operator
import re
from typing import Annotated, Any, Literal

from msgspec import Meta
from peewee import fn

from magic_context.daemon import Daemon
from magic_context.errors import UserError
from magic_context.memory import facts, fields, provenance, reviews, versions, visibility
from magic_context.memory.memo import Memo
from magic_context.memory.team import links
from magic_context.projects import Project, Where
from magic_context.store.database import folded
from magic_context.store.tables.memory import MemoryRow, NoteRow, PrimerRow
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
    author: str | None = None  # who wrote what arrived through git; empty for what was written here
    order: Literal["newest", "oldest", "importance"] = "newest"
    limit: Count = 50
    offset: Count = 0


class Page(Where):
    all_projects: bool = False
    limit: Count = 50
    offset: Count = 0


class NotePage(Page):
    status: Literal["open", "active", "pending", "ready", "dismissed"] | None = None  # open: any but dismissed
    smart: bool | None = None


class PrimerPage(Page):
    status: Literal["active", "archived"] | None = None


def shown(row: MemoryRow, project: Project | None) -> Json:
    values = versions.columns(row)
    del values["digest"]
    shared = project is not None and visibility.is_a_neighbours(row, project.id)
    values |= {"displaced": []} if shared else {}
    return values | {"untrusted": provenance.untrusted(row), "private": provenance.private(row), "read_only": shared}


def _holds(word: str) -> Any:
    """A condition on MemoryRow. A word such as #16 also finds the memory with that id."""
    texts = (MemoryRow.content, MemoryRow.subject, MemoryRow.object)
    # Folding calls Python for each row, so it is done only where it is needed.
    tests = [text.contains(word) if word.isascii() else fn.folded(text).contains(folded(word)) for text in texts]
    if number := re.fullmatch(r"#([0-9]{1,15})", word):
        tests.append(MemoryRow.id == int(number[1]))
    return functools.reduce(operator.or_, tests)


def _matching(project: Project | None, params: Listing) -> tuple[list[MemoryRow], int]:
    row = MemoryRow
    # Compared with true, the condition uses no index, so SQLite reads in id order and stops when the page is full.
    query = row.select().where(visibility.visible(project.id) == 1) if project else row.select()
    category = params.category and fields.category(params.category)
    wanted = {"status": params.status, "category": category, "scope": params.scope, "origin": params.origin}
    wanted["author"] = params.author
    for name, value in wanted.items():
        if value is not None:
            query = query.where(getattr(row, name) == value)
    if params.kind:
        query = query.where(row.predicate != "" if params.kind == "fact" else row.predicate == "")
    for word in params.query.split()[:20]:
        query = query.where(_holds(word))
    orders: dict[str, list[Any]] = {"newest": [], "oldest": [row.id], "importance": [row.importance.desc()]}
    page = query.order_by(*orders[params.order], row.id.desc()).limit(params.limit).offset(params.offset)
    return list(page), query.count()


async def memories(daemon: Daemon, project: Project | None, params: Listing) -> Json:
    """A page of what the project sees. With None, of every project."""
    rows, total = await daemon.store.read(_matching, project, params)
    stale = await reviews.stale(daemon, project, [row.id for row in rows]) if project else {}
    return {"total": total, "memories": [shown(row, project) | {"stale": stale.get(row.id, "")} for row in rows]}


def _details(project: Project, number: int) -> Json:
    if (row := visibility.lookup(project.id, [number]).get(number)) is None:
        raise UserError(f"Memory #{number} was not found.")
    visible, values = visibility.visible(project.id), shown(row, project)
    group = facts.Current(visible, [row]).conflict(row) if row.predicate else []
    return values | {
        "versions": [] if values["read_only"] else [versions.shown(v) for v in versions.history("memory", row.id)],
        "file": links.file_of(row.id),
        "replaces": [old.id for old in MemoryRow.select().where(MemoryRow.replaced_by == row.id, visible)],
        "conflict": [shown(other, project) for other in group if other.id != row.id],
    }


async def memory(daemon: Daemon, project: Project, number: int) -> Json:
    details = await daemon.store.read(_details, project, number)
    return details | {"stale": (await reviews.stale(daemon, project, [number])).get(number, "")}


def _disputed(project: str) -> tuple[list[list[MemoryRow]], list[MemoryRow]]:
    current = facts.Current(visibility.visible(project))
    return current.conflicts(), [
        row for row in current.rows if row.displaced and not visibility.is_a_neighbours(row, project)
    ]


async def conflicts(daemon: Daemon, project: Project) -> Json:
    groups, overwritten = await daemon.get(Memo).read(_disputed, project.id)
    return {
        "conflicts": [[shown(row, project) for row in group] for group in groups],
        "overwritten": [shown(row, project) for row in overwritten],
    }


def _page(name: str, query: Any, project: Project | None, params: Page) -> Json:
    table = query.model
    if project:
        query = query.where(table.project == project.id)
    page = query.order_by(table.id.desc()).limit(params.limit).offset(params.offset)
    return {"total": query.count(), name: [versions.columns(row) for row in page]}


def notes(project: Project | None, params: NotePage) -> Json:
    query = NoteRow.select()
    if params.status == "open":
        query = query.where(NoteRow.status != "dismissed")
    elif params.status:
        query = query.where(NoteRow.status == params.status)
    if params.smart is not None:
        query = query.where(NoteRow.condition.is_null(not params.smart))
    return _page("notes", query, project, params)


def primers(project: Project | None, params: PrimerPage) -> Json:
    query = PrimerRow.select().where(PrimerRow.status == params.status) if params.status else PrimerRow.select()
    return _page("primers", query, project, params)
