"""The requests of a session in which we have stepped aside. They are the host's own, as nearly as they can be."""

from collections.abc import Iterator, Mapping

from magic_context.errors import UserError
from magic_context.sessions.recovery import Recoveries
from magic_context.sessions.session import Session
from magic_context.transcript.edits import Cut, Edit, Remove
from magic_context.transcript.steps import Timeline

STATUS = "ctx stepped aside"


def holds(session: Session) -> bool:
    return session.daemon.get(Recoveries).stepped_aside(session.id)


def holds_for_side_requests(session: Session) -> bool:
    """The host's compaction gets its whole list only if that fits the window. Otherwise our view is its best chance."""
    if not holds(session):
        return False
    listed = sum(step.tokens for step in session.timeline.steps if step.depth >= session.listed.base)
    return (session.fixed_tokens + listed) * session.scale < session.sizing.window


def edits(session: Session, timeline: Timeline, indexes: Mapping[int, int], base: int) -> Iterator[Edit]:
    """Reasoning that is bound to our view would be refused in the host's own request, so it alone is left out."""
    if session.last is None or session.last.terms.reasoning != "strip":
        return
    recovery = session.daemon.get(Recoveries).of(session.id, session.last.terms.name).recovery
    for step in timeline.between(0, recovery.signed_through):
        if step.depth < base or not step.reasoning:
            continue
        at, parts = indexes[step.ordinal], step.entries[0].message.parts
        if step.reasoning == step.tokens:  # the message would be empty
            yield Cut(at, at + 1)
        else:
            yield from (Remove(at, index) for index, part in enumerate(parts) if part.kind == "reasoning")


def refuse_checkpoint(session: Session) -> None:
    """Every shim takes an error to mean that the host must look after itself."""
    if holds(session):
        raise UserError("Magic Context has stepped aside in this session, so the host must compact it by itself.")
