"""The safety net under the economics: a request must fit, whatever that costs."""

import dataclasses

from msgspec.structs import replace

from magic_context.planner import stand_ins, tuning
from magic_context.planner.keep.limits import limits, size_limits
from magic_context.planner.keep.needs import Needs, Target, eager_target
from magic_context.planner.layout import part_size, stand_in_size
from magic_context.planner.positions import START
from magic_context.planner.rewrite.rebuild import rebuild
from magic_context.planner.state import State
from magic_context.planner.view import View


def _clip(state: State, excess: int) -> View:
    """Shorten the largest texts to a common size, which is as large as it can be."""
    view = state.view
    parts = [pair for step in state.steps for pair in step.hideable()]
    sizes = [part_size(part, view) for part, _ in parts]
    cap = max(sizes, default=0)
    while cap > tuning.LEAST_CLIP and sum(max(0, size - cap) for size in sizes) < excess:
        cap = max(tuning.LEAST_CLIP, int(cap * 0.9))
    shown = dict(view.stand_ins)
    for (part, ordinal), size in zip(parts, sizes, strict=True):
        if size <= cap or excess <= 0:
            continue
        if part.media and part.tag not in shown:  # an image cannot be shortened
            shown[part.tag] = stand_ins.hidden(part, ordinal, view.tagged)
        else:  # the ends of a text may be denser than its middle
            earlier = shown.get(part.tag)
            text = earlier.text if earlier else part.text
            clipped = stand_ins.clipped(text, cap * 0.75 / size, part.tag, ordinal, view.tagged)
            shown[part.tag] = replace(clipped, kind=earlier.kind) if earlier else clipped
        excess -= size - stand_in_size(shown[part.tag])
    return replace(view, stand_ins=shown)


def _fold_everything(state: State, ceiling: int) -> View:
    """For what cannot be shortened, such as a call's arguments. It leaves whole, and so does the briefing."""
    head, situation = state.timeline.head, state.situation
    view = replace(state.view, handoff=state.view.handoff[: ceiling // 4])
    bare = dataclasses.replace(state, view=view, situation=replace(situation, briefing={}))
    folded = rebuild(bare, Target(Needs(head + 1, head), limits(situation, 0)), START)
    return replace(folded, briefing_with_updates=situation.briefing)


def relieve(state: State) -> View | None:
    """A smaller view if the size calls for one, and there is one worth having."""
    size, fixed, limit = state.size, state.situation.fixed_tokens, size_limits(state.situation)
    overflowed = state.situation.refused == "overflow"
    if size < limit.act and not overflowed:
        return None
    ceiling = min(limit.ceiling, int(size * tuning.AFTER_OVERFLOW)) if overflowed else limit.ceiling
    goal = min(fixed + (limit.act - fixed) * tuning.RELIEF, ceiling)
    smaller = state
    for squeeze in tuning.SQUEEZES[: None if size >= limit.force or overflowed else tuning.GENTLE_SQUEEZES]:
        smaller = state.showing(rebuild(state, eager_target(state, squeeze), START))
        if smaller.size <= goal:
            break
    if smaller.size > ceiling:
        smaller = state.showing(_clip(smaller, smaller.size - int(max(goal, ceiling * 0.85))))
    if size <= ceiling and size - smaller.size <= tuning.LEAST_RELIEF * limit.act:
        return None
    return _fold_everything(state, limit.ceiling) if smaller.size > limit.ceiling else smaller.view
