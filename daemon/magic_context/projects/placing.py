"""Decides which project a checkout belongs to, and makes the stored data follow. One caller at a time."""

import asyncio
import hashlib
import itertools
import logging
import math
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from magic_context.daemon import Daemon
from magic_context.errors import UserError
from magic_context.projects import checkout, moves
from magic_context.projects.checkout import Checkout, is_gone, is_local
from magic_context.store.tables.folders import FolderRow
from magic_context.store.tables.sessions import ProjectRow

log = logging.getLogger(__name__)


def folders() -> list[FolderRow]:
    """The latest seen first."""
    return list(FolderRow.select().order_by(FolderRow.seen.desc()))


def unclaimed() -> list[ProjectRow]:
    """Projects whose folders we have yet to learn: an earlier release stored them, or an import of memories did."""
    claimed = FolderRow.select(FolderRow.project)
    return list(ProjectRow.select().where(ProjectRow.id.not_in(claimed)).order_by(ProjectRow.id.desc()))


def _ids(found: Checkout) -> Iterable[str]:
    """The ids that a new project may take. The first two are the same on every machine."""
    plain = f"git:{found.first}" if found.first else f"dir:{found.root}"
    own = f"{plain}-{hashlib.sha256(found.origin.encode(errors='replace')).hexdigest()[:8]}"
    return itertools.chain((plain, own), (f"{own}-{number}" for number in itertools.count(2)))


def _create(found: Checkout) -> str:
    id = next(id for id in _ids(found) if not ProjectRow.get_or_none(ProjectRow.id == id))
    ProjectRow.create(id=id, root=found.root)
    return id


def _record(found: Checkout, row: FolderRow, project: str) -> None:
    if not row.origin or found.has_left(row.origin):
        row.origin = found.origin
    row.project, row.root, row.repository = project, found.root, found.repository
    row.first, row.head, row.seen = found.first, found.head, time.time()
    if not row.id:
        row.since, row.last_version = row.seen, moves.last_version()
    row.save()
    ProjectRow.replace(id=project, root=found.root).execute()


def _reassign(rows: Sequence[FolderRow], old: str, **values: object) -> None:
    FolderRow.update(**values).where(FolderRow.id.in_([row.id for row in rows])).execute()
    if left := next((row for row in folders() if row.project == old), None):
        ProjectRow.update(root=left.root).where(ProjectRow.id == old).execute()


def _end_splits(project: str) -> None:
    """A checkout that is back with all the others of its origin is no longer apart."""
    elsewhere = FolderRow.select(FolderRow.origin).where(FolderRow.project != project)
    FolderRow.update(apart=False).where(FolderRow.project == project, FolderRow.origin.not_in(elsewhere)).execute()


def _own_row(found: Checkout, rows: Sequence[FolderRow]) -> FolderRow | None:
    likeliest = sorted(rows, key=lambda row: (row.root != found.root, row.origin != found.origin, not row.first))
    return next((row for row in likeliest if found.is_recorded_in(row)), None)


def _is_main(row: FolderRow) -> bool:
    return Path(row.repository).parent == Path(row.root)


def _relative(found: Checkout, rows: Sequence[FolderRow]) -> FolderRow | None:
    """Another checkout of the same repository."""
    for row in sorted(rows, key=lambda row: row.repository != found.repository):
        if row.first and row.origin == found.origin and (not is_local(row.origin) or found.has(row.first)):
            is_its_worktree = row.repository == found.repository and row.root != found.root and _is_main(row)
            if is_its_worktree or not row.apart:
                return row
    return None


def _stands_for(project: ProjectRow, found: Checkout) -> bool:
    """Whether an unclaimed project holds what was stored in this checkout."""
    if project.id in (f"git:{found.ancestor}", f"dir:{found.root}", *itertools.islice(_ids(found), 2)):
        return True
    # Its first commit has since been rewritten, or fetched into a shallow clone.
    return project.root == found.root and project.id.startswith("git:") and found.has(project.id.removeprefix("git:"))


