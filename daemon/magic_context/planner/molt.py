"""A fresh start from the agent's own handoff."""

from msgspec.structs import replace

from magic_context.planner.layout import START, visible
from magic_context.planner.limits import limits
from magic_context.planner.needs import Needs
from magic_context.planner.placeholders import is_hidden
from magic_context.planner.rebuild import Target, rebuild
from magic_context.planner.state import Molt, Situation, View
from magic_context.transcript.steps import Step, Timeline


def tail(steps: list[Step], keep_last: int) -> list[Step]:
    """The fewest last steps that hold that many messages."""
    count = 0
    while keep_last > 0 and count < len(steps):
        count += 1
        keep_last -= len(steps[-count].entries)
    return steps[len(steps) - count :]


def molt(timeline: Timeline, view: View, situation: Situation, wish: Molt) -> View:
    """The last reply is the molt call, whose arguments are the handoff. The user may have spoken since."""
    handoff = next((step for step in reversed(timeline.steps) if step.is_reply), timeline.steps[-1])
    before = [step for step in visible(timeline, view) if step.ordinal < handoff.ordinal]
    start = [*tail([step for step in before if step.ordinal > view.folded], wish.keep_last), handoff][0]
    fold = max(view.folded, timeline.end_before(start.ordinal))
    keep = sorted(ordinal for ordinal in wish.keep if timeline.step_at(ordinal))
    restored = {item.call.tag for ordinal in keep if (step := timeline.step_at(ordinal)) for item in step.items}
    shed = replace(
        view,
        kept=tuple(sorted({*view.kept, *(ordinal for ordinal in keep if ordinal <= view.folded)})),
        shown={tag: text for tag, text in view.shown.items() if tag not in restored or not is_hidden(text)},
        molts=view.molts + 1,
        molted=fold,
        handoff=wish.handoff,
        held=(*keep, handoff.ordinal),
    )
    needed = Needs(start.ordinal, fold, {*keep, *(step.ordinal for step in before if step.pinned)}, restored)
    return rebuild(timeline, shed, situation, Target(needed, limits(situation)), START)
