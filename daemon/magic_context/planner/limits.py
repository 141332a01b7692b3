"""How much of each kind of content a view may hold."""

from typing import NamedTuple

from magic_context.config.context import Strategy
from magic_context.planner.state import Situation


class Limits(NamedTuple):
    recent: int  # the newest tokens, which stay as they are
    working: int  # file contents and other results that the agent may come back to
    spare: int  # more room, only for what it is using right now
    patience: float  # how many times the price of fetching something again we pay to keep it idle
    history: int
    words: int  # the user's older prompts


# Recent tokens; the working set in tokens, and at most as a share of the room; patience.
_STRATEGIES: dict[Strategy, tuple[int, int, float, float]] = {
    "thrifty": (2500, 12_000, 0.2, 1.0),
    "balanced": (4000, 20_000, 0.4, 3.0),
    "generous": (12_000, 40_000, 0.45, 8.0),
}
_MOST_WORDS = 32_000


class Bands(NamedTuple):
    """Sizes of the whole prompt at which pressure overrules price."""

    act: int
    force: int
    ceiling: int
    window: int


def bands(situation: Situation) -> Bands:
    terms, fixed = situation.terms, situation.fixed_tokens
    window, usable = terms.window / terms.scale, (terms.window - terms.reserve) / terms.scale

    def level(share: float) -> int:
        # A very large system prompt still leaves the conversation some room.
        return int(max(share * usable, min(window, fixed + share * (window - fixed) / 2)))

    return Bands(level(situation.threshold), level(max(0.85, situation.threshold + 0.02)), level(0.95), int(window))


def limits(situation: Situation, squeeze: float = 1.0) -> Limits:
    """The strategy's limits, fitted under the first band, and scaled down by `squeeze` under pressure."""
    recent, wanted, share, patience = _STRATEGIES[situation.strategy]
    act = bands(situation).act
    room = max(0, act - situation.fixed_tokens)
    # The user's words go last, so they shrink less.
    words = min(_MOST_WORDS, room * 0.3) * (0.1 + 0.9 * squeeze**0.25)
    history = min(act * situation.history_share, room * 0.5) * max(squeeze, 0.1)
    recent, working = int(min(recent, room * 0.15)), int(min(wanted, room * share))
    spare = min(wanted, room * 0.6 - working)
    return Limits(
        int(recent * squeeze), int(working * squeeze), int(spare * squeeze**2), patience, int(history), int(words)
    )
