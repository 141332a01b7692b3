"""Answers a host's compaction with the history that we already show, so that its own list stays short."""

from typing import Literal

from msgspec import Struct

from magic_context.planner.situation import Cause, Intent
from magic_context.sessions.session import Session
from magic_context.sessions.tree import ROOT, anchored

Reason = Literal["routine", "threshold", "overflow", "manual"]

# A checkpoint shows in the host's interface, so it has to take a good many messages off the host's hands.
_LEAST = {"routine": 200, "threshold": 40, "overflow": 0, "manual": 0}


class Checkpoint(Struct):
    summary: str
    first_kept: int


def _first_needed(session: Session) -> int:
    """The depth of the first message that the host must keep. It always keeps the last step."""
    view, timeline = session.view, session.timeline
    index = timeline.index_after(view.older_steps[0] - 1 if view.older_steps else view.history_through)
    return max(session.listed.base, timeline.steps[min(index, len(timeline.steps) - 1)].depth)


def is_due(session: Session) -> bool:
    return _first_needed(session) - session.listed.base >= _LEAST["routine"]


async def answer(session: Session, reason: Reason) -> Checkpoint | None:
    listed = session.listed
    if not listed.places or (depth := _first_needed(session)) - listed.base < _LEAST[reason]:
        return None
    if reason == "manual":
        await session.intend(Intent(Cause.MANUAL_COMPACTION, full=True, flush=True))
    # The text is for a host that goes on without us. With us, the anchor brings back the view as it was.
    texts = [block.text for block in session.view.blocks] or ["Nothing has been left out."]
    chain = session.timeline.entries[depth - 1].chain if depth else ROOT
    summary = anchored("\n\n".join(texts) + "\n", chain, session.tree.last_ordinal)
    return Checkpoint(summary, listed.places[depth - listed.base])
