"""The items of an agent's todo list that are not done."""

from collections.abc import Sequence

from magic_context.adapter import Adapter
from magic_context.transcript.activity import arguments
from magic_context.transcript.tool_call import ToolCall

_OPEN = ("pending", "in_progress")


def still_open(calls: Sequence[ToolCall], host: Adapter) -> list[str]:
    """Unless the adapter knows better, the last todo call gives the whole list, as objects with a `status`."""
    answered = [(item, item.result) for item in calls if item.result and not item.result.error]
    found = host.open_todos([(item.call, result) for item, result in answered]) if host.open_todos else None
    if found is not None:
        return found
    last = next((arguments(item.call) for item, _ in reversed(answered) if item.kind == "todo"), {})
    todos = [todo for value in last.values() if isinstance(value, list) for todo in value if isinstance(todo, dict)]
    return [str(todo.get("content") or todo.get("step") or "") for todo in todos if todo.get("status") in _OPEN]
