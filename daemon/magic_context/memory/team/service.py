"""Turns sharing on and off, and keeps the shared projects in step in the background."""

import asyncio
import contextlib
import logging
import time
from collections import defaultdict
from pathlib import Path

from msgspec.structs import replace

from magic_context.base.phrases import plural
from magic_context.daemon import Daemon, Service, Topic
from magic_context.errors import UserError
from magic_context.memory import announce, changes
from magic_context.memory.team import folder, history, links
from magic_context.memory.team.folder import Folder
from magic_context.memory.team.sync import Problem, Report, Sync
from magic_context.projects import Project, Projects
from magic_context.store.tables.team import CheckoutRow
from magic_context.transcript.message import Json

NOT_SHARED = "This project's memories are not shared. `magic-context memory share` shows what that would write."
_SETTLE = 0.2  # seconds, for a burst of changes to end
_LEAST_PAUSE, _MOST_PAUSE = 2.0, 60.0  # seconds between two looks at the files
_PAUSE_PER_SECOND = 200  # of work, so that looking takes about half a percent of the time
_MOST_TOLD = 5

log = logging.getLogger(__name__)


def _news(report: Report) -> str:
    authors = ", ".join(report.authors[:3]) + (" and others" if report.authors[3:] else "")
    counts = {f"new (from {authors})": report.added, "changed": report.changed, "archived": report.archived}
    said = ", ".join(f"{len(ids):,} {what}" for what, ids in counts.items() if ids)
    return said and f"Team memory: {said}."


def _complaints(problems: list[Problem]) -> list[str]:
    more = len(problems[_MOST_TOLD:])
    rest = [f"`magic-context memory sync` shows {plural(more, 'more problem')} with team memory."] if more else []
    return [problem.text for problem in problems[:_MOST_TOLD]] + rest


