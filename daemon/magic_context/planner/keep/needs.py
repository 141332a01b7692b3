"""What the agent still needs of the steps in view. All the rest is reclaimable."""

import bisect
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from magic_context.planner import tuning
from magic_context.planner.keep.limits import Limits, limits
from magic_context.planner.keep.working_set import Merge, candidates, use_size
from magic_context.planner.layout import step_size
from magic_context.planner.state import State
from magic_context.planner.view import View
from magic_context.transcript.steps import Step


@dataclass
class Needs:
    recent: int  # ordinal of the first step that stays as it is
    fold: int  # steps up to this ordinal may leave
    steps: set[int] = field(default_factory=set)  # older steps that stay whatever they hold
    results: set[int] = field(default_factory=set)  # tags of older results that stay, and keep their steps
    merges: list[Merge] = field(default_factory=list)

    def keeps(self, step: Step) -> bool:
        return step.ordinal in self.steps or any(item.call.tag in self.results for item in step.items)


class Target(NamedTuple):
    """What a rebuild aims at."""

    needs: Needs
    limits: Limits


def first_recent(steps: Sequence[Step], view: View, limits: Limits) -> int:
    """The ordinal of the first recent step. The last step is always one: the model has not seen its results yet."""
    if not steps:
        return view.history_through + 1
    index = len(steps) - 1
    room = limits.recent - step_size(steps[index], view)
    while index > 0 and steps[index - 1].ordinal > view.history_through:
        room -= step_size(steps[index - 1], view)
        if room < 0 and (index < len(steps) - 1 or not limits.recent):
            break
        index -= 1
    return steps[index].ordinal


def _standing(steps: Sequence[Step], view: View, limits: Limits, found: Needs) -> None:
    """What stays however old it is: the host's instructions, the latest prompt and todo list, and a molt's handoff."""
    held = view.handoff_steps if limits.working else view.handoff_steps[-1:]
    found.steps.update(step.ordinal for step in steps if step.pinned or step.ordinal in held)
    found.results.update(item.call.tag for step in steps if step.ordinal in held for item in step.items)
    found.steps.update([step.ordinal for step in steps if step.user_parts][-1:])
    todos = [i for step in steps for i in step.items if i.kind == "todo" and i.result and not i.result.error]
    found.results.update(item.call.tag for item in todos[-1:])


def _answers(steps: Sequence[Step], limits: Limits, found: Needs) -> None:
    """A long answer is often the plan that "go ahead" refers to.

    It stays with the prompt after it, or two of the model's messages could meet. So do all later prompts, which
    history would quote in front of it, as if they had come first.
    """
    room, later = limits.working // 3, list[Step]()
    prompts = [(before, step) for before, step in itertools.pairwise(steps) if step.user_parts and not step.is_reply]
    for answer, prompt in reversed(prompts[-tuning.ANSWERS :]):
        closes_turn = answer.is_reply and not answer.items and answer.depth + 1 == prompt.depth
        size = answer.fixed_tokens + prompt.tokens
        is_fresh = steps[-1].reply_count - answer.reply_count < tuning.LONGEST_HOLD
        if sum(step.tokens for step in later[1:]) > limits.words // 2:  # the latest stays anyway
            break
        later.append(prompt)
        if closes_turn and is_fresh and answer.fixed_tokens >= tuning.LONG_ANSWER and size <= room:
            found.steps |= {answer.ordinal, *(step.ordinal for step in later)}
            room -= size


def needs(state: State, limits: Limits, recent: int, fold: int) -> Needs:
    timeline, steps, view = state.timeline, state.steps, state.view
    found = Needs(recent, fold)
    if not steps:
        return found
    _standing(steps, view, limits, found)
    _answers(steps, limits, found)
    room, spare = limits.working, limits.spare
    for candidate in candidates(timeline, steps, view, limits, recent, fold):
        sizes = [use_size(use, view) for use in candidate.uses]
        size = sum(sizes) - (candidate.merge.gain if candidate.merge else 0)
        # An agent that reads twenty files to make one decision needs all twenty until it has made it, and one large
        # file that it is changing must not be lost for lack of room.
        in_use = candidate.idle <= limits.patience * max(1, tuning.IN_USE_STEPS * candidate.reuse_chance)
        if in_use and room < size <= room + spare:
            spare, room = spare - (size - room), size
        merge = candidate.merge
        if size > room and candidate.excerpt:
            merge, size = candidate.excerpt, sum(sizes) - candidate.excerpt.gain
        if merge and size <= room:
            found.merges.append(merge)
            count = len(sizes)
        else:  # the newest, with no skipping: a read without the edits that followed it would mislead
            fitting = [total for total in itertools.accumulate(sizes) if total <= room]
            count, size = len(fitting), max(fitting, default=0)
        room -= size
        found.results.update(use.item.call.tag for use in candidate.uses[:count])
    return found


def _fold_point(state: State, recent: int) -> int:
    """The last ordinal that history can stand for."""
    ready = state.situation.compartments
    index = bisect.bisect_left(ready, recent, key=lambda compartment: compartment.end)
    fold = max(state.view.history_through, ready[index - 1].end if index else 0)
    waiting = state.timeline.between(fold, recent - 1)
    # A historian that is far behind is treated like one that is not there.
    if len(waiting) >= (tuning.MOST_SUMMARY_STEPS if state.situation.historian else tuning.DIGEST_AFTER_STEPS):
        return waiting[-1].end
    return fold


def usual_target(state: State) -> Target:
    """Fold the steps that have their summary."""
    allowed, view = limits(state.situation), state.view
    if not state.situation.automatic:
        return Target(Needs(0, view.history_through, set(view.older_steps)), allowed)
    recent = first_recent(state.steps, view, allowed)
    return Target(needs(state, allowed, recent, _fold_point(state, recent)), allowed)


def eager_target(state: State, squeeze: float = 1.0) -> Target:
    """Fold all but the recent steps, with digests where no summary is ready."""
    allowed = limits(state.situation, squeeze)
    recent = first_recent(state.steps, state.view, allowed)
    return Target(needs(state, allowed, recent, state.timeline.end_before(recent)), allowed)
