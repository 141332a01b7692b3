"""Shapes that the official client's plain use does not reach."""

import json

import pytest

from magic_context.transcript.edits import Prefix, Remove, Replace, Suffix, apply
from magic_context_adapters.gateway.openai import chat, common, responses
from magic_context_adapters.gateway.openai.chat_codec import ChatCodec
from magic_context_adapters.gateway.openai.responses_codec import ResponsesCodec
from tests.unit.codex.support import assistant, call, developer, output, reasoning, step, tools, user

KEY = [("Authorization", "Bearer sk-fake")]
IMAGE = {"type": "input_image", "image_url": "data:image/png;base64,AAAA"}
CODEC = ResponsesCodec()


def edited(codec, raw, *edits):
    return apply([raw], list(codec.patch(raw, edits)))[0]


def request(items, headers=KEY, model="gpt-6-sol"):
    return responses.Request(json.dumps({"model": model, "input": items}).encode(), headers)


def test_items_are_grouped_so_that_nothing_comes_between_a_call_and_its_output():
    reply = [reasoning("a"), assistant("Reading."), call("a"), call("b")]
    outputs = [output("a", "1"), developer("Approved."), output("b", "2"), output("a", "more"), developer("A note.")]
    groups = CODEC.group(
        [user("Go."), developer("A hint."), *reply, *outputs, assistant("Done."), tools("x"), user("On.")]
    )
    assert [(group["role"], len(group["items"])) for group in groups] == [
        *[("user", 2), ("assistant", 4), ("tool", 5)],
        *[("assistant", 1), ("user", 1), ("user", 1)],
    ]
    assert [(part.kind, part.text) for part in CODEC.decode(groups[2]).parts] == [
        *[("result", "1\nmore"), ("context", "Approved.")],
        *[("result", "2"), ("context", "A note.")],
    ]
    assert [CODEC.decode(group).pinned for group in groups[3:]] == [False, True, False]


def test_the_outputs_of_one_call_are_edited_as_one():
    raw = {"role": "tool", "items": [output("a", "") | {"output": [IMAGE]}, output("b", "other"), output("a", "last")]}
    around = edited(CODEC, raw, Prefix(0, 0, "<"), Suffix(0, 0, ">"))["items"]
    assert [item["output"] for item in around] == [[{"type": "input_text", "text": "<"}, IMAGE], "other", "last>"]
    assert edited(CODEC, raw, Replace(0, 0, "gone"))["items"] == [output("a", "gone"), output("b", "other")]


def test_without_its_reasoning_a_reply_loses_its_ids_and_nothing_else():
    said = assistant("Hm.") | {"phase": "commentary", "new": 1}
    raw = {"role": "assistant", "items": [reasoning("a"), said | {"id": "msg"}, call("a")]}
    assert edited(CODEC, raw, Remove(0, 0))["items"] == [said, {k: v for k, v in call("a").items() if k != "id"}]


def test_encrypted_and_encoded_content_is_never_taken_for_text():
    shot = {
        "type": "computer_call_output",
        "call_id": "c",
        "output": {"image_url": "data:image/png;base64," + "A" * 9999},
    }
    sealed = reasoning("a") | {"encrypted_content": "B" * 8000}
    thought, picture = (CODEC.decode(group).parts[0] for group in CODEC.group([sealed, shot]))
    assert (thought.text, thought.tokens) == ("", 1337)
    assert len(picture.text) < 200


@pytest.mark.parametrize(
    ("headers", "model", "marked"),
    [(KEY, "gpt-6-sol", 3), (KEY, "gpt-5.5", 0), ([*KEY, ("ChatGPT-Account-Id", "a")], "gpt-6-sol", 0)],
)
def test_cache_marks_go_only_where_they_are_known_to_be_taken(headers, model, marked):
    given = request([developer("Be good."), user("Go."), *step("a", "1"), *step("b", "2")], headers, model)
    assert given.render([], [{"call": "a"}, {"text": "Go."}, {"call": "b"}]).count(common.MARK.encode()) == marked


def test_a_host_that_places_its_own_marks_gets_none_of_ours():
    prompt = user("Go.")
    assert request([user(f'"{common.MARK}": is a field.')]).spare_marks
    prompt["content"][0][common.MARK] = {"mode": "explicit"}
    assert not request([prompt]).spare_marks


@pytest.mark.parametrize(
    "headers",
    [
        [],
        [("Authorization", "Bearer eyJhbGciOi.e30.x")],
        [*KEY, ("chatgpt-account-id", "a")],
        [("Authorization", "Bearer tid=1")],
    ],
)
def test_only_an_api_key_pays_for_side_calls(headers):
    own = [("api-key", "azure"), ("X-Team", "a")]
    assert common.side_call_headers([*own, ("x-codex-turn-state", "s"), ("Accept", "text/event-stream")]) == own
    assert not common.side_call_headers(headers)


def test_chat_messages_keep_their_shape_under_edits():
    picture = {"type": "image_url", "image_url": {"url": IMAGE["image_url"]}}
    prompt = {"role": "user", "content": [picture, {"type": "text", "text": "See."}]}
    assert [part.kind for part in ChatCodec().decode(prompt).parts] == ["media", "text"]
    shown = edited(ChatCodec(), prompt, Replace(0, 0, "gone"), Prefix(0, 1, "§2§ "))
    assert shown["content"] == [{"type": "text", "text": "gone"}, {"type": "text", "text": "§2§ See."}]
    said = {"role": "assistant", "content": "Hi"}
    assert edited(ChatCodec(), said | {"reasoning": "Hm", "reasoning_details": [{}]}, Remove(0, 0)) == said


def test_a_chat_stream_is_read_from_its_pieces():
    def piece(finish=None, **delta):
        return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    usage = {"prompt_tokens": 100, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 60}}
    reply = chat.Reply()
    for event in (
        piece(content="He"),
        piece(content="llo", tool_calls=[{"index": 0, "id": "c1", "function": {"name": "run"}}]),
        piece("tool_calls", tool_calls=[{"index": 0, "function": {"arguments": "{}"}}]),
        {"choices": [], "usage": usage},
    ):
        assert not reply.finished
        reply.read(json.dumps(event).encode())
    assert (reply.finished, reply.text, reply.calls) == (True, "Hello", {"c1": "run"})
    assert reply.usage == {"input": 40, "cache_read": 60, "cache_write": 0, "output": 5}
