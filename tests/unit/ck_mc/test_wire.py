import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from magic_context.transcript.activity import file_text
from magic_context.transcript.edits import Patch, Prefix, Remove, Replace, Suffix, apply
from magic_context_adapters.ck_mc import CK_MC
from magic_context_adapters.ck_mc.anthropic.codec import MessagesCodec
from magic_context_adapters.ck_mc.anthropic.reply import Reply
from magic_context_adapters.ck_mc.anthropic.request import Request, side_call_headers
from magic_context_adapters.gateway import events as sse
from tests.rig import anthropic as provider
from tests.unit.ck_mc.support import (
    INSTRUCTIONS,
    KEY,
    MARK,
    OURS,
    assistant,
    body,
    events,
    queued,
    reminder,
    result,
    step,
    system,
    text,
    thinking,
    use,
    user,
)

CODEC = MessagesCodec()
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
CLEAR = "<command-name>/clear</command-name>\n <command-message>clear</command-message>\n <command-args></command-args>"
HOUR = MARK | {"ttl": "1h"}
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=80)


def edited(raw, *edits):
    before = copy.deepcopy(raw)
    [after] = apply([raw], list(CODEC.patch(raw, edits)))
    assert raw == before
    return after["content"]


def request(messages, **fields):
    return Request(json.dumps(body(messages, **fields)).encode())


@pytest.mark.parametrize(
    ("raw", "role", "kinds"),
    [
        ({"role": "user", "content": "hi"}, "user", ["text"]),
        (user(INSTRUCTIONS, "hi", IMAGE), "user", ["context", "text", "media"]),
        (user("# Environment\nis what I ask about"), "user", ["text"]),
        (user(result("a", "# Environment"), "<system-reminder>x</system-reminder>"), "tool", ["result", "context"]),
        (user("This session is being continued from a previous conversation."), "summary", ["text"]),
        (system("# Environment\nLinux"), "system", ["context"]),
        (system(), "system", []),
        (user(reminder(queued("See this.")), IMAGE), "user", ["text", "media"]),
        (user(CLEAR, "[Request interrupted by user]", "hi"), "user", ["context", "context", "text"]),
        (user(result("a", f"{reminder(queued('Printed by a tool.'))}\nand more")), "tool", ["result"]),
        (assistant(thinking(), "ok", {"type": "new"}, use("a")), "assistant", ["reasoning", "text", "context", "call"]),
    ],
)
def test_decoding(raw, role, kinds):
    message = CODEC.decode(raw)
    assert (message.role, [part.kind for part in message.parts]) == (role, kinds)


def test_only_our_own_tools_lose_their_prefix():
    calls = CODEC.decode(assistant(use("a", f"{OURS}ctx_reduce"), use("b", "mcp__other__ctx_reduce"))).parts
    assert [call.tool for call in calls] == ["ctx_reduce", "mcp__other__ctx_reduce"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("out", "<out>"),
        ("", "<>"),
        ([], "<>"),
        ([text("a"), text("b")], [text("<a"), text("b>")]),
        ([IMAGE], [text("<"), IMAGE, text(">")]),
        ([{"type": "tool_reference", "tool_name": "X"}], [{"type": "tool_reference", "tool_name": "X"}]),
    ],
)
def test_text_goes_around_any_result(content, expected):
    [block] = edited(user(result("a", content, is_error=True)), Prefix(0, 0, "<"), Suffix(0, 0, ">"))
    assert block == result("a", expected, is_error=True)


def test_replacing_and_removing():
    raw = user(result("a", [text("x"), IMAGE]), IMAGE, "words")
    edits = Replace(0, 0, "gone"), Suffix(0, 0, "!"), Replace(0, 1, "picture"), Prefix(0, 2, "§1§ ")
    assert edited(raw, *edits) == [result("a", "gone!"), text("picture"), text("§1§ words")]
    assert edited(assistant(thinking(), use("a")), Remove(0, 0)) == [use("a")]
    assert edited({"role": "user", "content": "hi"}, Prefix(0, 0, "§1§ ")) == [text("§1§ hi")]


