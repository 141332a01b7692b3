"""The cost benchmark's scoring, with the test in the host's place."""

import json
import urllib.error
import urllib.request

import pytest

from tests.benchmarks.cost import model as scoring
from tests.benchmarks.cost import recording
from tests.benchmarks.cost.model import MARK, RecordedModel
from tests.benchmarks.cost.recording import Step, Turn

PROMPT = "Please rename the parser, and keep its tests green."
DONE = Step([{"type": "text", "text": "Done."}])


def step(*olds):
    return Step([{"type": "tool_use", "name": "edit", "input": {}}], [{"content": []}], [[old] for old in olds])


def ask(model, text, results=(), description=MARK):
    messages = [{"role": "user", "content": text}]
    for index, result in enumerate(results, 1):
        call = f"toolu_{index:08}"
        messages += [
            {"role": "assistant", "content": [{"type": "tool_use", "id": call, "name": "edit", "input": {}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call, "content": result}]},
        ]
    tools = [{"name": "read", "description": MARK}, {"name": "edit", "description": description}] if description else []
    body = json.dumps({"model": "main", "tools": tools, "messages": messages}).encode()
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{model.url}/v1/messages", body) as answer:
        return json.load(answer)


def test_a_host_that_forgets_and_waits_for_its_summary_is_charged_for_both(tmp_path, monkeypatch):
    monkeypatch.setattr(scoring, "STALL_SECONDS", 0.01)
    with RecordedModel(tmp_path, window=10_000) as model:
        model.begin(Turn("", [PROMPT, PROMPT.upper(), "short"], [step('say("a")\n'), step("gone"), DONE]))
        main = [ask(model, 'say("a")\n')]
        ask(model, "x" * 350, description=None)
        main += [ask(model, "summary"), ask(model, "summary")]
        model.begin(Turn("", [PROMPT.lower()], [DONE]))
        main.append(ask(model, PROMPT))
        model.finish()
    score = model.score
    assert (score.grounded, score.edits) == (1, 2)
    assert (score.prompts_kept, score.prompts) == (1, 2)
    assert score.blocked == 1
    assert score.billed == sum(answer["usage"]["input_tokens"] for answer in main) + 100 + 5 * 200
    assert len(score.overheads) == 2  # not the wait between turns


def test_the_agent_drops_the_largest_older_result_and_never_asks_twice(tmp_path):
    results = [f"§{tag}§ " + "x" * size for tag, size in enumerate([5, 70, 60, 5, 5, 5, 5, 5, 5, 90], 1)]
    with RecordedModel(tmp_path, window=10_000, drops=True) as model:
        model.begin(Turn("", [], [step()] * 31))
        calls = [ask(model, "go", results)["content"][0] for _ in range(34)]
    drops = {index: call["input"]["drop"] for index, call in enumerate(calls) if call["name"] == "ctx_reduce"}
    assert drops == {10: "2", 21: "10", 32: "3"}


def test_no_recorded_call_goes_to_a_real_tool(tmp_path):
    with RecordedModel(tmp_path, window=10_000) as model:
        model.begin(Turn("", [], [step()]))
        with pytest.raises(urllib.error.HTTPError) as refused:
            ask(model, "go", description="Edits a file.")
        refused.value.close()
    assert [refusal.kind for _, refusal in model.refused] == ["live_tool"]


def test_a_step_that_uses_a_name_which_left_is_listed_and_charged_a_lookup(tmp_path):
    uses = [Step(DONE.blocks, names={name}) for name in ("parseHeader", "parseFooter")]
    with RecordedModel(tmp_path, window=10_000) as model:
        model.begin(Turn("", [], uses))
        sizes = [ask(model, "def parseHeader")["usage"]["input_tokens"] for _ in uses]
    score = model.score
    assert (score.informed, score.naming) == (1, 2)
    assert score.misses == [{"step": 2, "names": ["parseFooter"], "edits": 0}]
    assert score.bill - score.billed == pytest.approx(0.1 * sizes[1] + 1.25 * 2000 + 5 * 100)


def claude_code_rows(shown, old, new):
    def row(kind, number, block):
        return {"type": kind, "message": {"id": number, "content": [block]}}

    edit = {"file_path": "a.py", "old_string": old, "new_string": new}
    return [
        row("user", 0, {"type": "text", "text": PROMPT}),
        row("assistant", 1, {"type": "tool_use", "id": "a", "name": "Read", "input": {"file_path": "a.py"}}),
        row("user", 0, {"type": "tool_result", "tool_use_id": "a", "content": f"     1→{shown}"}),
        row("assistant", 2, {"type": "tool_use", "id": "b", "name": "Edit", "input": edit}),
        row("user", 0, {"type": "tool_result", "tool_use_id": "b", "content": "Edited."}),
    ]


def codex_rows(shown, old, new):
    patch = f"*** Begin Patch\n*** Update File: a.py\n@@\n-{old}\n+{new}\n*** End Patch\n"
    items = [
        {"type": "message", "role": "user", "content": [{"text": PROMPT}]},
        {"type": "function_call", "call_id": "a", "name": "exec_command", "arguments": '{"cmd": "cat a.py"}'},
        {"type": "function_call_output", "call_id": "a", "output": f"Wall time: 1 s\nOutput:\n{shown}"},
        {"type": "custom_tool_call", "call_id": "b", "name": "apply_patch", "input": patch},
        {"type": "custom_tool_call_output", "call_id": "b", "output": "Edited."},
    ]
    return [{"type": "response_item", "payload": item} for item in items]


@pytest.mark.parametrize("rows", [claude_code_rows, codex_rows])
def test_another_hosts_session_is_replayed_with_both_guards(tmp_path, rows):
    path, line = tmp_path / "session.jsonl", "def parseHeader():"
    path.write_text("\n".join(map(json.dumps, rows(line, line, "def readHeader():"))))
    [turn] = recording.load(path)
    read, edit = turn.steps
    assert (turn.text, read.results[0]["content"][0]["text"]) == (PROMPT, line)
    assert (edit.edits, edit.names) == ([[line]], {"parseHeader"})
