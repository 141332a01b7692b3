"""The items of an agent's todo list that are not done."""

from collections.abc import Sequence

from magic_context.transcript.activity import arguments
from magic_context.transcript.tool_call import ToolCall

_OPEN = ("pending", "in_progress")


def still_open(calls: Sequence[ToolCall]) -> list[str]:
    """From the last call that gave the whole list: objects with a `status`, whose first other text is the item."""
    for item in reversed(calls):
        if item.kind == "todo" and item.result and not item.result.error:
            lists = (value for value in arguments(item.call).values() if isinstance(value, list))
            todos = [todo for each in lists for todo in each if isinstance(todo, dict) and todo.get("status") in _OPEN]
            return [str(todo.get("content") or todo.get("step") or "") for todo in todos]
    return []
