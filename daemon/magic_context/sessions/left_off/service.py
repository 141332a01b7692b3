"""Follows which sessions are at work and on which branch, and chooses the one that a new session is told of."""

import asyncio
import contextlib
import logging
import weakref
from dataclasses import dataclass

from magic_context import git
from magic_context.daemon import Client, Daemon, Service
from magic_context.errors import UserError
from magic_context.planner.view import Briefing
from magic_context.projects import Project
from magic_context.projects.checkout import root_of
from magic_context.sessions.left_off import brief, pages, work
from magic_context.sessions.left_off.brief import SECTION
from magic_context.sessions.left_off.work import Work
from magic_context.sessions.session import Session
from magic_context.store.tables.sessions import SessionRow

_MOST_CANDIDATES = 50
_MOST_READ = 5  # of them, in search of one that is more than small talk
_BUSY_WITHIN = 120  # seconds

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Place:
    project: str
    root: str
    branch: str


def _branch(directory: str) -> str:
    """Blocks. Empty outside a repository, and on no branch."""
    try:
        return git.ask(directory, "symbolic-ref", "--quiet", "--short", "HEAD").strip()
    except UserError:
        return ""


def _is_new(session: Session) -> bool:
    """A fork, a resumed session and one that the host has compacted all hold work of their own."""
    return not session.row.subagent and all(entry.message.role == "user" for entry in session.timeline.entries)


class LeftOff(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        # For each client, when each of its main sessions last made a request. The latest comes last.
        self._at_work: weakref.WeakKeyDictionary[Client, dict[int, float]] = weakref.WeakKeyDictionary()

    def _follow(self, session: Session, client: Client) -> None:
        now, known = self.daemon.clock(), self._at_work.get(client, {})
        others = {id: time for id, time in known.items() if id != session.id and now - time < _BUSY_WITHIN}
        self._at_work[client] = others | {session.id: now}
        last = session.timeline.steps[-1]
        if session.id not in known or not last.is_reply or any("git" in item.subject for item in last.items):
            self.daemon.spawn(self._note_branch(session.row), "noting a session's branch")

    async def _note_branch(self, row: SessionRow) -> None:
        branch = await asyncio.to_thread(_branch, row.directory)
        if branch and branch != row.git_branch:
            row.git_branch = branch
            with contextlib.suppress(UserError):  # the store has reported it
                await self.daemon.store.write(
                    SessionRow.update(git_branch=branch).where(SessionRow.id == row.id).execute
                )

    def _is_running(self, row: SessionRow, finished: bool) -> bool:
        """A host that has gone on to another session has left this one, unless it runs both at once."""
        for client in self.daemon.clients:
            if row.id in (known := self._at_work.get(client, {})):
                busy = not finished and self.daemon.clock() - known[row.id] < _BUSY_WITHIN
                if busy or row.id == list(known)[-1]:
                    return True
        return False

    def _latest(self, place: Place, since: float, besides: int = 0) -> tuple[Work, SessionRow | None] | None:
        """The work to carry on, and any later session elsewhere. Runs inside a transaction of the store."""

        def distance(row: SessionRow) -> int:
            same_checkout = root_of(row.directory) == place.root
            same_branch = row.git_branch == place.branch if row.git_branch and place.branch else same_checkout
            return 0 if same_branch else 1 if same_checkout else 2

        main = (SessionRow.project == place.project) & ~SessionRow.subagent & (SessionRow.head > 1)
        recent = SessionRow.select().where(main, SessionRow.updated >= since, SessionRow.id != besides)
        rows = list(recent.order_by(SessionRow.updated.desc(), SessionRow.id.desc()).limit(_MOST_CANDIDATES))
        rows = [row for row in rows if not self.daemon.config.excludes(row.directory)]
        chosen = None
        for found in filter(None, map(work.read, sorted(rows, key=distance)[:_MOST_READ])):
            if not found.is_small_talk:
                chosen = found
                break
            chosen = chosen or found
        if chosen is None:
            return None
        later = rows[: rows.index(chosen.session)]
        return chosen, next((row for row in later if distance(row) > distance(chosen.session)), None)

    async def place(self, project: str, directory: str) -> Place:
        return Place(project, root_of(directory), await asyncio.to_thread(_branch, directory))

    async def record(self, place: Place, since: float, besides: int) -> tuple[Work, dict[str, str]] | None:
        """The work to carry on, with the lines that tell a model of it."""
        if (found := await self.daemon.store.read(self._latest, place, since, besides)) is None:
            return None
        done, later = found
        root, running = root_of(done.session.directory), self._is_running(done.session, done.finished)
        elsewhere, now = "" if root == place.root else root, self.daemon.clock()
        return done, await asyncio.to_thread(brief.compose, done, now, place.branch, elsewhere, running, later)

    async def _compose(self, session: Session) -> Briefing:
        row, since = session.row, self.daemon.clock() - session.settings.left_off.days * 86400
        found = await self.record(await self.place(row.project, row.directory), since, row.id)
        return {SECTION: found[1]} if found else {}

    async def section(self, session: Session, client: Client) -> Briefing:
        """For each request. It is made for a session's first one, and after that is taken from the stored view."""
        if not session.row.subagent:
            self._follow(session, client)
        view = session.view
        if view.model or not (_is_new(session) and session.settings.left_off.enabled):
            return {name: lines for name, lines in view.briefing_with_updates.items() if name == SECTION}
        try:
            return await self._compose(session)
        except Exception:  # whatever another session holds, it must not stop this one
            log.exception("the record of earlier work could not be made")
            return {}

    async def handoff(self, project: Project | None, name: str, recent: bool) -> str:
        """Of the named session, or else of the one that a new session in the project would carry on."""
        store = self.daemon.store
        if project is None:
            row = await store.read(work.find, name)
        elif found := await store.read(self._latest, await self.place(project.id, project.root), 0):
            row = found[0].session
        else:
            raise UserError(f"No work is stored for {project.root}. `magic-context import` adds past sessions.")
        return await store.read(pages.handoff, row, self._is_running(row, finished=False), recent)