class Sharing(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._folders: dict[str, Folder] = {}
        self._in_use: defaultdict[str, set[str]] = defaultdict(set)  # by project, the checkouts that we have met
        self._reports: dict[str, tuple[float, Report]] = {}
        self._stirred = asyncio.Event()

    def meet(self, project: Project) -> None:
        """Somebody is at work in this checkout."""
        if project.root not in self._in_use[project.id]:
            self._in_use[project.id].add(project.root)
            self._stirred.set()

    async def run(self) -> None:
        """The files are looked at rather than watched: git removes and remakes their folder, and moves HEAD besides."""
        for topic in ("memory", "clients"):
            self.daemon.spawn(self._stir_on(topic), "team memory")
        while True:
            await self._stirred.wait()
            await asyncio.sleep(_SETTLE)
            self._stirred.clear()
            began = time.monotonic()
            if await self._sync_all() and self.daemon.clients:
                pause = min(max(_LEAST_PAUSE, _PAUSE_PER_SECOND * (time.monotonic() - began)), _MOST_PAUSE)
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._stirred.wait(), pause)
                self._stirred.set()

    async def _stir_on(self, topic: Topic) -> None:
        seen = 0
        while seen := await self.daemon.wait(topic, seen):
            self._stirred.set()

    async def _sync_all(self) -> bool:
        """Whether any project is shared."""
        try:
            projects = await self.daemon.store.read(links.shared_projects)
            for client in list(self.daemon.clients) if projects else ():
                if client.directory and not self.daemon.config.excludes(client.directory):
                    self.meet(await self.daemon.get(Projects).at(client.directory))
            for project in projects if self.daemon.config.get().memory.enabled else ():
                await self._sync(project)
        except Exception:  # such as a full disk. The next pass may succeed
            log.exception("team memory could not be synced")
            return True
        return bool(projects)

    async def _is_checkout(self, project: str, root: str) -> bool:
        if not Path(root).is_dir() or self.daemon.config.excludes(root):
            return False
        found = await self.daemon.get(Projects).at(root)
        return (found.id, found.root) == (project, root)

    async def _places(self, project: str, also: set[str]) -> list[tuple[CheckoutRow, Folder]]:
        """The project's checkouts, with those that are new added and those that are gone taken out."""
        store = self.daemon.store
        rows = await store.read(links.checkouts, project)
        known = {row.root for row in rows}
        roots = {root for root in known | also if root and await self._is_checkout(project, root)}
        if roots != known:
            rows = await store.write(links.set_checkouts, project, roots, self.daemon.clock())
        return [(row, self._folders.setdefault(row.root, Folder(row.root))) for row in rows]

    async def _sync(self, project: str, write_missing_in: str = "") -> Report | None:
        """None if the project is not shared."""
        async with self._turns[project]:
            if not await self.daemon.store.read(links.is_shared, project):
                return None
            unwritten = await self.daemon.store.read(links.unwritten, project)
            places = await self._places(project, self._in_use[project] | {change.checkout for change in unwritten})
            report = await Sync(self.daemon, project).run(places, {change.id for change in unwritten}, write_missing_in)
            last = self._reports.get(project, (0, Report()))[1]
            await self._tell(project, report, last)
            report.warnings[:0] = last.warnings  # they stay until somebody asks for a sync, and so sees them
            self._reports[project] = (self.daemon.clock(), report)
            return report

    async def _tell(self, project: str, report: Report, last: Report) -> None:
        if news := _news(report):
            await announce.tell(self.daemon, project, news)
        told = set(last.problems)
        if warnings := report.warnings + [problem.text for problem in report.problems if problem not in told]:
            more = f" (`magic-context memory sync` shows {len(warnings) - 1} more.)" if warnings[1:] else ""
            await announce.tell(self.daemon, project, warnings[0] + more, "warning")

    async def sync(self, project: Project, write_missing: bool = False) -> Report:
        changes.require_enabled(self.daemon)
        self.meet(project)
        if (report := await self._sync(project.id, project.root if write_missing else "")) is None:
            raise UserError(NOT_SHARED)
        self._reports[project.id] = (self.daemon.clock(), replace(report, warnings=[]))
        return report

    async def preview(self, project: Project) -> Json:
        """What turning sharing on would do. Nothing is written, and no file is read."""

        def look() -> tuple[int, str, str]:
            return folder.count(project.root), history.user(project.root), history.warning(project.root)

        unwritten = await self.daemon.store.read(links.unwritten, project.id)
        files, user, warning = await asyncio.to_thread(look)
        return {
            "folder": str(Path(project.root, folder.PLACE)),
            "user": user,
            "warning": warning,
            "files": files,
            "kept_here": await self.daemon.store.read(links.kept_here, project.id),
            "memories": [
                {"id": change.id, "category": change.memory.category, "content": change.memory.content}
                for change in unwritten
                if change.memory and not change.same
            ],
        }

    async def turn_on(self, project: Project) -> Report:
        changes.require_enabled(self.daemon)
        async with self._turns[project.id]:
            await self.daemon.store.write(links.turn_on, project.id, project.root, self.daemon.clock())
        self._stirred.set()
        return await self.sync(project)

    async def turn_off(self, project: Project) -> None:
        async with self._turns[project.id]:
            await self.daemon.store.write(links.turn_off, project.id)
            self._reports.pop(project.id, None)

    async def state(self, project: Project) -> Json:
        store = self.daemon.store
        shared, rows = await store.read(links.is_shared, project.id), await store.read(links.checkouts, project.id)
        synced, report = self._reports.get(project.id, (None, Report()))
        return {
            "shared": shared,
            "files": await asyncio.to_thread(folder.count, project.root),
            "checkouts": [{"root": row.root, "files": len(row.files)} for row in rows],
            "synced": synced,
        } | {name: getattr(report, name) for name in ("problems", "warnings", "behind", "waiting", "missing", "busy")}

    async def remarks(self, project: Project) -> list[str]:
        """What a user at work in this checkout should know."""
        state = await self.state(project)
        if not state["shared"] and state["files"]:
            return [folder.unread_files(state["files"])]
        return _complaints(state["problems"])

    async def status(self) -> Json:
        store, shared, attention = self.daemon.store, [], []
        for project in await store.read(links.shared_projects):
            rows = await store.read(links.checkouts, project)
            shared += [{"project": project, "root": row.root, "files": len(row.files)} for row in rows]
            attention += _complaints(self._reports.get(project, (0, Report()))[1].problems)
        return {"shared_memory": shared, "attention": attention}
