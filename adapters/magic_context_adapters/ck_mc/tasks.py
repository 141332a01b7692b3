"""Claude Code's todo list, which is built a task at a time."""

import re
from collections.abc import Sequence

from magic_context.transcript.activity import arguments
from magic_context.transcript.message import Part


def open_tasks(calls: Sequence[tuple[Part, Part]]) -> list[str] | None:
    """None if the session has made none, as when it uses TodoWrite instead."""
    subjects: dict[str, str] = {}
    ended: dict[str, bool] = {}
    for call, result in calls:
        given = arguments(call) if call.tool in ("TaskCreate", "TaskUpdate") else {}
        if call.tool == "TaskCreate" and (made := re.match(r"Task #(\d+)", result.text)):
            subjects[made[1]], ended[made[1]] = str(given.get("subject", "")), False
        elif call.tool == "TaskUpdate" and (task := str(given.get("taskId"))) in subjects:
            subjects[task] = str(given.get("subject") or subjects[task])
            ended[task] = given["status"] in ("completed", "deleted") if "status" in given else ended[task]
    return [subject for task, subject in subjects.items() if not ended[task]] if subjects else None
