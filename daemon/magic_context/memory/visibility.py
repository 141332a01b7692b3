"""What a project may see, and what it may change."""

import re
import unicodedata
from pathlib import Path
from typing import Any

from magic_context.base import secrets
from magic_context.errors import UserError
from magic_context.projects import Project
from magic_context.store.tables.memory import MemberRow, MemoryRow, WorkspaceRow

PROJECT, GLOBAL = "project", "global"
MAX_ID = 2**63 - 1  # SQLite cannot even look for a larger one


def _slug(name: str) -> str:
    return re.sub(r"[^\w-]", "", re.sub(r"[\s_]+", "-", unicodedata.normalize("NFKC", name).strip().lower()))


def scope(name: str | None, project: Project) -> str:
    """The stored form of a scope. The project also answers to the name of its folder."""
    if not name or not name.strip():
        return PROJECT
    secrets.refuse(scope=name)
    slug = _slug(re.sub(r"(?i)^\s*(?:project|scope):", "", name))
    if not 1 <= len(slug) <= 64:
        raise UserError('A scope is "project", "global", or a name of 1 to 64 letters, digits and hyphens.')
    return PROJECT if slug != GLOBAL and slug == _slug(Path(project.root).name) else slug


def shared_with(project: str) -> tuple[list[str], list[str]]:
    """The other projects of its workspace, and the categories that they share."""
    member = MemberRow.get_or_none(MemberRow.project == project)
    if member is None:
        return [], []
    others = MemberRow.select().where(MemberRow.workspace == member.workspace, MemberRow.project != project)
    return [other.project for other in others], list(WorkspaceRow.get_by_id(member.workspace).categories)


def writable(project: str) -> Any:
    """A condition on MemoryRow."""
    return (MemoryRow.project == project) | (MemoryRow.scope == GLOBAL)


def within(project: str, scope: str) -> Any:
    """A condition on MemoryRow: the rows of exactly one scope."""
    same = MemoryRow.scope == scope
    return same if scope == GLOBAL else same & (MemoryRow.project == project)


def visible(project: str, scope: str | None = None) -> Any:
    """A condition on MemoryRow: its own and global rows of any status, and the active ones that neighbours share."""
    if scope:
        return within(project, scope)
    neighbours, categories = shared_with(project)
    if not neighbours:
        return writable(project)
    shared = MemoryRow.project.in_(neighbours) & MemoryRow.category.in_(categories)
    return writable(project) | (shared & (MemoryRow.status == "active") & (MemoryRow.scope == PROJECT))


def is_a_neighbours(row: MemoryRow, project: str) -> bool:
    """Then the project may read its present wording, and nothing earlier."""
    return bool(row.project != project and row.scope != GLOBAL)


def lookup(project: str, ids: list[int]) -> dict[int, MemoryRow]:
    """The visible ones among `ids`. A hidden id is as absent as a missing one."""
    possible = [number for number in ids if 0 < number <= MAX_ID]
    return {row.id: row for row in MemoryRow.select().where(MemoryRow.id.in_(possible), visible(project))}


def own(project: str, number: int) -> MemoryRow:
    """A memory that the project may change."""
    row = lookup(project, [number]).get(number)
    if row is None:
        raise UserError(f"Memory #{number} was not found. Nothing was changed; ctx_search finds ids.")
    if is_a_neighbours(row, project):
        raise UserError(f"Memory #{number} is shared by another project and is read-only here. Nothing was changed.")
    return row
