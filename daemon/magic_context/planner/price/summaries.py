"""When a span is worth a summary."""

import bisect

from magic_context.planner import tuning
from magic_context.planner.keep.limits import size_limits
from magic_context.planner.keep.needs import Needs
from magic_context.planner.layout import position, step_size
from magic_context.planner.positions import Position, after_message
from magic_context.planner.state import State


def first_outdated(state: State, fold: int) -> Position | None:
    """A position in front of which a rebuild must start, if it is to show every summary that is ready."""
    view, ready = state.view, state.situation.compartments
    for block in view.blocks:
        for start, end in block.digests:
            index = bisect.bisect_left(ready, start, key=lambda compartment: compartment.end)
            if index < len(ready) and ready[index].end <= end:
                return position(block)
    return after_message(fold) if fold > view.history_through else None


def due(state: State, needs: Needs) -> tuple[tuple[int, int] | None, float]:
    """The next span for the historian, once waiting for it has cost as much as the call; and that cost so far."""
    timeline, view, situation, waiting = state.timeline, state.view, state.situation, state.meter.waiting
    terms = situation.terms
    if not situation.automatic or not situation.historian:
        return None, waiting
    covered = max(view.molted, situation.compartments[-1].end if situation.compartments else 0)
    start = timeline.index_after(covered)
    most = min(
        tuning.MOST_SUMMARY_STEPS,
        max(tuning.LEAST_SUMMARY_STEPS, size_limits(situation).act // (3 * tuning.CONDENSED_STEP)),
    )
    span = [step for step in timeline.steps[start : start + most] if step.ordinal < needs.recent]
    # Placeholders say nothing of what a window's worth of results led to, however cheap they are to carry.
    bulky = (
        sum(step.tokens for step in span) >= size_limits(situation).act and len(span) >= tuning.LEAST_SUMMARY_STEPS // 2
    )
    if len(span) < tuning.LEAST_SUMMARY_STEPS and not bulky:
        return None, waiting
    idle = [step for step in span if step.ordinal > view.history_through and not needs.keeps(step)]
    if situation.is_new:
        waiting += terms.read * sum(min(step.fixed_tokens, step_size(step, view)) for step in idle if step.is_reply)
    # Every step is summarised once whenever that happens, so only the call's own cost is a reason to wait.
    price = tuning.HISTORIAN_PROMPT + tuning.SUMMARY_TOKENS * terms.output
    shown_as_digests = sum(step.end <= view.history_through for step in span)
    if waiting < price and len(span) < most and shown_as_digests < tuning.DIGEST_AFTER_STEPS and not bulky:
        return None, waiting
    return (span[0].ordinal, span[-1].end), 0.0
