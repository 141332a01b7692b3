"""OMP's todo list. A call gives only a change to it, and the result lists what remains."""

import re
from collections.abc import Sequence

from magic_context.transcript.message import Part

_REMAINING = re.compile(r"^  - (.*) \[(?:pending|in_progress)\] \(.*\)$", re.MULTILINE)


def open_todos(calls: Sequence[tuple[Part, Part]]) -> list[str] | None:
    return next((_REMAINING.findall(result.text) for call, result in reversed(calls) if call.tool == "todo"), None)