def test_a_message_is_the_same_wherever_the_hosts_mark_is():
    marked = request([user(text("hi", cache_control=MARK)), *step("a", [text("out", cache_control=MARK)])])
    assert marked.messages == request([{"role": "user", "content": "hi"}, *step("a", [text("out")])]).messages


def test_an_earlier_request_saves_parsing_and_changes_nothing():
    start = [user("hi"), assistant(text("stays marked", cache_control=MARK))]
    earlier = request([*start, user(text("one", cache_control=MARK))])
    earlier.render([Patch("prefix", (0, "content", 0, "text"), "§1§ ")], [{"text": "§1§ hi"}])
    later = body([*start, user("one"), assistant("ok"), user(text("two", cache_control=MARK))])
    parsed = Request(json.dumps(later).encode(), [request([user("other")]), earlier])
    assert parsed.messages[1] is earlier.messages[1]
    assert json.loads(parsed.render([], [])) == later


def test_the_fixed_prompt_leaves_out_what_changes_by_itself():
    plain = request([user("hi")])
    noisy = body([user("hi")])
    noisy["system"].insert(0, text("x-anthropic-billing-header: cc_version=2.1.358.c28;"))
    noisy["tools"].append({"name": "WebFetch", "defer_loading": True})
    assert Request(json.dumps(noisy).encode()).fixed() == plain.fixed()


def test_a_resumed_conversation_gets_todays_tools():
    added = {"type": "tool_addition", "tool": {"type": "tool_reference", "name": f"{OURS}new"}, "cache_control": MARK}
    frozen = [{"name": f"{OURS}new", "defer_loading": True}, {"name": f"{OURS}gone"}, {"name": "Bash"}]
    parsed = request([user("hi"), system("A tool came.", added)], tools=frozen)
    parsed.offer(
        [{"name": n, "description": "Now.", "parameters": {}, "guidance": f"Use {n}."} for n in ("new", "denied")]
    )
    sent = json.loads(parsed.render([], []))
    assert sent["tools"] == [{"name": "Bash"}, {"name": f"{OURS}new", "description": "Now.", "input_schema": {}}]
    assert sent["system"][-1] == text("Use new.")
    assert sent["messages"][-1] == system(text("A tool came.", cache_control=MARK))


def test_a_deferred_tool_has_one_place_wherever_the_host_lists_it():
    def sent(*tools):
        parsed = request([user("hi")], tools=tools)
        parsed.offer([{"name": "new", "description": "", "parameters": {}, "guidance": ""}])
        return parsed.render([], [])

    ours, write, deferred = {"name": f"{OURS}new"}, {"name": "Write"}, {"name": "Later", "defer_loading": True}
    assert sent(ours, deferred, write) == sent(write, deferred, ours)


def test_a_read_gives_the_files_text_without_numbers_or_reminders():
    shown = f"     9→def f():\n10\t\treturn 1\n11\t\n12\t7\tcells\n\n{reminder('Mind the file.')}"
    assert file_text(shown, CK_MC.tools["Read"]) == "def f():\n\treturn 1\n\n7\tcells"


def test_unknown_fields_and_half_an_emoji_survive():
    original = body([user(text("cut \ud83d", citations=[]))], safeguards={"on": 1.5})
    assert json.loads(Request(json.dumps(original).encode()).render([], [])) == original


def test_our_marks_displace_only_the_hosts_spare_one_and_share_its_lifetime():
    messages = [user("head"), *step("a", "1"), *step("b", "2"), assistant("ok"), user(text("go", cache_control=HOUR))]
    parsed = request(messages, system=[text("a", cache_control=HOUR), text("b", cache_control=HOUR)])
    assert (parsed.spare_marks, parsed.model["cache_ttl"]) == (2, 3600)
    sent = json.loads(parsed.render([], [{"text": "absent"}, {"text": "head"}, {"call": "b"}, {"call": "a"}]))
    assert [block.get("cache_control") for block in sent["system"]] == [None, HOUR]
    marks = [message["content"][-1].get("cache_control") for message in sent["messages"]]
    assert marks == [HOUR, None, None, None, HOUR, None, HOUR]


