"""Each host keeps its todo list in its own way."""

import json

import pytest

from magic_context import adapter
from magic_context.sessions.left_off import todos
from magic_context.transcript.message import Entry, Message, Part
from magic_context.transcript.steps import Timeline

WHOLE = [{"content": "Parse", "status": "completed"}, {"content": "Document", "status": "in_progress"}]
CASES = {
    "opencode": [
        ("todowrite", {"todos": [{"content": "Old", "status": "pending"}]}, ""),
        ("todowrite", {"todos": WHOLE}, ""),
    ],
    "codex": [("update_plan", {"plan": [{"step": "Document", "status": "pending"}]}, "Plan updated")],
    "omp": [
        ("todo", {"op": "done"}, "Remaining items (1):\n  - Document [in_progress] (Tasks)\n  Tasks:\n    - [X] Parse")
    ],
    "ck-mc": [
        ("TaskCreate", {"subject": "Parse"}, "Task #1 created successfully: Parse"),
        ("TaskCreate", {"subject": "Write"}, "Task #2 created successfully: Write"),
        ("TaskUpdate", {"taskId": "1", "status": "completed"}, "Updated task #1 status"),
        ("TaskUpdate", {"taskId": "2", "subject": "Document"}, "Updated task #2 subject"),
    ],
}


@pytest.mark.parametrize("host", CASES)
def test_only_what_is_still_open_is_listed(host):
    timeline = Timeline(adapter.load(host).tools)
    for number, (tool, given, result) in enumerate(CASES[host], 1):
        parts = (Part("call", json.dumps(given), str(number), tool), Part("result", result, str(number), tool))
        timeline.append(Entry(number, "", Message("assistant", parts)))
    calls = [item for step in timeline.steps for item in step.items]
    assert todos.still_open(calls, adapter.load(host)) == ["Document"]
