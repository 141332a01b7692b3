"""What each text in Codex's history means."""

import pytest

from magic_context.transcript.message import Part
from magic_context.transcript.routes import classify
from magic_context_adapters.codex import CODEX
from tests.unit.codex.support import call, developer, output, user

CODEC = CODEX.codecs["responses"]
PLAN, DEFAULT = "<collaboration_mode># Plan Mode", "<collaboration_mode># Collaboration Mode: Default"
ENVIRONMENT = "<environment_context>\n<cwd>/app</cwd>"


def said(*items):
    return classify(CODEX.routes, CODEC.decode(CODEC.group(items)[-1]).parts[-1])


def from_agent(kind):
    return {"type": "agent_message", "content": [{"type": "input_text", "text": f"Message Type: {kind}\nPayload:\nHi"}]}


@pytest.mark.parametrize(
    ("item", "meaning"),
    [
        (user("<div> is not closed."), "user"),
        (user(ENVIRONMENT, kinds=["user.text"]), "user"),
        (user(ENVIRONMENT), "instruction"),
        (user("<skill>\n<name>deploy</name>"), "instruction"),
        (user("Another language model started to solve this problem and…"), "instruction"),
        (user("<user_shell_command>\n<command>ls"), "report"),
        (user("Something new.", kinds=["later.kind"]), "report"),
        (developer("Words that we have never seen."), "instruction"),
        (developer("<turn_aborted>\nInterrupted."), "report"),
        (developer("<current_time_reminder>Noon"), "boilerplate"),
        (from_agent("NEW_TASK"), "instruction"),
        (from_agent("FINAL_ANSWER"), "report"),
    ],
)
def test_each_text_has_one_meaning(item, meaning):
    assert [each.meaning for each in said(item)] == [meaning]


def test_a_text_replaces_only_the_one_on_its_topic():
    skills = [user(f"<skill>\n<name>{name}</name>") for name in "ab"]
    topics = [said(item)[0].topic for item in (developer(PLAN), developer(DEFAULT), *skills, user(ENVIRONMENT))]
    assert topics[0] == topics[1]
    assert len(set(topics)) == 4


def test_a_hook_instructs_at_a_prompt_and_only_reports_at_a_call():
    note = developer("Mind the linter.", kinds=["hooks.additional_context"])
    assert said(user("Go."), note)[0].meaning == "instruction"
    assert said(call("a"), output("a", "ok"), note)[0].meaning == "report"


def test_an_answer_to_a_question_is_the_users_only_from_that_tool():
    answer = Part("result", '{"answers":{"q":{"answers":["B"]}}}')
    assert classify(CODEX.routes, answer, Part("call", "{}", tool="request_user_input"))[0].meaning == "user"
    assert not classify(CODEX.routes, answer, Part("call", "{}", tool="exec_command"))


@pytest.mark.parametrize(
    ("result", "failed"),
    [
        ("Script failed\nWall time 0.1 seconds\nOutput:\n", True),
        ("Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 2\nOutput:\n", True),
        ("apply_patch verification failed: Failed to find expected lines", True),
        ("Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 0\nOutput:\nExit code: 1", False),
        ("Exit code: 0\nWall time: 0 seconds\nOutput:\nSuccess.", False),
    ],
)
def test_a_failure_is_known_by_codexs_heading(result, failed):
    assert CODEC.result([output("a", result)]).error == failed
