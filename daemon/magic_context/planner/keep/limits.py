"""How much of each kind of content a view may hold."""

from typing import NamedTuple

from magic_context.planner import tuning
from magic_context.planner.situation import Situation


class Limits(NamedTuple):
    recent: int  # the newest tokens, which stay as they are
    working: int  # file contents and other results that the agent may come back to
    spare: int  # more room, only for what it is using right now
    patience: float  # how many times the price of fetching something again we pay to keep it idle
    history: int
    words: int  # the user's older prompts


class SizeLimits(NamedTuple):
    """Sizes of the whole prompt at which pressure overrules price."""

    act: int  # the working set shrinks
    force: int  # it may be emptied
    ceiling: int  # texts are clipped
    window: int


def size_limits(situation: Situation) -> SizeLimits:
    terms, fixed = situation.terms, situation.fixed_tokens
    window, usable = terms.window / terms.scale, (terms.window - terms.reserve) / terms.scale
    if terms.max_bytes:  # the text alone must fit in that too
        window, usable = (min(size, terms.max_bytes / tuning.BYTES_PER_TOKEN) for size in (window, usable))

    def level(share: float) -> int:
        # A very large system prompt still leaves the conversation some room.
        return int(max(share * usable, min(window, fixed + share * (window - fixed) / 2)))

    return SizeLimits(
        level(situation.threshold),
        level(max(tuning.FORCE_SHARE, situation.threshold + 0.02)),
        level(tuning.CEILING_SHARE),
        int(window),
    )


def limits(situation: Situation, squeeze: float = 1.0) -> Limits:
    """The strategy's limits, fitted under the first size limit, and scaled down by `squeeze` under pressure."""
    recent, wanted, share, patience = tuning.STRATEGIES[situation.strategy]
    act = size_limits(situation).act
    room = max(0, act - situation.fixed_tokens)
    # The user's words go last, so they shrink less.
    words = min(tuning.MOST_QUOTES, room * tuning.QUOTES_SHARE) * (0.1 + 0.9 * squeeze**0.25)
    history = min(act * situation.history_share, room * tuning.HISTORY_SHARE) * max(squeeze, 0.1)
    recent, working = int(min(recent, room * tuning.RECENT_SHARE)), int(min(wanted, room * share))
    spare = min(wanted, room * tuning.RESULTS_SHARE - working)
    return Limits(
        int(recent * squeeze), int(working * squeeze), int(spare * squeeze**2), patience, int(history), int(words)
    )
