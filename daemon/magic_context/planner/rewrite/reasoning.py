"""What becomes of the model's reasoning at a rebuild. Some providers refuse reasoning that follows a change."""

import itertools
from collections.abc import Sequence

from magic_context.planner import tuning
from magic_context.planner.keep.limits import limits
from magic_context.planner.state import State
from magic_context.transcript.steps import Step
from magic_context.transcript.text import escape, untag


def open_turn(steps: Sequence[Step]) -> list[Step]:
    """The replies since the model last finished. A prompt sent along with results does not end a turn."""
    replies = (step for step in reversed(steps) if step.is_reply)
    return list(itertools.takewhile(lambda step: step.items, replies))[::-1]


def turn_opener(state: State) -> Step | None:
    """Older Claude models want the open turn to begin with its reasoning. A block within it would begin a new one."""
    turn = open_turn(state.steps) if state.situation.terms.reasoning == "keep_turn" else []
    prompts = [step.ordinal for step in state.steps if step.user_parts] if turn else []
    first = next((step for step in turn if step.ordinal > max(prompts, default=0)), None)
    return first if first and first.reasoning else None


def stripped(state: State, changed: Sequence[Step]) -> frozenset[int]:
    """The steps that go without their reasoning, now that something in front of the `changed` ones has changed."""
    policy, ordinals = state.situation.terms.reasoning, {step.ordinal for step in changed if step.reasoning}
    earlier = state.view.without_reasoning - ordinals
    if policy == "keep_turn":
        ordinals -= {step.ordinal for step in open_turn(state.steps)}
    return earlier if policy == "keep" else earlier | ordinals


def notes(state: State) -> str:
    """The open task's latest reasoning that is out of view. It is quoted, so the model cannot take it for its turn."""
    timeline, view = state.timeline, state.view
    in_view = {step.ordinal for step in state.steps} - view.without_reasoning
    quoted, found = "\n".join(notice.text for notice in view.notices), list[str]()
    room = min(tuning.NOTES_TOKENS, limits(state.situation).recent // 2) * tuning.BYTES_PER_TOKEN
    for step in reversed(timeline.between(view.molted, timeline.head)[-tuning.MOST_SUMMARY_STEPS :]):
        if room <= 0 or (step.is_reply and not step.items):
            break
        if step.ordinal not in in_view and (thought := escape(untag(step.thought)).strip()):
            # A conclusion stands at the end.
            note = thought if len(thought) <= room else f"…{thought[-room:]}"
            room -= len(thought)
            if note not in quoted:
                found.append(f"[{step.ordinal}] {note}")
    opening = "Your earlier reasoning had to leave the view. These are your latest notes on this task:"
    return "\n".join([opening, "<earlier-notes>", *reversed(found), "</earlier-notes>"]) if found else ""
