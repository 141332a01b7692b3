"""What the agent still needs of the steps in view. All the rest is reclaimable."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from magic_context.planner.claims import Merge, claims, use_size
from magic_context.planner.layout import step_size
from magic_context.planner.limits import Limits
from magic_context.planner.state import View
from magic_context.transcript.steps import Step, Timeline

IN_USE_STEPS = 8  # times patience and odds: for how long something counts as in use
LONGEST_HOLD = 100  # steps for which prose stays where history could stand for it
LONG_ANSWER, ANSWERS = 300, 3  # tokens that a summary would not do justice to; and of how many prompts in view


@dataclass
class Needs:
    recent: int  # ordinal of the first step that stays as it is
    fold: int  # steps up to this ordinal may leave
    steps: set[int] = field(default_factory=set)  # older steps that stay whatever they hold
    results: set[int] = field(default_factory=set)  # tags of older results that stay, and keep their steps
    merges: list[Merge] = field(default_factory=list)

    def keeps(self, step: Step) -> bool:
        return step.ordinal in self.steps or any(item.call.tag in self.results for item in step.items)


def first_recent(steps: Sequence[Step], view: View, limits: Limits) -> int:
    """The ordinal of the first recent step. The last step is always one: the model has not seen its results yet."""
    if not steps:
        return view.folded + 1
    index = len(steps) - 1
    room = limits.recent - step_size(steps[index], view)
    while index > 0 and steps[index - 1].ordinal > view.folded:
        room -= step_size(steps[index - 1], view)
        if room < 0 and (index < len(steps) - 1 or not limits.recent):
            break
        index -= 1
    return steps[index].ordinal


def _standing(steps: Sequence[Step], view: View, limits: Limits, found: Needs) -> None:
    """What stays however old it is: the host's instructions, the latest prompt and todo list, and a molt's handoff."""
    held = view.held if limits.working else view.held[-1:]
    found.steps.update(step.ordinal for step in steps if step.pinned or step.ordinal in held)
    found.results.update(item.call.tag for step in steps if step.ordinal in held for item in step.items)
    found.steps.update([step.ordinal for step in steps if step.words][-1:])
    todos = [i for step in steps for i in step.items if i.kind == "todo" and i.result and not i.result.error]
    found.results.update(item.call.tag for item in todos[-1:])


def _answers(steps: Sequence[Step], limits: Limits, found: Needs) -> None:
    """A long answer is often the plan that "go ahead" refers to.

    It stays with the prompt after it, or two of the model's messages could meet. So do all later prompts, which
    history would quote in front of it, as if they had come first.
    """
    room, later = limits.working // 3, list[Step]()
    prompts = [(before, step) for before, step in itertools.pairwise(steps) if step.words and not step.is_reply]
    for answer, prompt in reversed(prompts[-ANSWERS:]):
        closes_turn = answer.is_reply and not answer.items and answer.depth + 1 == prompt.depth
        size = answer.solid + prompt.tokens
        is_fresh = steps[-1].clock - answer.clock < LONGEST_HOLD
        if sum(step.tokens for step in later[1:]) > limits.words // 2:  # the latest stays anyway
            break
        later.append(prompt)
        if closes_turn and is_fresh and answer.solid >= LONG_ANSWER and size <= room:
            found.steps |= {answer.ordinal, *(step.ordinal for step in later)}
            room -= size


def needs(timeline: Timeline, steps: Sequence[Step], view: View, limits: Limits, recent: int, fold: int) -> Needs:
    found = Needs(recent, fold)
    if not steps:
        return found
    _standing(steps, view, limits, found)
    _answers(steps, limits, found)
    room, spare = limits.working, limits.spare
    for claim in claims(timeline, steps, view, limits, recent, fold):
        sizes = [use_size(use, view) for use in claim.uses]
        size = sum(sizes) - (claim.merge.gain if claim.merge else 0)
        # An agent that reads twenty files to make one decision needs all twenty until it has made it, and one large
        # file that it is changing must not be lost for lack of room.
        in_use = claim.idle <= limits.patience * max(1, IN_USE_STEPS * claim.odds)
        if in_use and room < size <= room + spare:
            spare, room = spare - (size - room), size
        merge = claim.merge
        if size > room and claim.excerpt:
            merge, size = claim.excerpt, sum(sizes) - claim.excerpt.gain
        if merge and size <= room:
            found.merges.append(merge)
            count = len(sizes)
        else:  # the newest, with no skipping: a read without the edits that followed it would mislead
            fitting = [total for total in itertools.accumulate(sizes) if total <= room]
            count, size = len(fitting), max(fitting, default=0)
        room -= size
        found.results.update(use.item.call.tag for use in claim.uses[:count])
    return found
