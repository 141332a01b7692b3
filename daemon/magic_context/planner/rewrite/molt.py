"""A fresh start from the agent's own handoff."""

from msgspec.structs import replace

from magic_context.planner.keep.limits import limits
from magic_context.planner.keep.needs import Needs, Target
from magic_context.planner.keep.standing import instructions
from magic_context.planner.positions import START
from magic_context.planner.rewrite.rebuild import rebuild
from magic_context.planner.situation import Molt
from magic_context.planner.stand_ins import Kind
from magic_context.planner.state import State
from magic_context.planner.view import View
from magic_context.transcript.steps import Step


def tail(steps: list[Step], keep_last: int) -> list[Step]:
    """The fewest last steps that hold that many messages."""
    count = 0
    while keep_last > 0 and count < len(steps):
        count += 1
        keep_last -= len(steps[-count].entries)
    return steps[len(steps) - count :]


def molt(state: State, intent: Molt) -> View:
    """The last reply is the molt call, whose arguments are the handoff. The user may have spoken since."""
    timeline, view = state.timeline, state.view
    handoff = next((step for step in reversed(timeline.steps) if step.is_reply), timeline.steps[-1])
    before = [step for step in state.steps if step.ordinal < handoff.ordinal]
    start = [*tail([step for step in before if step.ordinal > view.history_through], intent.keep_last), handoff][0]
    fold = max(view.history_through, timeline.end_before(start.ordinal))
    keep = sorted(ordinal for ordinal in intent.keep if timeline.step_at(ordinal))
    restored = {item.call.tag for ordinal in keep if (step := timeline.step_at(ordinal)) for item in step.items}
    shed = replace(
        view,
        older_steps=tuple(
            sorted({*view.older_steps, *(ordinal for ordinal in keep if ordinal <= view.history_through)})
        ),
        stand_ins={
            tag: each for tag, each in view.stand_ins.items() if tag not in restored or each.kind != Kind.HIDDEN
        },
        molts=view.molts + 1,
        molted=fold,
        handoff=intent.handoff,
        handoff_steps=(*keep, handoff.ordinal),
    )
    held = instructions(state, limits(state.situation).words)
    steps, parts = {*keep, *(step.ordinal for step, _ in held)}, restored | {said.part.tag for _, said in held}
    needed = Needs(start.ordinal, fold, steps, parts)
    return rebuild(state.showing(shed), Target(needed, limits(state.situation)), START)
