"""Draws lessons about a model from the provider's answer to a session's last request."""

from magic_context.models import facts
from magic_context.models.lessons import Fact, Learned
from magic_context.models.refusals import Kind, Refusal
from magic_context.planner.rewrite import images
from magic_context.sessions.session import LastRequest, Session
from magic_context.transcript.message import Usage

LEAST_WINDOW, LEAST_BYTES = 1000, 100_000  # a refusal of less than this says nothing about a limit


def fixed_size(session: Session) -> int:
    """Of the system prompt and tools, in the provider's tokens."""
    return round((session.fixed_tokens + session.sizing.unseen) * session.scale)


def last_load(session: Session) -> images.Load:
    return images.load(images.in_view(session.steps_in_view(), session.view), session.sizing.size)


async def learn(session: Session, last: LastRequest, fact: Fact, value: object) -> None:
    advertised = facts.advertised_window(last.model) if fact == "window" else 0
    await session.daemon.get(Learned).learn(last.terms.name, fact, value, session.id, advertised)


async def forget_what_was_exceeded(session: Session, last: LastRequest, usage: Usage) -> None:
    learned = session.daemon.get(Learned)
    if lessons := await learned.about(last.terms.name):
        shown, load = images.in_view(session.steps_in_view(), session.view), last_load(session)
        largest = max((size for each in shown for size in each.sizes), default=0)
        sent: dict[Fact, int] = {
            "window": usage.prompt,
            "max_request_bytes": load.bytes,
            "max_images": load.images,
            "max_image_bytes": largest,
        }
        for fact, size in sent.items():
            if fact in lessons and size > lessons[fact].value:
                await learned.forget(last.terms.name, fact)


async def learn_limit(session: Session, last: LastRequest, refusal: Refusal, again: bool) -> None:
    """With no figure from the provider, we guess from the request's size. A guess that is too low lapses soon."""
    load, below = last_load(session), 0.6 if again else 0.95
    if refusal.kind == Kind.TOKENS and refusal.status != 429:
        if refusal.size:
            session.sizing = session.sizing.calibrated(refusal.size)
        # One refusal of a small request may be a fluke, and so may any number of refusals of a tiny one.
        is_telling = session.size > last.terms.window / 2 or (again and session.size > 2 * fixed_size(session))
        guess = int(session.size * 0.95) if is_telling else 0
        if LEAST_WINDOW <= (limit := refusal.limit or guess) < last.terms.window:
            await learn(session, last, "window", limit)
    elif refusal.kind == Kind.BYTES:
        limit = refusal.limit if 0 < refusal.limit < load.bytes else int(load.bytes * below)
        if limit >= LEAST_BYTES:
            await learn(session, last, "max_request_bytes", limit)
    elif refusal.kind == Kind.IMAGES and load.images > 1:
        limit = refusal.limit if 0 < refusal.limit < load.images else int(load.images * below)
        await learn(session, last, "max_images", limit)
    elif refusal.kind == Kind.IMAGE and refusal.limit:
        await learn(session, last, "max_image_bytes", refusal.limit)