class Placing:
    def __init__(self, daemon: Daemon, moved: Callable[[], None]) -> None:
        self.daemon, self.store, self._moved = daemon, daemon.store, moved

    async def place(self, found: Checkout, create: bool) -> str | None:
        """The id of its project. Without `create`, None if nothing stored has to do with it."""
        for project in await self.store.read(unclaimed):
            if await asyncio.to_thread(_stands_for, project, found):
                await self._claim(project, found)
        return await self._register(found, create=create)

    async def _claim(self, project: ProjectRow, found: Checkout) -> None:
        """It may hold several repositories. The one last seen keeps it, and the others take their share at once."""
        directories = [project.root, *set((await self.store.read(moves.sessions_of, project.id)).values())]

        def members() -> list[Checkout]:
            present = (each for each in directories if each.startswith("/") and not is_gone(each))
            roots = dict.fromkeys(checkout.root_of(each) for each in present if not self.daemon.config.excludes(each))
            located = (found if root == found.root else checkout.locate(root) for root in roots)
            return [each for each in located if not each.trouble and _stands_for(project, each)] or [found]

        keeper, *others = await asyncio.to_thread(members)
        if home := await self._register(keeper, default=project.id):
            await self.merge(project.id, home)
        for other in others:
            await self._register(other)

    async def _register(self, found: Checkout, *, create: bool = True, default: str | None = None) -> str | None:
        row = await asyncio.to_thread(_own_row, found, await self.store.read(folders))
        if row is None:
            row = FolderRow()
            project = await self._admit(found, row, create, default)
            if project is None:
                return None
        elif found.has_left(row.origin) or (found.first and not row.first):
            project = await self._follow_origin(found, row)
        else:
            project = row.project
        if found.first and project.startswith("dir:"):  # only the id says that a project has commits to search
            project = await self.merge(project, await self.store.write(_create, found))
        try:
            await self.store.write(_record, found, row, project)
        except UserError:
            if not row.id:  # else nothing is lost, and reading must go on working on a full disk
                raise
        return project

    async def _admit(self, found: Checkout, new: FolderRow, create: bool, default: str | None) -> str | None:
        """Find the project of a checkout that we have not seen before."""
        await self._catch_up_with_kin(found)
        rows = await self.store.read(folders)
        relative = await asyncio.to_thread(_relative, found, rows)
        project, new.apart = (relative.project, relative.apart) if relative else (default, False)
        # Before any folder was recorded, all that had one first commit was stored together.
        kin = [row for row in rows if row.first and row.first == found.ancestor]
        since, version = min(((row.since, row.last_version) for row in kin), default=(0.0, 0))
        is_older = await asyncio.to_thread(found.born) < since
        replaces_another = any(row.root == found.root for row in rows)  # so the sessions at its path are not its own
        for other in {row.project for row in kin} - {project}:
            sessions = [] if replaces_another else await self._sessions_in(other, [found.root])
            if sessions or (is_older and await self.store.read(moves.has_items, other, version)):
                project = project or await self.store.write(_create, found)
                if copied := await self._divide(other, project, sessions, [found.root], version):
                    self.daemon.tell(
                        f"{found.root} was stored together with an unrelated folder, and is a project of its own now. "
                        f"Both keep {copied:,} saved items that could be either's: see `magic-context memory list`."
                    )
        return project or (await self.store.write(_create, found) if create else None)

    async def _catch_up_with_kin(self, found: Checkout) -> None:
        """A related checkout may have got another remote since we last saw it, perhaps the one that this has."""
        rows = await self.store.read(folders) if found.first else []
        kin = {row.repository: row for row in rows if row.origin == found.origin or row.first == found.first}
        for row in kin.values():
            now = await asyncio.to_thread(checkout.origin_now, row.root)
            if now not in ("", row.origin) and row.root != found.root:
                other = await asyncio.to_thread(checkout.locate, row.root)
                if not other.trouble and await asyncio.to_thread(other.is_recorded_in, row):
                    await self._register(other)

    async def _follow_origin(self, found: Checkout, row: FolderRow) -> str:
        """Its origin has changed. The project follows, unless other checkouts stay with the old one."""
        rows = [each for each in await self.store.read(folders) if each.id != row.id]
        peers = [each for each in rows if (each.project, each.origin) == (row.project, row.origin)]
        origins = await asyncio.to_thread(lambda: [checkout.origin_now(peer.root) for peer in peers])
        relative = None if row.apart else await asyncio.to_thread(_relative, found, rows)
        project = relative.project if relative else None
        if set(origins) <= {"", found.origin}:
            await self.store.write(lambda: _reassign(peers, row.project, origin=found.origin))
            return await self.merge(row.project, project or row.project)
        if project == row.project:  # the user has joined the two repositories
            return str(project)
        going = [peer for peer, origin in zip(peers, origins, strict=True) if origin == found.origin]
        project = project or await self.store.write(_create, found)
        await self._leave([row, *going], project, origin=found.origin)
        self.daemon.tell(
            f"{found.root} has another remote now, so it is no longer one project with its former clones. "
            "If it should be, run `magic-context project join`."
        )
        return project

    async def join(self, project: str, other: str) -> None:
        await self.merge(other, project)
        await self.store.write(_end_splits, project)

    async def split(self, found: Checkout) -> tuple[str, int]:
        """Give a placed checkout a project of its own. Returns its id, and how many items both now have."""
        rows = await self.store.read(folders)
        if (row := await asyncio.to_thread(_own_row, found, rows)) is None:
            raise UserError(f"{found.root} is gone, or git cannot read it. Name another of the project's folders.")
        together = [each for each in rows if each.project == row.project]
        going = [each for each in together if each.origin == row.origin]  # a repository that was joined leaves whole
        if apart := len(going) == len(together):
            going = [each for each in going if each == row or (_is_main(row) and each.repository == row.repository)]
        if len(going) == len(together):
            raise UserError(f"{found.root} is already a project of its own. To split off a worktree, name that.")
        project = await self.store.write(_create, found)
        return project, await self._leave(going, project, apart=apart or row.apart)

    async def _leave(self, rows: Sequence[FolderRow], project: str, **values: object) -> int:
        old, roots = rows[0].project, [row.root for row in rows]
        copied = await self._divide(old, project, await self._sessions_in(old, roots), roots, math.inf)
        await self.store.write(lambda: _reassign(rows, old, project=project, **values))
        return copied

    async def _sessions_in(self, project: str, roots: Sequence[str]) -> list[int]:
        sessions = await self.store.read(moves.sessions_of, project)
        inside = await asyncio.to_thread(lambda: {d for d in set(sessions.values()) if checkout.root_of(d) in roots})
        return [id for id, directory in sessions.items() if directory in inside]

    async def _divide(self, old: str, new: str, sessions: list[int], roots: Sequence[str], copy_until: float) -> int:
        """It can be repeated if it is interrupted."""
        await self._refile(sessions, new)
        copied = await self.store.write(moves.divide, old, new, roots, copy_until)
        self._moved()
        log.info("split project %s from %s sessions=%d copied=%d", new, old, len(sessions), copied)
        return copied

    async def merge(self, old: str, new: str) -> str:
        if old != new and await self.store.read(ProjectRow.select().where(ProjectRow.id == old).exists):
            sessions = list(await self.store.read(moves.sessions_of, old))
            await self.store.write(moves.merge, old, new)
            await self._refile(sessions, new)
            self._moved()
            log.info("joined project %s to %s", old, new)
        return new

    async def _refile(self, sessions: list[int], project: str) -> None:
        for service in self.daemon.services.values():
            await service.refile(sessions, project)
