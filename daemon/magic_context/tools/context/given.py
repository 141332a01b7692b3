"""What the agent gives the context tool."""

from typing import Annotated, Any

import msgspec

from magic_context.transcript.steps import Step, Timeline
from magic_context.transcript.tool_call import ToolCall

KEEP_LAST = 20


class Input(msgspec.Struct, forbid_unknown_fields=True):
    items: list[Any] = []
    summary: str = ""
    session_journal_path: str = ""
    keep_tool_calls: list[str] = []
    keep_last: Annotated[int, msgspec.Meta(ge=0)] = KEEP_LAST


def calls_by_name(timeline: Timeline) -> dict[str, tuple[Step, ToolCall]]:
    """By id, and by tag too: many providers never show the model an id. Of two with one id, the newer counts."""
    calls = list(timeline.items())[::-1]
    by_tag = {form.format(item.call.tag): (step, item) for step, item in calls for form in ("{}", "§{}", "§{}§")}
    return by_tag | {item.call.call_id: (step, item) for step, item in calls}
