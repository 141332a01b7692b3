"""A project is a git repository's root commit, else a resolved path."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from magic_context import git
from magic_context.base import discovery
from magic_context.daemon import Client, Daemon, Service
from magic_context.errors import UserError
from magic_context.store.database import Table, db
from magic_context.store.tables.search import CommitRow
from magic_context.store.tables.sessions import ProjectRow


@dataclass(frozen=True)
class Project:
    id: str
    root: str


def _git(directory: Path, *arguments: str) -> str:
    try:
        return git.ask(str(directory), *arguments).strip()
    except UserError:
        return ""


def identify(directory: str) -> Project:
    path = Path(directory).expanduser().resolve()
    root = Path(_git(path, "rev-parse", "--show-toplevel") or path)
    # The first-parent root stays the same when an unrelated history is merged in.
    commit = _git(root, "rev-list", "--first-parent", "--max-parents=0", "HEAD")
    return Project(f"git:{commit}" if commit else f"dir:{root}", str(root))


def _ids_at(root: str) -> list[str]:
    return list(ProjectRow.select(ProjectRow.id).where(ProjectRow.root == root).scalars())


def _was(project: Project, old: str) -> bool:
    """Whether `old` named this project before its first commit was made, rewritten, or fetched into a shallow clone."""
    kind, _, commit = old.partition(":")
    if kind == "dir":
        return True
    root = Path(project.root)
    if _git(root, "rev-parse", "--is-shallow-repository") != "false":
        return False
    # Another repository at the same path lacks the commit. Behind an orphan branch, it is still a root.
    present = _git(root, "cat-file", "-t", "--end-of-options", commit) == "commit"
    roots = _git(root, "rev-list", "--first-parent", "--max-parents=0", "--branches").split() if present else []
    return project.id.startswith("git:") and bool(roots) and commit not in roots


def tables_of_projects() -> list[Any]:
    """Found by their column, so that a new table cannot be overlooked."""
    discovery.modules("magic_context.store.tables")
    return [table for table in Table.__subclasses__() if hasattr(table, "project")]


def _register(project: Project, former: list[str]) -> None:
    """The project takes over what was stored under its former ids."""
    ProjectRow.replace(id=project.id, root=project.root).execute()
    for old in former:
        CommitRow.delete().where(CommitRow.project == old).execute()  # they are read from git again
        for table in tables_of_projects():
            # Where both ids have a row that must be unique, such as a place in a workspace, the new id's stays.
            move = f'UPDATE OR IGNORE "{table._meta.table_name}" SET project = ? WHERE project = ?'
            db.execute_sql(move, (project.id, old))
            table.delete().where(table.project == old).execute()
        ProjectRow.delete_by_id(old)


class Projects(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self._known: dict[str, Project] = {}

    async def at(self, directory: str) -> Project:
        """The project around a folder, registered in the store."""
        known = self._known.get(directory)
        if known is None or (known.id.startswith("dir:") and Path(known.root, ".git").exists()):
            project = await asyncio.to_thread(identify, directory)
            ids = await self.daemon.store.read(_ids_at, project.root)
            former = [old for old in ids if old != project.id and await asyncio.to_thread(_was, project, old)]
            if former or project.id not in ids:  # reading must go on working on a full disk
                await self.daemon.store.write(_register, project, former)
            if former:
                self._known = {name: project if old.root == project.root else old for name, old in self._known.items()}
                self.daemon.changed("memory")
            self._known[directory] = project
        return self._known[directory]

    def forget(self, project_id: str) -> None:
        """The project was deleted, so its folders must be registered again."""
        self._known = {folder: project for folder, project in self._known.items() if project.id != project_id}


class Where(msgspec.Struct, kw_only=True):
    """A project's id, or a folder in it. With neither, the folder given in `initialize`."""

    project: str = ""
    directory: str = ""


async def resolve(daemon: Daemon, client: Client, where: Where) -> Project:
    if where.project:
        row = await daemon.store.read(ProjectRow.get_or_none, ProjectRow.id == where.project)
        if row is None:
            raise UserError(f"There is no project {where.project!r}. Name its folder in `directory` instead.")
        return Project(row.id, row.root)
    directory = where.directory or client.directory
    if not directory:
        raise UserError("Say which project: give `directory` or `project`.")
    if daemon.config.excludes(directory):
        raise UserError(f"Nothing is kept for {directory}. Take it out of exclude_projects to change that.")
    return await daemon.get(Projects).at(directory)
