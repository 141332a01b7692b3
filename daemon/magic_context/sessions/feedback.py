"""What the provider's answer to a request teaches us."""

import logging

from msgspec.structs import replace

from magic_context.models import refusals
from magic_context.sessions import ledger
from magic_context.sessions.registry import Sessions
from magic_context.sessions.session import LastRequest, Session
from magic_context.transcript.message import Json, Usage

log = logging.getLogger(__name__)

MOST_RETRIES = 3
LESSON_SECONDS = 14 * 86_400


async def _learn_window(session: Session, last: LastRequest, window: int) -> None:
    sessions = session.daemon.get(Sessions)
    lessons = await sessions.lessons(last.terms.name)
    advertised = lessons.advertised if lessons.window == last.terms.window else last.terms.window
    await sessions.learn(
        last.terms.name,
        replace(lessons, window=window, advertised=advertised, until=session.daemon.clock() + LESSON_SECONDS),
    )
    log.info("window of %s is now %d session=%d", last.terms.name, window, session.id)


async def accepted(session: Session, usage: Usage) -> None:
    if (last := session.last) is None or not usage.prompt:
        return
    session.refusals.clear()
    if fits := usage.prompt <= last.terms.window:
        session.sizing = session.sizing.with_unseen_measured(usage.prompt, last.terms.scale)
    if usage.prompt > 2 * last.terms.window or not (fits or session.sizing.believes(usage.prompt)):
        return
    session.sizing, last.usage = session.sizing.calibrated(usage.prompt), usage
    if not fits:
        await _learn_window(session, last, int(usage.prompt * 1.25))
    # The next request does not wait for this. The one writer keeps the order.
    session.daemon.spawn(session.daemon.store.write(ledger.settle, last.id, usage, last.terms), "ledger")


async def refused(session: Session, error: str, automatic: bool) -> Json:
    overflow, policy = refusals.overflow(error), refusals.reasoning_policy(error)
    if (last := session.last) is None:
        return {"retry": False}
    await session.daemon.store.write(ledger.fail, last.id, None, "refused")
    if overflow:
        if overflow.size:
            session.sizing = session.sizing.calibrated(overflow.size)
        size = session.size
        # With no figure from the provider, only a request that was nearly full says anything about the limit.
        limit = overflow.limit or (int(size * 0.95) if size > last.terms.window / 2 else 0)
        if 1000 <= limit < last.terms.window:
            await _learn_window(session, last, limit)
    elif policy:
        sessions = session.daemon.get(Sessions)
        await sessions.learn(last.terms.name, replace(await sessions.lessons(last.terms.name), reasoning=policy))
    else:
        return {"retry": False}
    session.refusals.append("overflow" if overflow else "reasoning")
    session.last = None  # which tells the next request that it has this refusal to mend
    log.warning("provider refused a request session=%d reason=%s", session.id, session.refusals[-1])
    mendable = len(session.refusals) <= MOST_RETRIES and (automatic or not overflow)
    return {"retry": mendable, "overflow": bool(overflow)}
