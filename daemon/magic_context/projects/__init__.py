"""Which project a folder belongs to. A project is one repository with its clones and worktrees, or a plain folder."""

import asyncio
import contextlib
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec

from magic_context.daemon import Client, Daemon, Service
from magic_context.errors import UserError
from magic_context.projects import checkout, placing
from magic_context.projects.checkout import Checkout, is_gone
from magic_context.store.tables.sessions import ProjectRow
from magic_context.transcript.message import Json

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Project:
    id: str
    root: str  # the checkout that was asked about


class _Known(NamedTuple):
    project: Project
    found: Checkout
    stamp: tuple[int, ...]


def _stamp(found: Checkout) -> tuple[int, ...]:
    """Changes with a first commit, with a remote, or when another repository takes the folder. Empty with no git."""
    try:
        file = (Path(found.repository, "config") if found.first else Path(found.root, ".git")).stat()
    except OSError:
        return ()
    return file.st_ino, file.st_mtime_ns, file.st_size


def _remembered(roots: list[str]) -> Project | None:
    """The repository that was last seen at the first of these paths that has had one."""
    known = [Project(row.project, row.root) for row in placing.folders() if row.first]
    known += [Project(row.id, row.root) for row in placing.unclaimed() if row.id.startswith("git:")]
    return next((project for root in roots for project in known if project.root == root), None)


def _plain_folders_in(root: str) -> list[str]:
    named = ProjectRow.select(ProjectRow.id).where(ProjectRow.id.startswith(f"dir:{root}/"))
    return [id.removeprefix("dir:") for id in named.scalars()]


class Projects(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self._known: dict[str, _Known] = {}
        self._troubles: dict[str, str] = {}  # by root
        self._placing = placing.Placing(daemon, self._moved)
        self._deciding = asyncio.Lock()

    async def run(self) -> None:
        """After an upgrade, sort out the stored projects without waiting for each to be opened."""
        with contextlib.suppress(UserError):  # the store has reported it
            for row in await self.daemon.store.read(placing.unclaimed):
                if row.root.startswith("/") and not is_gone(row.root) and not self.daemon.config.excludes(row.root):
                    await self.find(row.root)

    async def status(self) -> Json:
        return {"attention": list(self._troubles.values())}

    async def at(self, directory: str) -> Project:
        """The project around a folder. It is made if there is none."""
        project = await self.find(directory, create=True)
        assert project
        return project

    async def find(self, directory: str, *, create: bool = False) -> Project | None:
        if (known := self._known.get(directory)) and _stamp(known.found) in (known.stamp, ()):
            return known.project
        found = await asyncio.to_thread(checkout.locate, directory)
        stamp = _stamp(found)
        self._report(found)
        async with self._deciding:
            project = await self._decide(checkout.resolved(directory), found, create)
            if project and not found.trouble:  # the user may mend that at any moment
                self._known[directory] = _Known(project, found, stamp)
        return project

    async def _decide(self, path: Path, found: Checkout, create: bool) -> Project | None:
        store = self.daemon.store
        unreadable = [str(each) for each in (path, *path.parents) if is_gone(each)] + [found.root] * bool(found.trouble)
        if unreadable and (project := await store.read(_remembered, unreadable)):
            return project
        if (id := await self._placing.place(found, create)) is None:
            return None
        # They were stored before the repository around them was made or could be read, or after they were removed.
        for folder in await store.read(_plain_folders_in, found.root) if found.first else ():
            if (folder == str(path) or is_gone(folder)) and checkout.root_of(folder) == found.root:
                await self._placing.merge(f"dir:{folder}", id)
        return Project(id, found.root)

    def _report(self, found: Checkout) -> None:
        if not found.trouble:
            self._troubles.pop(found.root, None)
        elif found.root not in self._troubles:
            remedy = "Run `git status` there to see the remedy."
            self._troubles[found.root] = text = (
                f"The repository at {found.root} cannot be read, so it is known by its path alone, and may not share "
                f"its memories with its clones. {found.trouble.rstrip('.')}. {remedy}"
            )
            log.warning("%s", text)
            self.daemon.tell(text)

    def _moved(self) -> None:
        self._known.clear()
        self.daemon.changed("memory")

    async def join(self, project: Project, other: Project) -> None:
        """`project` takes over all of `other`."""
        if project.id == other.id:
            raise UserError(f"{project.root} and {other.root} are one project already.")
        async with self._deciding:
            await self._placing.join(project.id, other.id)

    async def split(self, directory: str) -> tuple[Project, int]:
        """The folder's new project, and how many memories, notes and primers it shares with the old one as copies."""
        await self.at(directory)
        found = await asyncio.to_thread(checkout.locate, directory)
        async with self._deciding:
            id, copied = await self._placing.split(found)
            self._moved()
        return Project(id, found.root), copied

    def forget(self, project_id: str) -> None:
        """The project was deleted, so its folders must be registered again."""
        self._known = {folder: known for folder, known in self._known.items() if known.project.id != project_id}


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
