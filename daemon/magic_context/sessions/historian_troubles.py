"""What follows when the historian fails: a growing pause before its next try, and word to the user."""

import logging
from dataclasses import dataclass

from magic_context.daemon import Daemon
from magic_context.errors import UserError
from magic_context.models.failures import Failure, Failures
from magic_context.models.side_calls import Failed, Unavailable
from magic_context.sessions.session import Session

log = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_PAUSE = 30, 1800  # seconds
_SUBJECT, _SETTING = "historian", "historian.model"
_REMEDY = f"Digests made by code serve meanwhile. If it goes on, choose another model with `{_SETTING}`."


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
        # A call that failed has been told of already, without the provider's words, which may quote the conversation.
        is_ours = not isinstance(error, Failed) and not (isinstance(error, Unavailable) and error.until)
        reason = str(error) if is_ours else "no model answered"
        log.warning("summary failed session=%d reason=%r retry_in=%ds", session.id, reason, pause)
        # Having no model at hand is normal, as with a subscription login, unless the user has named one.
        if is_ours and (session.settings.historian.model or not isinstance(error, Unavailable)):
            text = f"The historian wrote no summary for session {session.id}: {error}"
            await self.daemon.get(Failures).add(
                _SUBJECT, Failure(text, _REMEDY, self.daemon.clock(), session.id, _SETTING)
            )

    async def succeeded(self, session: Session) -> None:
        self._by_session.pop(session.id, None)
        await self.daemon.get(Failures).clear(_SUBJECT)
