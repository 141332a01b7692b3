"""How much of each kind of content a view may hold."""

from typing import NamedTuple

from magic_context.planner import tuning
from magic_context.planner.situation import Situation


class SizeLimits(NamedTuple):
    """Sizes of the whole prompt at which pressure overrules price."""

    act: int  # what the agent is not using goes
    force: int  # what it is using may go too
    ceiling: int  # texts are clipped
    window: int


class Limits(NamedTuple):
    """In tokens."""

    recent: int  # the newest steps, which stay as they are
    results: int  # files and other older results
    outlines: int
    history: int
    words: int  # the user's older prompts; and as much again for standing instructions


def size_limits(situation: Situation) -> SizeLimits:
    terms, fixed = situation.terms, situation.fixed_tokens
    window, usable = terms.window / terms.scale, (terms.window - terms.reserve) / terms.scale
    if terms.max_bytes:  # the text alone must fit in that too
        window, usable = (min(size, terms.max_bytes / tuning.BYTES_PER_TOKEN) for size in (window, usable))

    def level(share: float) -> int:
        # A very large system prompt still leaves the conversation some room.
        return int(max(share * usable, min(window, fixed + share * (window - fixed) / 2)))

    force = max(tuning.FORCE_SHARE, situation.threshold)
    return SizeLimits(level(situation.threshold), level(force), level(tuning.CEILING_SHARE), int(window))


def limits(situation: Situation, squeeze: tuning.Squeeze = tuning.SQUEEZES[0]) -> Limits:
    """The strategy's limits, fitted to the window, and scaled down under pressure."""
    strategy, size = tuning.STRATEGIES[situation.strategy], size_limits(situation)
    room = max(0, size.act - situation.fixed_tokens)
    small, large = room * tuning.SMALL_SHARE, room * tuning.LARGE_SHARE
    return Limits(
        recent=int(min(strategy.recent, small) * squeeze.others),
        results=int(max(0, size.force - situation.fixed_tokens) * squeeze.results),
        outlines=int(min(strategy.outlines, small) * squeeze.others),
        history=int(min(size.act * situation.history_share, large) * max(squeeze.others, tuning.SMALL_SHARE)),
        words=int(2 * small * squeeze.words),
    )