def test_no_mark_is_added_when_the_host_does_not_cache():
    assert b"cache_control" not in request([user("head")], system="plain").render([], [{"text": "head"}])


@seeded
@given(st.sets(st.sampled_from([0, 1, 2, 4, 5, 6, 7, 8, 10])), st.sets(st.sampled_from([0, 1, 2, 5, 8, 11])))
def test_any_cuts_and_inserts_leave_a_valid_request(cuts, inserts):
    messages = [user("one"), system("env"), *step("a", "1"), system(), assistant("ok"), user("two"), system("late")]
    messages += [*step("b", "2"), system(text("last", cache_control=MARK))]
    patches = [Patch("cut", (index,), 2 if index in (2, 8) else 1) for index in cuts]
    patches += [Patch("insert", (index,), user(f"ours {index}")) for index in {0, 11, *inserts}]
    sent = json.loads(request(messages).render(patches, [{"text": "ours 0"}, {"call": "a"}, {"call": "b"}]))
    provider.validate(provider.parse(sent, {}), system_messages=True)
    said = json.dumps(sent["messages"])
    assert all(word in said for index, word in ((1, "env"), (7, "late"), (10, "last")) if index not in cuts)
    assert "cache_control" in json.dumps(sent["messages"][-2:])


def test_side_calls_get_the_api_key_and_never_a_login():
    own = [("X-Api-Key", KEY), ("anthropic-version", "1"), ("x-team", "7")]
    assert side_call_headers([*own, ("X-Claude-Code-Session-Id", "s"), ("anthropic-beta", "b")]) == own
    assert not side_call_headers([("Authorization", "Bearer anything")])
    assert not side_call_headers([("x-api-key", "sk-ant-oat01-login")])
    assert not side_call_headers([*own, ("anthropic-beta", "claude-code-20250219,oauth-2025-04-20")])


@seeded
@given(st.sampled_from([b"\n", b"\r\n", b"\r"]), st.lists(st.integers(1, 90), min_size=1), st.text(min_size=1))
def test_a_stream_reads_the_same_however_it_is_chunked(newline, sizes, words):
    stream = b"".join([b": comment\n\n", *events(words, use("a"))]).replace(b"\n", newline)
    splitter, reply, out = sse.Splitter(), Reply(), b""
    rest = stream
    while rest:
        sizes.append(size := sizes.pop(0))
        chunk, rest = rest[:size], rest[size:]
        for event in splitter.feed(chunk):
            reply.read(sse.data(event))
            out += event
    assert out + splitter.rest == stream
    assert (reply.text, reply.calls, reply.finished) == (words, {"a": "Bash"}, True)
    assert reply.usage == {"input": 70, "cache_read": 500, "output": 9}


KEYS = st.sampled_from(
    ["type", "index", "delta", "text", "usage", "message", "content", "content_block", "error", "id"]
)
KINDS = st.sampled_from(["message_start", "content_block_start", "content_block_delta", "message", "error"])
VALUES = st.recursive(
    st.sampled_from([None, 0, "text_delta", "tool_use", "text", []]),
    lambda inner: st.dictionaries(KEYS, inner),
    max_leaves=5,
)


@seeded
@given(
    st.lists(
        st.binary(max_size=20)
        | st.builds(
            lambda kind, fields: b"data: %s\n\n" % json.dumps(fields | {"type": kind}).encode(),
            KINDS,
            st.dictionaries(KEYS, VALUES),
        ),
        max_size=5,
    )
)
def test_nonsense_passes_through_whole(chunks):
    splitter, reply = sse.Splitter(), Reply()
    found = [event for chunk in chunks for event in splitter.feed(chunk)]
    for event in found:
        reply.read(sse.data(event))
    assert b"".join(found) + splitter.rest == b"".join(chunks)
    assert isinstance(reply.text + reply.error, str)
