"""Text that we add to the end of a message before it is first sent. That loses no cache."""

from typing import Any

from msgspec.structs import replace

from magic_context.planner.rewrite import briefing, bring_back, reasoning
from magic_context.planner.rewrite.reminder import reminder
from magic_context.planner.state import State
from magic_context.planner.view import Notice, View
from magic_context.transcript.message import Message


def _can_carry_notice(message: Message) -> bool:
    kinds = ("result",) if message.role == "assistant" else ("result", "text")
    return message.role != "summary" and any(part.kind in kinds for part in message.parts)


def _with_notice(view: View, ordinal: int, text: str, **more: Any) -> View:
    notice = Notice(ordinal, f"<system-reminder>\n{text}\n</system-reminder>", **more)
    return replace(view, notices=(*view.notices, notice))


def add(state: State, rebuilt: bool) -> tuple[State, int]:
    """The state with the notices that are due, and the reply count at the last reminder."""
    view, situation, last = state.view, state.situation, state.timeline.entries[-1]
    told, current, reminded = view.briefing_with_updates, situation.briefing, state.meter.reminded
    if not _can_carry_notice(last.message) or last.ordinal <= view.history_through:
        return state, reminded
    if told != current and (text := briefing.update(told, current)):
        view = _with_notice(view, last.ordinal, text, replaced=briefing.replaced(told, current))
        view = replace(view, briefing_with_updates=current)
    elif state.timeline.steps[-1].items and (text := reminder(state)):
        view, reminded = _with_notice(view, last.ordinal, text), state.timeline.steps[-1].reply_count
    if rebuilt and (text := reasoning.notes(state)):
        view = _with_notice(view, last.ordinal, text)
    if view.pinned_tags and (text := bring_back.pinned_results(state)):
        view = _with_notice(view, last.ordinal, text)
    text, files = bring_back.wanted(state if view is state.view else state.showing(view))
    if text:
        view = _with_notice(view, last.ordinal, text, files=files)
    if situation.is_new and situation.asides:
        view = _with_notice(view, last.ordinal, "\n".join(situation.asides))
    return state if view is state.view else state.showing(view), reminded
