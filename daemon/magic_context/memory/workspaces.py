"""Workspaces: groups of projects that may read chosen categories of each other's memories."""

from collections.abc import Sequence

from magic_context.errors import UserError
from magic_context.memory import fields
from magic_context.store.tables.memory import MemberRow, WorkspaceRow
from magic_context.store.tables.sessions import ProjectRow
from magic_context.transcript.message import Json

DEFAULT_CATEGORIES = ("CONSTRAINTS",)


def _categories(names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(fields.category(name) for name in names if name.strip()))


def _named(name: str) -> WorkspaceRow:
    row: WorkspaceRow | None = WorkspaceRow.get_or_none(WorkspaceRow.name == name.strip())
    if row is None:
        raise UserError(f"There is no workspace {name!r}. See `magic-context workspace list`.")
    return row


def create(name: str, categories: Sequence[str] = DEFAULT_CATEGORIES) -> None:
    name = fields.text(name, "name", 64)
    if WorkspaceRow.get_or_none(WorkspaceRow.name == name):
        raise UserError(f"There is already a workspace {name!r}. Add projects to it, or choose another name.")
    WorkspaceRow.create(name=name, categories=_categories(categories))


def share(name: str, categories: Sequence[str]) -> None:
    row = _named(name)
    row.categories = _categories(categories)
    row.save()


def join(name: str, project: str) -> None:
    name = _named(name).name
    member = MemberRow.get_or_none(MemberRow.project == project)
    if member and member.workspace != name:
        raise UserError(f"A project has one workspace, and this one is in {member.workspace!r}. Remove it there first.")
    MemberRow.replace(project=project, workspace=name).execute()


def leave(name: str, project: str) -> None:
    if not MemberRow.delete().where(MemberRow.project == project, MemberRow.workspace == _named(name).name).execute():
        raise UserError(f"That project is not in {name!r}. See `magic-context workspace list`.")


def delete(name: str) -> None:
    """Its projects keep their own memories."""
    row = _named(name)
    MemberRow.delete().where(MemberRow.workspace == row.name).execute()
    row.delete_instance()


def describe() -> list[Json]:
    roots = {row.id: row.root for row in ProjectRow.select()}
    members = list(MemberRow.select())
    return [
        {
            "name": row.name,
            "categories": row.categories,
            "projects": [
                {"id": m.project, "root": roots.get(m.project, "")} for m in members if m.workspace == row.name
            ],
        }
        for row in WorkspaceRow.select().order_by(WorkspaceRow.name)
    ]
