"""What the agent still needs of the steps in view. All the rest is reclaimable."""

import bisect
from dataclasses import dataclass, field
from typing import NamedTuple

from magic_context.planner import tuning
from magic_context.planner.keep.limits import Limits, limits
from magic_context.planner.keep.standing import standing
from magic_context.planner.keep.working_set import KeptFile, working_set
from magic_context.planner.layout import is_open, part_size, step_size
from magic_context.planner.stand_ins import Reason
from magic_context.planner.state import State
from magic_context.transcript.files import File
from magic_context.transcript.message import Part
from magic_context.transcript.steps import Step


@dataclass(frozen=True)
class Needs:
    recent: int  # ordinal of the first step that stays as it is
    fold: int  # steps up to this ordinal may leave
    steps: set[int] = field(default_factory=set)  # older steps that stay whatever they hold
    parts: set[int] = field(default_factory=set)  # tags of older parts that stay, and keep their steps
    files: dict[File, KeptFile] = field(default_factory=dict)
    reasons: dict[int, Reason] = field(default_factory=dict)  # by tag; a result with none has been superseded

    def keeps(self, step: Step) -> bool:
        return step.ordinal in self.steps or any(part.tag in self.parts for part, _ in step.hideable())

    def hides(self, state: State, step: Step, part: Part) -> bool:
        """Whether a part of a step that stays gives way to a placeholder. The user's words never do."""
        if step.ordinal >= self.recent or part.tag in self.parts or part.kind not in ("result", "context"):
            return False
        if not is_open(part.tag, state.view) or any(said.part is part for said in step.user_said):
            return False
        is_file_text = any(item.result is part and item.shows_file for item in step.items)
        return is_file_text or part_size(part, state.view) > tuning.WORTH_HIDING


class Target(NamedTuple):
    """What a rebuild aims at."""

    needs: Needs
    limits: Limits


def first_recent(state: State, room: int) -> int:
    """The ordinal of the first recent step. The last reply and all after it count: the model has not seen their end."""
    steps = [step for step in state.steps if step.ordinal > state.view.history_through]
    if not steps:
        return state.view.history_through + 1
    index = max((at for at, step in enumerate(steps) if step.is_reply), default=0)
    # What the model answered last stays for one more request, however large it is.
    least = index - 1 if room else index
    room -= sum(step_size(step, state.view) for step in steps[index:])
    while index > 0 and ((room := room - step_size(steps[index - 1], state.view)) >= 0 or index > least):
        index -= 1
    return steps[index].ordinal


def _needs(state: State, allowed: Limits, recent: int, fold: int) -> Needs:
    if not state.steps:
        return Needs(recent, fold)
    (steps, parts), working = standing(state, allowed), working_set(state, allowed, recent)
    return Needs(recent, fold, steps, parts | working.results, working.files, working.reasons)


def _fold_point(state: State, recent: int) -> int:
    """The last ordinal that history can stand for."""
    ready = state.situation.compartments
    index = bisect.bisect_left(ready, recent, key=lambda compartment: compartment.end)
    fold = max(state.view.history_through, ready[index - 1].end if index else 0)
    waiting = state.timeline.between(fold, recent - 1)
    # A historian that is far behind is treated like one that is not there.
    if len(waiting) >= (2 * tuning.MOST_SUMMARY_STEPS if state.situation.historian else tuning.DIGEST_AFTER_STEPS):
        return waiting[-1].end
    return fold


def usual_target(state: State) -> Target:
    """Fold the steps that have their summary."""
    allowed, view = limits(state.situation), state.view
    if not state.situation.automatic or view.paused:
        return Target(Needs(0, view.history_through, set(view.older_steps)), allowed)
    recent = first_recent(state, allowed.recent)
    return Target(_needs(state, allowed, recent, _fold_point(state, recent)), allowed)


def eager_target(state: State, squeeze: tuning.Squeeze = tuning.SQUEEZES[0]) -> Target:
    """Fold all but the recent steps, with digests where no summary is ready."""
    allowed = limits(state.situation, squeeze)
    recent = first_recent(state, allowed.recent)
    return Target(_needs(state, allowed, recent, state.timeline.end_before(recent)), allowed)
