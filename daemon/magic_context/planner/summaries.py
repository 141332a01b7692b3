"""When a span is worth a summary, and when it may leave."""

import bisect

from magic_context.planner.layout import position, step_size
from magic_context.planner.limits import bands
from magic_context.planner.needs import Needs
from magic_context.planner.state import Meter, Situation, View
from magic_context.transcript.steps import Timeline

LEAST_STEPS = 8
CALL_TOKENS, SUMMARY_TOKENS = 400, 250  # the historian's instructions, and a usual answer
STEP_TOKENS = 120  # what a step takes, condensed for the historian
MOST_STEPS = 100


def fold_point(timeline: Timeline, view: View, situation: Situation, recent: int) -> int:
    """The last ordinal that history can stand for."""
    ready = situation.compartments
    index = bisect.bisect_left(ready, recent, key=lambda compartment: compartment.end)
    fold = max(view.folded, ready[index - 1].end if index else 0)
    waiting = timeline.between(fold, recent - 1)
    # A historian that is far behind is treated like one that is not there.
    if len(waiting) >= (MOST_STEPS if situation.historian else 3 * LEAST_STEPS):
        return waiting[-1].end
    return fold


def first_outdated(view: View, situation: Situation, fold: int) -> int | None:
    """A position in front of which a rebuild must start, if it is to show every summary that is ready."""
    ready = situation.compartments
    for block in view.blocks:
        for start, end in block.digests:
            index = bisect.bisect_left(ready, start, key=lambda compartment: compartment.end)
            if index < len(ready) and ready[index].end <= end:
                return position(block)
    return 2 * fold if fold > view.folded else None


def due(
    timeline: Timeline, view: View, meter: Meter, situation: Situation, needs: Needs, unsent: bool
) -> tuple[int, int] | None:
    """The next span for the historian, once waiting for it has cost as much as the call."""
    terms = situation.terms
    if not situation.automatic or not situation.historian:
        return None
    covered = max(view.molted, situation.compartments[-1].end if situation.compartments else 0)
    start = timeline.index_after(covered)
    most = min(MOST_STEPS, max(LEAST_STEPS, bands(situation).act // (3 * STEP_TOKENS)))
    span = [step for step in timeline.steps[start : start + most] if step.ordinal < needs.recent]
    # Placeholders say nothing of what a window's worth of results led to, however cheap they are to carry.
    bulky = sum(step.tokens for step in span) >= bands(situation).act and len(span) >= LEAST_STEPS // 2
    if len(span) < LEAST_STEPS and not bulky:
        return None
    idle = [step for step in span if step.ordinal > view.folded and not needs.keeps(step)]
    if unsent:
        meter.waiting += terms.read * sum(min(step.solid, step_size(step, view)) for step in idle if step.is_reply)
    # Every step is summarised once whenever that happens, so only the call's own cost is a reason to wait.
    price = CALL_TOKENS + SUMMARY_TOKENS * terms.output
    shown_as_digests = sum(step.end <= view.folded for step in span)
    if meter.waiting < price and len(span) < most and shown_as_digests < 3 * LEAST_STEPS and not bulky:
        return None
    meter.waiting = 0
    return span[0].ordinal, span[-1].end
