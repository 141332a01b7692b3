"""The other tests prove nothing unless the scripted provider refuses what real ones refuse."""

import json
import urllib.error
import urllib.request

import pytest

from tests.rig.request import Refusal
from tests.rig.script import ScriptedModel, call

CHAT = "/v1/chat/completions"
TOOLS = [{"name": "bash", "input_schema": {"type": "object"}}]
USE = {"type": "tool_use", "id": "a", "name": "bash", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "a", "content": "ok"}
TEXT = {"type": "text", "text": "hi"}
CHAT_CALL = {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "bash", "arguments": "{}"}}]}
CHAT_RESULT = {"role": "tool", "tool_call_id": "a", "content": "ok"}


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def post(model, messages, path="/v1/messages"):
    """The reply, or the kind of refusal."""
    body = {"model": "main", "messages": messages, "tools": TOOLS if path != CHAT else []}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(model.url + path, json.dumps(body).encode()) as response:
            return json.load(response)
    except urllib.error.HTTPError as error:
        error.close()
        return model.refused.pop()[1].kind if model.refused else error.code


def test_broken_requests_are_refused():
    anthropic = {
        "first_not_user": [assistant(TEXT), user(TEXT)],
        "trailing_assistant": [user(TEXT), assistant(TEXT)],
        "empty_message": [user()],
        "empty_text": [user({"type": "text", "text": " "})],
        "missing_result": [user(TEXT), assistant(USE), user(TEXT)],
        "orphan_result": [user(RESULT)],
        "misplaced": [user(TEXT), assistant(USE), user(TEXT, RESULT)],
        "duplicate_id": [user(TEXT), assistant(USE), user(RESULT), assistant(USE), user(RESULT)],
        "bad_role": [user(TEXT), {"role": "system", "content": "hi"}],
        "cache_marks": [user(*[TEXT | {"cache_control": {"type": "ephemeral"}}] * 5)],
        "overflow": [user(*[TEXT] * 101)],
    }
    chat = {
        "missing_result": [user(TEXT), CHAT_CALL, user(TEXT), CHAT_RESULT],
        "orphan_result": [user(TEXT), CHAT_RESULT],
        "empty_message": [user(TEXT), {"role": "assistant", "content": None}, user(TEXT)],
        "bad_role": [user(TEXT), {"role": "system", "content": "hi"}],
    }
    with ScriptedModel(window=100, reasoning=None) as model:
        assert [post(model, messages) for messages in anthropic.values()] == list(anthropic)
        assert [post(model, messages, CHAT) for messages in chat.values()] == list(chat)
        assert post(model, [user(TEXT), CHAT_CALL, CHAT_RESULT], CHAT)["choices"]
        model.system_messages = True
        model.play(Refusal("busy", "Overloaded", 529), "Hello.")
        assert post(model, anthropic["bad_role"]) == 529
        assert post(model, anthropic["bad_role"])["content"] == [{"type": "text", "text": "Hello."}]


@pytest.mark.parametrize(
    ("regime", "accepted"),
    [
        ("bound", {"untouched", "all stripped", "oldest stripped", "edited and stripped"}),
        ("open_turn", {"untouched", "edited", "oldest stripped", "middle stripped"}),
        ("keep_all", {"untouched", "edited"}),
    ],
)
def test_each_regime_has_its_own_rule_for_reasoning(regime, accepted):
    with ScriptedModel(reasoning=regime) as model:
        history = [user(TEXT)]
        for _ in range(3):
            model.play(step := call("bash"))
            history += [assistant(*post(model, history)["content"]), user(RESULT | {"tool_use_id": step["id"]})]

        def changed(stripped=(), edit=False):
            messages = [assistant(*m["content"][1:]) if at in stripped else m for at, m in enumerate(history)]
            return [user(TEXT, TEXT), *messages[1:]] if edit else messages

        variants = {
            "untouched": changed(),
            "edited": changed(edit=True),
            "all stripped": changed((1, 3, 5)),
            "oldest stripped": changed((1,)),
            "middle stripped": changed((3,)),
            "edited and stripped": changed((1, 3, 5), edit=True),
        }
        assert {name for name, messages in variants.items() if post(model, messages) != "reasoning"} == accepted
