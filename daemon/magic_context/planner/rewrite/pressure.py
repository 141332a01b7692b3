"""The safety net under the economics: a request must fit, whatever that costs."""

import bisect
import contextlib
import dataclasses
from collections.abc import Callable

from msgspec.structs import replace

from magic_context.planner import stand_ins, tuning
from magic_context.planner.keep.limits import limits, size_limits
from magic_context.planner.keep.needs import Needs, Target, eager_target, first_recent
from magic_context.planner.layout import part_size
from magic_context.planner.positions import START, Position
from magic_context.planner.rewrite.history_blocks import NeedsFullRebuild
from magic_context.planner.rewrite.rebuild import rebuild
from magic_context.planner.stand_ins import Reason, StandIn
from magic_context.planner.state import State
from magic_context.planner.view import Block, View
from magic_context.transcript.steps import Step
from magic_context.transcript.text import escape, shorten
from magic_context.transcript.tokens import estimate, rough


def _clipped(state: State, steps: list[Step], cap: int) -> dict[int, StandIn]:
    """Stand-ins for the parts that have more than `cap` tokens."""
    view, found = state.view, {}
    image_room = cap * sum(bool(part.media) for step in steps for part, _ in step.hideable())
    for step in reversed(steps):
        items = {item.call.tag: item for item in step.items}
        for part, ordinal in reversed(step.hideable()):
            earlier, item, size = view.stand_ins.get(part.tag), items.get(part.tag), part_size(part, view)
            if size <= max(cap, tuning.WORTH_HIDING):
                continue
            if part.media and not earlier:  # an image cannot be shortened, so the newest few stay whole
                if (image_room := image_room - size) < 0:
                    found[part.tag] = stand_ins.hidden(part, item, ordinal, view.tagged, Reason.TOO_LARGE)
            else:
                text = earlier.text if earlier else part.text
                short = stand_ins.clipped(text, cap / size, part.tag, item, ordinal, view.tagged)
                instructions_fit = item and sum(map(rough, item.instructions)) <= cap
                found[part.tag] = stand_ins.with_instructions(short, item) if instructions_fit else short
    return {tag: replace(each, since=state.timeline.head) for tag, each in found.items()}


def _largest_that_fits(state: State, goal: int, attempt: Callable[[int], View]) -> State:
    caps = range(0, goal, max(1, goal // 500))
    too_large = bisect.bisect_right(caps, goal, key=lambda cap: state.showing(attempt(cap)).size)
    return state.showing(attempt(caps[max(0, too_large - 1)]))


def _clip(state: State, goal: int) -> State:
    """Shorten the largest texts to a common size, which is as large as it can be."""
    view = state.view
    return _largest_that_fits(
        state, goal, lambda cap: replace(view, stand_ins=view.stand_ins | _clipped(state, state.steps, cap))
    )


def _fold_everything(state: State, goal: int) -> State:
    """For calls whose arguments cannot fit. They leave with the briefing, and the unseen results are quoted."""
    head, situation = state.timeline.head, state.situation
    unseen = state.timeline.between(first_recent(state, 0) - 1, head)
    view = replace(state.view, handoff=state.view.handoff[: goal // 4])
    bare = dataclasses.replace(state, view=view, situation=replace(situation, briefing={}))
    folded = rebuild(bare, Target(Needs(head + 1, head), limits(situation, tuning.LAST_RESORT)), START)

    def quoting(cap: int) -> View:
        short = state.view.stand_ins | _clipped(state, unseen, cap)
        lines = [
            f"{item.call.tool} {shorten(item.path or item.subject, 100)} →\n"
            + (short[item.call.tag].text if item.call.tag in short else item.result.text)
            for step in unseen
            for item in step.items
            if item.result
        ]
        opening = f"Your last calls were too large to show again (ctx_expand message={head}). Their results:"
        text = "\n".join([opening, "<tool-output>", escape("\n".join(lines)), "</tool-output>"])
        block = Block(head + 1, unseen[0].ordinal, head, text, estimate(text), kind="files")
        return replace(folded, blocks=(*folded.blocks, block)) if lines else folded

    quoted = _largest_that_fits(state, goal, quoting) if unseen else state.showing(folded)
    chosen = quoted.view if quoted.size <= size_limits(situation).ceiling else folded
    return state.showing(replace(chosen, briefing_with_updates=situation.briefing))


def _smaller(state: State) -> View | None:
    size, limit = state.size, size_limits(state.situation)
    overflowed = state.situation.refused == "overflow"
    ceiling = min(limit.ceiling, int(size * tuning.AFTER_OVERFLOW)) if overflowed else limit.ceiling
    fixed = state.situation.fixed_tokens
    # What the agent may still use goes only near the end of the window, and then enough of it for the relief to last.
    goal = min(int(fixed + (limit.force - fixed) * tuning.TEXT_LEFT), ceiling)
    for squeeze in tuning.SQUEEZES if size >= limit.force or overflowed else tuning.SQUEEZES[:1]:
        smaller = state.showing(rebuild(state, eager_target(state, squeeze), START))
        if smaller.size <= goal:
            break
    roomy = max(1, int(ceiling * tuning.FORCE_SHARE))
    if smaller.size > ceiling:
        smaller = _clip(smaller, roomy)
    if smaller.size > ceiling:
        smaller = _clip(state.showing(rebuild(state, eager_target(state, tuning.LAST_RESORT), START)), roomy)
    # While there is room, a rebuild must free as much as it writes again.
    least_relief = max(tuning.LEAST_RELIEF * limit.act, smaller.size - fixed if size < limit.force else 0)
    if size <= ceiling and size - smaller.size <= least_relief:
        return None
    return _fold_everything(state, roomy).view if smaller.size > limit.ceiling else smaller.view


def relieve(state: State, boundary: Position) -> tuple[View, Position]:
    """A smaller view if the size calls for one and one is worth having, and where it starts to differ.

    A rebuild from `boundary` is tried first.
    """
    limit, overflowed = size_limits(state.situation), state.situation.refused == "overflow"
    if state.size < (limit.ceiling if state.view.paused else limit.act) and not overflowed:
        return state.view, START
    if boundary != START and not overflowed:
        with contextlib.suppress(NeedsFullRebuild):
            smaller = state.showing(rebuild(state, eager_target(state), boundary))
            if smaller.size <= limit.act * (1 - tuning.LEAST_RELIEF):
                return smaller.view, boundary
    return _smaller(state) or state.view, START
