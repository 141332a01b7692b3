"""Has a model summarise old spans, in the background. No request ever waits for it."""

import asyncio
import logging
from collections.abc import Coroutine, Sequence

from magic_context.daemon import Daemon, Service
from magic_context.errors import UserError
from magic_context.history import prompt
from magic_context.history.answer import parse
from magic_context.history.compartment import Compartment
from magic_context.memory.briefing import promote
from magic_context.models.side_calls import SideCall, SideCalls
from magic_context.planner.situation import Cause, Intent
from magic_context.projects import Projects
from magic_context.sessions import records
from magic_context.sessions.historian_troubles import Troubles
from magic_context.sessions.registry import Address, Sessions
from magic_context.sessions.session import Session
from magic_context.transcript.steps import Step

log = logging.getLogger(__name__)

MOST_TOKENS = 2000
REDO_STEPS = 40


def side_call(session: Session, purpose: str, system: str, text: str, timeout: float) -> SideCall:
    chosen = session.settings.historian
    return SideCall(
        purpose,
        session.row.project,
        system,
        text,
        MOST_TOKENS,
        timeout,
        (chosen.model, *chosen.fallback_models),
        session.client,
        session.id,
        session.row.key,
    )


class Historian(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self.working: dict[int, asyncio.Task[None]] = {}
        self.troubles = Troubles(daemon)

    def start(self, session: Session, span: tuple[int, int]) -> None:
        if session.id not in self.working:
            self._spawn(session, self._write(session, [session.timeline.between(span[0] - 1, span[1])], redo=False))

    def redo(self, session: Session) -> int:
        """Summarise again all that history stands for. The old summaries serve until every new one is made."""
        if session.settings.historian.disable:
            raise UserError("historian.disable is set, so no model writes summaries. Unset it first.")
        end = max([session.view.history_through, *(compartment.end for compartment in session.compartments)])
        steps = session.timeline.between(session.view.molted, end)
        spans = [steps[start : start + REDO_STEPS] for start in range(0, len(steps), REDO_STEPS)]
        if spans:
            if running := self.working.get(session.id):
                running.cancel()
            self._spawn(session, self._write(session, spans, redo=True))
        return len(spans)

    def _spawn(self, session: Session, work: Coroutine[None, None, None]) -> None:
        task = self.working[session.id] = self.daemon.spawn(work, f"historian session={session.id}")
        task.add_done_callback(lambda _: self.working.get(session.id) is task and self.working.pop(session.id))

    async def _summarise(self, session: Session, steps: Sequence[Step], learn: bool) -> Compartment:
        settings = session.settings
        learn = learn and settings.memory.auto_promote and bool(session.client and session.client.switches.memory)
        previous = next((each for each in reversed(session.compartments) if each.end < steps[0].ordinal), None)
        text = await asyncio.to_thread(prompt.question, session.timeline, steps, previous)
        timeout = settings.historian_timeout_ms / 1000
        call = side_call(session, "historian", prompt.INSTRUCTIONS + prompt.FACTS * learn, text, timeout)
        answer = await self.daemon.get(SideCalls).complete(call)
        compartment, facts, discarded = parse(answer.text + "…" * answer.truncated, text, steps)
        log.info(
            "summary session=%d messages=%d-%d model=%s", session.id, compartment.start, compartment.end, answer.model
        )
        for reason in discarded if learn else ():
            log.info("fact discarded session=%d reason=%r", session.id, reason)
        if learn and facts:
            project = await self.daemon.get(Projects).at(session.row.directory)
            await promote(self.daemon, project, session.id, compartment.end, facts)
        return compartment

    async def _write(self, session: Session, spans: Sequence[Sequence[Step]], redo: bool) -> None:
        try:
            made = [await self._summarise(session, steps, learn=not redo) for steps in spans]
        except UserError as error:
            await self.troubles.failed(session, error)
            if redo:
                self.daemon.tell(f"/ctx-recomp failed, and the old summaries stay: {error}")
            return
        await self.troubles.succeeded(session)
        # The session may have been read again, or deleted, while the model was writing.
        async with self.daemon.get(Sessions).use(Address(session.row.host, session.row.key)) as current:
            if current is None or current.id != session.id:
                return
            old = [c for c in current.compartments if redo and made[0].start <= c.start and c.end <= made[-1].end]
            await self.daemon.store.write(records.add_compartments, current.id, made, old, self.daemon.clock())
            gone = {compartment.end for compartment in (*made, *old)}
            current.set_compartments([c for c in current.every_compartment if c.end not in gone] + made)
            if redo:
                await current.intend(Intent(Cause.RECOMP, full=True))
