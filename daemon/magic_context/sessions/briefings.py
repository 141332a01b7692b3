"""Gathers the standing text that a session is shown in front of its history."""

import logging
from pathlib import Path

from magic_context import paths, textfile
from magic_context.config.settings import Settings, Switches
from magic_context.daemon import Client, Daemon, Service
from magic_context.errors import UserError
from magic_context.memory.briefing import changed_by, compose
from magic_context.memory.team.service import Sharing
from magic_context.planner.rewrite.briefing import GUIDANCE
from magic_context.planner.view import Briefing
from magic_context.projects import Projects
from magic_context.sessions.left_off.service import LeftOff
from magic_context.sessions.session import Session

log = logging.getLogger(__name__)

MOST_GUIDANCE = 40_000  # characters
_RECENT_STEPS = 3  # a reply, and any prompts that follow it


def _guidance(settings: Settings) -> Briefing:
    if not (name := settings.prompt_surface.guidance_file):
        return {}
    path = paths.config_file().parent / Path(name).expanduser()
    try:
        text = textfile.read_text(path).strip()
    except (OSError, UserError) as error:
        raise UserError(f"The guidance file cannot be read: {error} Check prompt_surface.guidance_file.") from error
    if len(text) > MOST_GUIDANCE:
        raise UserError(f"{path} has more than {MOST_GUIDANCE} characters. Shorten it.")
    return {GUIDANCE: {"file": text}} if text else {}


class Briefings(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self._memory: dict[tuple[str, Switches], tuple[tuple[int, int], Briefing]] = {}
        self._complaint = ""

    async def _remembered(self, directory: str, switches: Switches) -> Briefing:
        versions = (self.daemon.versions["memory"], self.daemon.versions["config"])
        cached = self._memory.get((directory, switches))
        if cached is None or cached[0] != versions:
            project = await self.daemon.get(Projects).at(directory)
            self.daemon.get(Sharing).meet(project)
            composed = await compose(self.daemon, project, self.daemon.config.get(directory), switches)
            cached = self._memory[directory, switches] = (versions, composed)
        return cached[1]

    async def compose(self, directory: str, switches: Switches) -> Briefing:
        """Every source, read anew. Raises UserError if one cannot be read."""
        self._memory.pop((directory, switches), None)
        return _guidance(self.daemon.config.get(directory)) | await self._remembered(directory, switches)

    async def current(self, session: Session, client: Client) -> Briefing:
        """For the request path: a source that cannot be read stays as the session was told it."""
        try:
            guidance = _guidance(session.settings)
        except UserError as error:
            if str(error) != self._complaint:
                self._complaint = str(error)
                log.warning("%s", error)
                self.daemon.tell(str(error))
            guidance = {name: lines for name, lines in session.view.briefing_with_updates.items() if name == GUIDANCE}
        remembered = await self._remembered(session.row.directory, client.switches)
        return guidance | remembered | await self.daemon.get(LeftOff).section(session, client)

    async def own_changes(self, session: Session, current: Briefing) -> frozenset[str]:
        """The keys of the lines that the agent's latest calls changed. It needs no update about those."""
        if current == session.view.briefing_with_updates:
            return frozenset()
        steps = session.timeline.steps[session.timeline.index_after(session.meter.head) :]
        calls = [item.call.call_id for step in steps[-_RECENT_STEPS:] for item in step.items]
        return await self.daemon.store.read(changed_by, session.id, calls) if calls else frozenset()
