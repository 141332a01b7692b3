"""Takes in the provider's answer to a request: decides what follows a failure, and tells the user of it."""

import logging

from msgspec import Struct
from msgspec.structs import replace

from magic_context.models import facts, refusals
from magic_context.models.failures import REMEDIES, Failure, Failures
from magic_context.models.lessons import Learned
from magic_context.models.refusals import Kind, Refusal
from magic_context.planner.rewrite import images
from magic_context.planner.situation import Mend
from magic_context.sessions import billing, learning
from magic_context.sessions.recovery import Next, Recoveries, Report, after_refusal
from magic_context.sessions.session import LastRequest, Session
from magic_context.transcript.message import Usage

log = logging.getLogger(__name__)

_STEPPING_ASIDE = (
    "The provider keeps refusing this session's requests: {refusal}. Magic Context is stepping aside, so that the host "
    "sends its own request and uses its own recovery. Messages are still stored."
)
_WHILE_ASIDE = "It tries again at a later prompt, or at once after /ctx-flush."
_NO_ROOM = (
    "The system prompt and tools take about {fixed:,} tokens, and the provider accepts {limit:,}. "
    "Give the model a larger window, or remove some tools or instructions."
)


class Advice(Struct):
    retry: bool = False
    overflow: bool = False
    stepped_aside: bool = False


def _subject(session: Session) -> str:
    return f"request {session.id}"


async def accepted(session: Session, usage: Usage) -> None:
    if (last := session.last) is None:
        return None
    daemon = session.daemon
    standing = daemon.get(Recoveries).of(session.id, last.terms.name)
    standing.recovery, standing.report = standing.recovery.accepted(), None
    if standing.recovery.stepped_aside:  # the usage is that of a request which we did not plan
        return None
    await daemon.get(Failures).clear(_subject(session))
    if not usage.prompt:
        return billing.settle(session, last.id, None)
    if fits := usage.prompt <= last.terms.window:
        session.sizing = session.sizing.with_unseen_measured(usage.prompt, last.terms.scale)
    if usage.prompt > 2 * last.terms.window or not (fits or session.sizing.believes(usage.prompt)):
        return billing.settle(session, last.id, None)
    session.sizing, last.usage = session.sizing.calibrated(usage.prompt), usage
    await learning.forget_what_was_exceeded(session, last, usage)
    if not fits and usage.prompt > facts.advertised_window(last.model):
        await learning.learn(session, last, "window", int(usage.prompt * 1.25))
    return billing.settle(session, last.id, usage)


def _leaves_no_room(session: Session, refusal: Refusal) -> bool:
    return (
        refusal.kind == Kind.TOKENS
        and bool(refusal.limit)
        and not facts.has_room(refusal.limit, learning.fixed_size(session))
    )


def _mend(session: Session, refusal: Refusal) -> Mend:
    load = learning.last_load(session)
    match refusal.kind:
        case Kind.TOKENS if not _leaves_no_room(session, refusal):
            return "overflow"
        case Kind.BYTES:
            is_mostly_text = load.bytes < 2 * images.load([], session.sizing.size).bytes
            return "overflow" if is_mostly_text else "images"
        case Kind.IMAGES if load.images:
            return "images"
        case Kind.IMAGE if load.images:
            return "image"
        case Kind.REASONING:
            return "reasoning"
    return ""


