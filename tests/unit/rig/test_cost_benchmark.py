"""The cost benchmark's scoring, with the test in the host's place."""

import json
import urllib.error
import urllib.request

import pytest

from tests.benchmarks.cost import model as scoring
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
