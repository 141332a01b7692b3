"""What follows when the historian fails: a growing pause before its next try, and word to the user."""

import logging
from dataclasses import dataclass

from magic_context.daemon import Daemon
from magic_context.errors import UserError
from magic_context.models.side_calls import Unavailable
from magic_context.sessions.session import Session

log = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_PAUSE = 30, 1800  # seconds


@dataclass
class _Trouble:
    reason: str
    pause: float
    since: float


class Troubles:
    def __init__(self, daemon: Daemon) -> None:
        self.daemon = daemon
        self._by_session: dict[int, _Trouble] = {}

    def reason(self, session: Session) -> str:
        """Why no model writes this session's summaries, or nothing."""
        if session.settings.historian.disable:
            return "historian.disable is set."
        return self._by_session[session.id].reason if session.id in self._by_session else ""

    def paused(self, session: Session) -> bool:
        trouble = self._by_session.get(session.id)
        return trouble is not None and 0 <= self.daemon.clock() - trouble.since < trouble.pause

    async def failed(self, session: Session, error: UserError) -> None:
        earlier = self._by_session.get(session.id)
        tried = earlier and not isinstance(error, Unavailable)  # asking again is free while no call is made
        pause = min(earlier.pause * 2, LONGEST_PAUSE) if earlier and tried else FIRST_PAUSE
        self._by_session[session.id] = _Trouble(str(error), pause, self.daemon.clock())
        # A provider's error may quote the conversation, so only our own reasons are logged.
        reason = error if type(error) is UserError else type(error).__name__
        log.warning("summary failed session=%d reason=%s retry_in=%ds", session.id, reason, pause)

    async def succeeded(self, session: Session) -> None:
        self._by_session.pop(session.id, None)