async def _tell(session: Session, last: LastRequest, refusal: Refusal, was_aside: bool, then: Next) -> None:
    recovery, daemon = then.recovery, session.daemon
    action = "step aside" if recovery.stepped_aside else "retry" if then.retry else "none"
    figures = (session.id, last.terms.name, refusal.status or "none", refusal.kind.value, action)
    log.warning("request failed session=%d model=%s status=%s kind=%r action=%r", *figures)
    text, remedy = f"A request to {last.terms.name} failed in session {session.id}: {refusal}.", REMEDIES[refusal.kind]
    notice = ""
    if _leaves_no_room(session, refusal):
        remedy = _NO_ROOM.format(fixed=learning.fixed_size(session), limit=refusal.limit)
        notice = remedy if recovery.refusals == 1 and not was_aside else ""
    elif recovery.stepped_aside:
        text, remedy = f"{text} Magic Context has stepped aside there.", _WHILE_ASIDE
    elif recovery.blameless:
        text += " The host's own request failed too, so Magic Context is not the cause."
    if recovery.stepped_aside and not was_aside:
        notice = f"{_STEPPING_ASIDE.format(refusal=refusal)} {_WHILE_ASIDE}"
    if notice and session.client and session.client.peer:
        session.client.peer.notify("notice", {"text": notice})
    await daemon.get(Failures).add(_subject(session), Failure(text, remedy, daemon.clock(), session.id))


async def refused(
    session: Session, error: str, status: int, overflow: bool, automatic: bool, may_repeat: bool
) -> Advice:
    """`overflow` is the host's own verdict. Without `automatic`, making room is left to the host."""
    refusal = refusals.read(error, status, overflow)
    if (last := session.last) is None:  # an earlier daemon planned it
        log.warning("request failed session=%d status=%s kind=%r", session.id, refusal.status, refusal.kind.value)
        return Advice()
    standing = session.daemon.get(Recoveries).of(session.id, last.terms.name)
    # A host that sends a request again by itself may report it twice. Only the last word on it counts.
    before = standing.report.before if standing.report else standing.recovery
    was_aside, standing.report = standing.recovery.stepped_aside, Report(error, status, before)
    if refusal.policy:
        await learning.learn(session, last, "reasoning", refusal.policy)
    elif not before.stepped_aside:
        await learning.learn_limit(session, last, refusal, again=bool(before.refusals))
    then, mend = Next(before, False), _mend(session, refusal)
    if refusal.policy == last.terms.reasoning and before.refusals:  # we have done as it asks, and it asks again
        mend, may_repeat = "", may_repeat and refusal.policy != "strip"  # the host's own request has no less reasoning
    is_about_size = refusal.is_overflow or refusal.kind == Kind.IMAGE
    if refusal.kind in (Kind.REASONING, Kind.UNEXPLAINED) or (is_about_size and automatic):
        then = after_refusal(before, mend, refusal.is_overflow, session.timeline.head, may_repeat)
    standing.recovery = then.recovery
    await _tell(session, last, refusal, was_aside, then)
    if not before.stepped_aside:
        await billing.fail(session, last.id, refusal.status, refusal.kind.value)
    return Advice(then.retry, refusal.is_overflow, then.recovery.stepped_aside)


async def not_sent(session: Session, why: str) -> None:
    """We refused the request ourselves. `why` holds the remedy."""
    log.warning("request not sent session=%d reason=%r", session.id, why)
    failure = Failure(f"A request in session {session.id} was not sent.", why, session.daemon.clock(), session.id)
    await session.daemon.get(Failures).add(_subject(session), failure)


async def host_saw_overflow(session: Session) -> None:
    """The host is compacting because the last request overflowed. It knows wordings and signs that we do not."""
    if (last := session.last) is None:
        return
    standing = session.daemon.get(Recoveries).of(session.id, last.terms.name)
    if standing.report is None:  # such as a reply that was cut short for want of room
        standing.recovery = replace(standing.recovery, mend="overflow")
    elif standing.recovery.mend == "" and not refusals.read(standing.report.error, standing.report.status).is_overflow:
        await refused(session, standing.report.error, standing.report.status, True, True, False)


async def news(session: Session) -> list[str]:
    """For /ctx-status: the failure that stands, and what we have learned about the session's model."""
    failure = session.daemon.get(Failures).about(_subject(session))
    lessons = await session.daemon.get(Learned).listing()
    learned = [each for each in lessons if session.last and each["model"] == session.last.terms.name]
    lines = [f"{failure.text} {failure.remedy}"] if failure else []
    return lines + [f"Learned from the provider: {each['text']}." for each in learned if not each["overruled"]]
