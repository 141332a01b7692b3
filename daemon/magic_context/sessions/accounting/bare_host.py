"""What a host would do without us: send its whole history, and summarise it when the window is nearly full."""

from collections.abc import Iterable

from magic_context.adapter import Compaction
from magic_context.models import pricing
from magic_context.planner.situation import Terms
from magic_context.transcript.message import Usage

KEPT, SUMMARY = 20_000, 2000  # tokens of the newest steps that a compaction keeps, and of what stands for the rest
SUMMARISED_SHARE = 0.4  # of the history, where the summariser is given a copy with the results shortened


def _after_compaction(terms: Terms) -> int:
    """The size of the history."""
    return min(KEPT, terms.window // 3) + SUMMARY


def compacted(size: float, fixed: float, terms: Terms, habit: Compaction, asked: bool = False) -> float:
    """The size of the prompt once the host has compacted it, if it would. `asked` says that the user told it to."""
    window = min(terms.window, habit.largest_window or terms.window)
    limit = max(window - max(habit.margin, habit.margin_share * window), window / 2)
    return min(size, fixed + _after_compaction(terms)) if asked or size > limit else size


def size_after(steps: Iterable[float], fixed: float, terms: Terms, habit: Compaction) -> float:
    """Of the prompt, after steps of these sizes."""
    size = fixed
    for step in steps:
        size = compacted(size + step, fixed, terms, habit)
    return size


def summary_cost(size: float, fixed: float, terms: Terms, habit: Compaction) -> float:
    """Of the call with which the host compacts a prompt of this size."""
    if habit.from_cache:
        usage = Usage(cache_read=round(size), output=SUMMARY)
    else:
        summarised = min(max(0, size - fixed - _after_compaction(terms)), terms.window)
        usage = Usage(input=round(summarised * SUMMARISED_SHARE), output=SUMMARY)
    return pricing.side_call_cost(usage, terms)
