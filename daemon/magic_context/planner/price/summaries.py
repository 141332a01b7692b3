"""When the historian is asked for a summary: just before the rebuild that will show it."""

import bisect
from collections.abc import Sequence

from magic_context.planner import tuning
from magic_context.planner.keep.limits import size_limits
from magic_context.planner.keep.needs import Needs
from magic_context.planner.layout import position
from magic_context.planner.positions import Position, after_message
from magic_context.planner.price.economy import RebuildOption
from magic_context.planner.state import State
from magic_context.transcript.steps import Step


def first_outdated(state: State, fold: int) -> Position | None:
    """A position in front of which a rebuild must start, if it is to show every summary that is ready."""
    ready = state.situation.compartments
    for block in state.view.blocks:
        for start, end in block.digests:
            index = bisect.bisect_left(ready, start, key=lambda compartment: compartment.end)
            if index < len(ready) and ready[index].end <= end:
                return position(block)
    return after_message(fold) if fold > state.view.history_through else None


def unsummarised(state: State, needs: Needs) -> list[Step]:
    """The next span for the historian, or nothing while there is too little to say."""
    timeline, situation = state.timeline, state.situation
    if not situation.historian:
        return []
    covered = max(state.view.molted, situation.compartments[-1].end if situation.compartments else 0)
    start = timeline.index_after(covered)
    span = [step for step in timeline.steps[start : start + tuning.MOST_SUMMARY_STEPS] if step.ordinal < needs.recent]
    return span if len(span) >= tuning.LEAST_SUMMARY_STEPS else []


def is_awaited(state: State, needs: Needs) -> bool:
    """Whether more steps wait for their summary than could leave now."""
    ready = state.timeline.between(state.view.history_through, needs.fold)
    return len(unsummarised(state, needs)) > len(ready)


def due(state: State, needs: Needs, options: Sequence[RebuildOption]) -> tuple[int, int] | None:
    """`options` are the rebuilds that were not made."""
    if not (span := unsummarised(state, needs)):
        return None
    is_near = any(option.repaid >= tuning.SUMMARY_LEAD for option in options)
    is_crowded = state.size >= size_limits(state.situation).act
    shown_as_digest = span[0].ordinal <= state.view.history_through
    if is_near or is_crowded or shown_as_digest or len(span) == tuning.MOST_SUMMARY_STEPS:
        return span[0].ordinal, span[-1].end
    return None
