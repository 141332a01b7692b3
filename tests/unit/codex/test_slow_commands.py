"""A command that outlasts its call has no verdict until a later call sees it end."""

import json

import pytest

from magic_context.history.record import record
from magic_context.sessions.tree import Tree
from magic_context.transcript.message import Message, Part
from magic_context_adapters.ck_mc import CK_MC
from magic_context_adapters.codex import CODEX

RUNNING = "Chunk ID: 1\nWall time: 10 seconds\nProcess running with session ID 7\nOutput:\n..."
SCRIPT = {"input": 'text(await tools.exec_command({cmd: "pytest"}))'}
DONE = "Script completed\nWall time 1 seconds\nOutput:\n"
TASK = "<task_id>b7</task_id>\n\n<task_type>local_bash</task_type>\n\n<status>{}</status>\n\n"
STORIES = {
    "a process": [
        ("exec_command", {"cmd": "pytest"}, RUNNING),
        ("write_stdin", {"session_id": 7}, RUNNING),
        ("write_stdin", {"session_id": 7}, "Chunk ID: 2\nWall time: 1 seconds\nProcess exited with code 1\nOutput:\nF"),
    ],
    "a script": [
        ("exec", SCRIPT, "Script running with cell ID 3\nWall time 10 seconds\nOutput:\n"),
        ("wait", {"cell_id": "3"}, DONE + "2 failed, 1 passed in 40s"),
    ],
    "a process within a script": [
        ("exec", SCRIPT, DONE + '{"session_id":7,"output":".."}'),
        ("exec", {"input": "text((await tools.write_stdin({session_id: 7})).output)"}, DONE + "2 failed in 40s"),
    ],
    "a background task": [
        ("Bash", {"command": "pytest"}, "Command running in background with ID: b7. Output is being written to: x"),
        ("TaskOutput", {"task_id": "b7"}, TASK.format("running")),
        ("TaskOutput", {"task_id": "b7"}, TASK.format("failed") + "<exit_code>1</exit_code>"),
    ],
}


@pytest.mark.parametrize("story", STORIES)
def test_the_verdict_is_that_of_the_last_output(story):
    host = CK_MC if story == "a background task" else CODEX
    tree, verdicts = Tree(host.tools), []
    for number, (tool, arguments, text) in enumerate(STORIES[story]):
        call, result = Part("call", json.dumps(arguments), str(number), tool), Part("result", text, str(number), tool)
        tree.extend([Message("assistant", (call,)), Message("tool", (result,))])
        verdicts.append([(run.check.text, run.verdict.passed) for run in record(tree.timeline.steps).runs])
    assert verdicts == [*[[]] * (len(verdicts) - 1), [("pytest", False)]]
