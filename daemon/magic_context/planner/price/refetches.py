"""Notices when the agent fetches again what we hid. That is charged to us, and makes us keep things longer."""

from typing import NamedTuple

from magic_context.planner.state import State
from magic_context.transcript.files import File, Visit
from magic_context.transcript.steps import Step
from magic_context.transcript.tool_call import ToolCall


class Refetched(NamedTuple):
    calls: int = 0
    tokens: int = 0
    only: bool = False  # the reply did nothing else, so without us there would have been no such request


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.split("\n")} - {""}


def _reads_again(state: State, file: File, visit: Visit) -> bool:
    """Whether most of what it shows was shown before, is unchanged, and was out of view."""
    if not visit.touch.spans:
        last = next(file.latest(before=visit.step), None)
        return last is not None and last.item.call.text == visit.item.call.text and not state.shows(last)
    known = _lines("\n".join(span.text for span in file.text(before=visit.step).spans))
    shown = _lines("\n".join(span.text for span in visit.touch.spans))
    return len((shown & known) - _lines("\n".join(state.texts_of(file, visit.step)))) > len(shown) / 2


def _fetches_again(state: State, step: Step, item: ToolCall) -> bool:
    if item.call.tool == "ctx_expand":
        return '"session"' not in item.call.text
    if item.shows_file:
        reads = state.timeline.files.visited_by(item)
        return any(visit.touch.kind == "read" and _reads_again(state, file, visit) for file, visit in reads)
    if item.kind not in ("search", "fetch") or not item.result:
        return False
    same = state.timeline.asked_before(step, item)
    return same is not None and not state.shows_result(same)


def refetched(state: State) -> Refetched:
    """Among the results of the last reply, which the model saw with this view."""
    step = next((step for step in reversed(state.steps) if step.is_reply), None)
    is_new = step is not None and state.situation.is_new and step.ordinal > state.meter.head
    if not (step and is_new and (state.view.blocks or state.view.stand_ins)):
        return Refetched()
    again = [item for item in step.items if _fetches_again(state, step, item)]
    tokens = sum(item.call.tokens + item.result.tokens for item in again if item.result)
    return Refetched(len(again), tokens, bool(again) and len(again) == len(step.items))
