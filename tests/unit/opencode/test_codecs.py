import copy

import pytest

from magic_context.transcript.edits import Prefix, Remove, Replace, Suffix, apply
from magic_context.transcript.message import Media
from magic_context_adapters.opencode import OPENCODE
from tests.unit.opencode.samples import IMAGE, PICTURE, REQUEST2, assistant1, result2, tool1, user1

V1, V2 = OPENCODE.codecs["v1"], OPENCODE.codecs["v2"]
REASONING = {"type": "reasoning", "text": "", "metadata": {"anthropic": {"signature": "sig"}}}
RESULTS = {
    "text": (V1, assistant1(tool1("c", output="out"))),
    "empty": (V1, assistant1(tool1("c", output=""))),
    "image": (V1, assistant1(tool1("c", output="out", attachments=[IMAGE]))),
    "error": (V1, assistant1(tool1("c", "error", error="bad"))),
    "stopped": (V1, assistant1(tool1("c", "error", error="x", metadata={"interrupted": True, "output": "half"}))),
    "unfinished": (V1, assistant1(tool1("c", "running"))),
    "pruned": (V1, assistant1(tool1("c", output="out", time={"compacted": 5}))),
    "text2": (V2, REQUEST2[2]),
    "image2": (V2, REQUEST2[3]),
    "only image2": (V2, result2("c", "content", PICTURE[1:])),
    "error2": (V2, REQUEST2[4]),
    "json2": (V2, result2("c", "json", {"a": [1]})),
}


def edited(codec, raw, *edits):
    untouched = copy.deepcopy(raw)
    [patched] = apply([raw], list(codec.patch(raw, edits)))
    assert raw == untouched
    return patched


def kinds(codec, raw):
    return [part.kind for part in codec.decode(raw).parts]


@pytest.mark.parametrize(("codec", "raw"), RESULTS.values(), ids=RESULTS)
def test_every_kind_of_result_takes_a_tag_and_a_reminder_and_can_be_dropped(codec, raw):
    *call, result = codec.decode(raw).parts
    at = len(call)

    *same, shown = codec.decode(edited(codec, raw, Prefix(0, at, "§1§ "), Suffix(0, at, " tidy up"))).parts
    assert shown.text.replace("\n", "") == f"§1§ {result.text} tidy up"
    assert (same, shown.media, shown.error) == (call, result.media, result.error)

    *same, dropped = codec.decode(edited(codec, raw, Replace(0, at, "[dropped]"), Suffix(0, at, "!"))).parts
    assert (same, dropped.text, dropped.media, dropped.error) == (call, "[dropped]!", (), result.error)


def test_a_result_that_the_host_pruned_is_shown_as_the_planner_sees_it():
    state = edited(V1, RESULTS["pruned"][1], Prefix(0, 1, "§1§ "))["parts"][1]["state"]
    assert "compacted" not in state["time"]


def test_version_1_lists_results_after_all_calls_and_edits_the_right_parts():
    raw = assistant1(REASONING, tool1("a", output="A"), tool1("b", output="B"))
    assert kinds(V1, raw) == ["reasoning", "call", "call", "result", "result"]
    assert V1.decode(raw).parts[1].text == '{"filePath":"é.txt"}'
    parts = V1.decode(edited(V1, raw, Remove(0, 0), Prefix(0, 3, "1 "), Replace(0, 4, "gone"))).parts
    assert [part.text for part in parts[2:]] == ["1 A", "gone"]


def test_version_1_tags_only_what_the_user_typed_and_the_model_sees():
    raw = user1(
        {"type": "text", "text": "status", "ignored": True},
        {"type": "text", "text": "file body", "synthetic": True},
        {"type": "file", "mime": "text/plain", "url": "file:///a.txt"},
        "look",
        IMAGE,
    )
    assert kinds(V1, raw) == ["context", "text", "media"]
    assert V1.decode(raw).parts[2].media == (Media("image/png", "iVBORw0K"),)
    parts = edited(V1, raw, Prefix(0, 1, "§1§ "), Replace(0, 2, "[image]"))["parts"]
    assert [part.get("text") for part in parts] == ["status", "file body", None, "§1§ look", "[image]"]


def test_a_prompt_is_the_same_with_and_without_plan_modes_reminder():
    reminder = {"type": "text", "text": "<system-reminder>\n# Plan Mode - System Reminder", "synthetic": True}
    assert V1.decode(user1("plan it", reminder)) == V1.decode(user1("plan it"))


@pytest.mark.parametrize(
    ("codec", "raw"),
    [
        (V1, user1({"type": "text", "text": "status", "ignored": True})),
        (V1, assistant1()),
        (V2, {"role": "system", "content": [{"type": "effort", "effort": "high"}]}),
        (V2, {"role": "assistant", "content": [{"type": "text", "text": "MAXIMUM STEPS REACHED"}]}),
    ],
)
def test_what_is_not_part_of_the_conversation_is_not_recorded(codec, raw):
    assert codec.decode(raw) is None


@pytest.mark.parametrize(
    ("part", "error"), [({"type": "text", "text": "half"}, "APIError"), (REASONING, "MessageAbortedError")]
)
def test_a_failed_reply_that_the_host_never_sends_is_set_aside(part, error):
    message = V1.decode(assistant1(part, error={"name": error}))
    assert message.aside and [each.text for each in message.parts] == [part["text"], error]


def test_a_reply_that_the_user_stopped_is_kept():
    assert kinds(V1, assistant1({"type": "text", "text": "half"}, error={"name": "MessageAbortedError"})) == ["text"]


def test_the_hosts_own_summaries_are_recognised():
    summary = V1.decode(assistant1({"type": "text", "text": "So far"}, summary=True))
    assert (summary.role, summary.parts[0].kind) == ("summary", "context")  # a tag there would be the assistant's
    assert V2.decode({"role": "assistant", "content": [{"type": "compaction"}]}).role == "summary"
    assert kinds(V1, user1({"type": "compaction"})) == ["context"]  # without it, the summary would open the request
    assert V1.decode({**user1("hi"), "info": {"role": "user", "summary": {"diffs": []}}}).role == "user"
    assert V2.decode(V2.user_message("<conversation-checkpoint>\nSo far", 0, {})).role == "summary"


def test_version_2_tells_the_users_words_from_attachments_and_notices():
    media = {"type": "media", "media": {"source": {"type": "base64", "data": "AAAA", "mediaType": "image/png"}}}
    content = [
        {"type": "text", "text": "look"},
        {"type": "text", "text": "\n\nAttached file: a.txt\n\nhello", "metadata": {"attachment": {}}},
        {"type": "text", "text": "Attached file: /p.png"},
        media,
    ]
    raw = {"id": "msg_1", "role": "user", "content": content, "metadata": {}}
    assert kinds(V2, raw) == ["text", "context", "context", "media"]
    assert edited(V2, raw, Prefix(0, 0, "§1§ "))["content"][3] is media  # the host refuses a copy
    assert kinds(V2, {"id": "msg_2", "role": "user", "content": content[:1]}) == ["context"]


def test_a_tool_that_the_provider_ran_is_left_alone():
    searched = [
        {"type": "tool-call", "id": "srv", "name": "web_search", "input": {}, "providerExecuted": True},
        result2("srv", "json", [{"encrypted": "…"}])["content"][0] | {"providerExecuted": True},
        {"type": "text", "text": "Found it."},
    ]
    assert kinds(V2, {"id": "msg_1", "role": "assistant", "content": searched}) == ["text"]
