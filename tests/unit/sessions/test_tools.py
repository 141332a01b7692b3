import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from magic_context.errors import UserError
from magic_context.transcript.ranges import MOST_TAGS, parse_tags
from tests.unit.sessions.world import JOURNAL, filler, handoff


@pytest.fixture
async def host(world):
    """Messages 1 to 5 carry tags 1 to 3, and tag 2 is dropped."""
    host = await world.host()
    host.say("Rename the handler.")
    host.first = filler(300)
    host.first_id = await host.run(host.first)
    host.second_id = await host.run("short output")
    await host.step(("ctx_reduce", {"drop": "2"}))
    await host.ask()
    return host


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("3-5", [3, 4, 5]),
        ("1,2,9", [1, 2, 9]),
        (" §4§ - §6§ ", [4, 5, 6]),
        ("[1, 2]", [1, 2]),
        ("5–4 and 7", [4, 5, 7]),
    ],
)
def test_tag_lists(text, tags):
    assert parse_tags(text) == tags


@pytest.mark.parametrize("text", ["1-999999999999", "", "all", "1--3", "-3", "9" * 5000])
def test_bad_tag_lists_are_refused(text):
    with pytest.raises(UserError):
        parse_tags(text)


@settings(derandomize=True, deadline=None)
@given(st.text("0123456789-,§ []tag.to٣²\n", max_size=30))
def test_any_tag_list_is_read_or_refused(text):
    try:
        assert 0 < len(parse_tags(text)) <= MOST_TAGS
    except UserError as error:
        assert "tag" in str(error)


async def test_expand_accepts_every_spelling_of_a_tag(host):
    for tag in (2, "2", "§2§", "§2", "tag 2", " [dropped §2§] "):
        reply = await host.tool("ctx_expand", tag=tag)
        assert host.first in reply
        assert '{"command":"job' in reply


async def test_expand_explains_its_refusals(host):
    assert "message=138" in await host.tool("ctx_expand", tag=138)
    assert "Give one of" in await host.tool("ctx_expand", tag=2, message=2)
    assert "Give one of" in await host.tool("ctx_expand")
    assert "live tail" in await host.tool("ctx_expand", start=4, end=5)
    assert "no session 99" in await host.tool("ctx_expand", session=99, message=1)


async def test_a_range_with_something_hidden_is_listed(host):
    assert (await host.tool("ctx_expand", start="1", end="3", verbose=None)).startswith(
        "[1] U: Rename the handler.\n[2] A:"
    )
    assert re.search(
        r"call bash .* → output of \d+ tokens", await host.tool("ctx_expand", start=1, end=3, verbose="true")
    )


async def test_a_range_is_capped_and_says_where_to_go_on(host):
    for _ in range(60):
        host.add("assistant", content=[{"type": "text", "text": filler(400)}])
        host.say(filler(400))
    await host.ask()
    reply = await host.tool("ctx_expand", start=1, end=999_999_999_999)
    assert 45_000 < len(reply) < 62_000
    assert re.search(r"Go on with start=\d+", reply)


async def test_a_reverted_original_is_returned_and_named_as_such(host):
    del host.messages[1:]
    await host.work(1)
    await host.ask()
    reply = await host.tool("ctx_expand", tag=2)
    assert "reverted" in reply
    assert host.first in reply


async def test_another_session_is_opened_with_credentials_masked(world, host):
    key = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    await host.run(f"token={key}")
    await host.ask()
    other = await world.host()
    other.say("What was the token?")
    await other.ask()
    assert key in await host.tool("ctx_expand", message=9)
    assert re.search(r"token=(?!ghp_a1)", await other.tool("ctx_expand", session=1, message=9))


async def test_summaries_succeed_or_fail_one_by_one(host):
    items = [
        {"tool_call_id": host.second_id, "summary": "It was short."},
        {"tool_call_id": host.second_id, "summary": "Again."},
        {"tool_call_id": host.first_id, "summary": "Dropped."},
        {"tool_call_id": "nope", "summary": "x"},
        {"tool_call_id": "nope"},
        {"summary": "x"},
        7,
    ]
    receipt = json.loads(await host.tool("context", action="Summarize", input=json.dumps({"items": items})))
    assert receipt["status"] == "partial"
    assert [item.get("reason") for item in receipt["items"]] == [
        None,
        "already_summarized",
        "already_hidden",
        "not_found",
        "missing_summary",
        "missing_tool_call_id",
        "invalid_item",
    ]


async def test_rebuild_applies_nothing_if_a_source_cannot_be_read(world, host, tmp_path):
    guidance = tmp_path / "guidance.md"
    world.configure(prompt_surface={"guidance_file": str(guidance)})
    rebuild = (
        "context",
        {"action": "rebuild", "input": {"items": [{"tool_call_id": host.second_id, "summary": "Gist."}]}},
    )
    (receipt,) = await host.step(rebuild)
    assert "context_reconstruction_failed" in receipt
    assert (await host.ask()).extends(host.requests[-2])
    guidance.write_text("Answer in haiku.")
    await host.step(rebuild)
    request = await host.ask()
    assert "Answer in haiku." in request.text
    assert request.results[host.second_id].endswith("Gist.")
    assert "Stop rebuilding" in (await host.step(rebuild))[0]


@pytest.mark.parametrize(
    ("path", "text", "reason"),
    [
        ("../knowledge/session-journal/a/KNOWLEDGE.md", JOURNAL, "outside the project"),
        ("knowledge/session-journal/KNOWLEDGE.md", JOURNAL, "it is not knowledge/"),
        ("knowledge/session-journal/a/KNOWLEDGE.md", "", "front matter"),
        ("knowledge/session-journal/a/KNOWLEDGE.md", JOURNAL.replace("type: session-journal", ""), "lacks type"),
        ("knowledge/session-journal/a/KNOWLEDGE.md", JOURNAL.replace("uploads", "[a"), "not valid YAML"),
    ],
)
async def test_the_journal_gate_says_how_to_pass(host, project, path, text, reason):
    (project / path).parent.mkdir(parents=True)
    (project / path).write_text(text)
    (reply,) = await host.step(("context", {"action": "molt", "input": {"summary": "x", "session_journal_path": path}}))
    assert reason in reply
    assert "To pass, write" in reply
    assert (await host.ask()).extends(host.requests[-2])


async def test_a_molt_keeps_what_was_named_and_its_handoff_for_good(host, project):
    wish = handoff(project)
    assert "unknown calls: x" in await host.tool("context", action="molt", input=wish | {"keep_tool_calls": ["x"]})
    await host.step(("context", {"action": "molt", "input": wish | {"keep_tool_calls": [host.first_id]}}))
    text = (await host.ask()).text
    assert host.first in text
    assert "short output" not in text
    assert "Rename the handler." not in text
    await host.work(105, tokens=300)
    await host.command("ctx-flush")
    await host.ask()
    assert await host.compact("threshold")
    assert "Your handoff:\nNext: the docs." in (await host.ask()).text
    assert host.refusals == []


@pytest.mark.parametrize("summariser", ["dead", lambda call: call["prompt"], lambda _: "Three tests failed."])
async def test_a_summary_asked_for_in_the_call_never_shows_the_raw_result(host, summariser):
    host.summariser, raw = summariser, filler(500)
    await host.step(("bash", {"command": "test", "summarize": True, "reasoning": "Which failed?"}, raw))
    shown = json.loads((await host.ask()).last_result.partition(" ")[2])
    assert raw[:50] not in host.requests[-1].text
    assert shown.get("status") == "summary_unavailable" or shown["summary_effect"]["saved_chars"] == len(raw) - 19
    log = Path(shown["raw_locator"]["log"]).read_text().splitlines()
    assert [json.loads(line)["result"] for line in log if host.call_ids[0] in line] == [raw]


async def test_a_prompt_that_follows_a_molt_is_not_taken_for_its_handoff(host, project):
    await host.step(("context", {"action": "molt", "input": handoff(project)}))
    host.say("And the changelog.")
    text = (await host.ask()).text
    assert "Next: the docs." in text
    assert "And the changelog." in text


async def test_pressure_shortens_a_summary_and_never_shows_its_raw_result(world):
    host = await world.host(window=16_000, summariser=lambda _: filler(1900))
    host.say("Work.")
    others = [("bash", {"command": f"job {n}"}, filler(3000)) for n in range(8)]
    await host.step(("bash", {"command": "test", "summarize": True}, f"UNSEEN {filler(5000)}"), *others)
    assert "UNSEEN" not in (await host.ask()).text


@pytest.mark.parametrize("name", ["§2§", "2", 2])
async def test_a_result_to_summarise_may_be_named_by_its_tag(world, name):
    host = await world.host()
    host.say("Work.")
    call_id = await host.run(filler(500))
    items = [{"tool_call_id": name, "summary": "All green."}]
    await host.step(("context", {"action": "rebuild", "input": {"items": items}}))
    assert (await host.ask()).results[call_id].endswith("All green.")


@pytest.mark.parametrize("action", ["manual", "summarize"])
async def test_the_largest_results_are_given_on_request_however_empty_the_window(world, action):
    host = await world.host()
    host.say("Work.")
    small, large, summarised = [await host.run(filler(tokens)) for tokens in (400, 900, 700)]
    await host.ask()
    await host.tool("context", action="summarize", input={"items": [{"tool_call_id": summarised, "summary": "Fine."}]})
    listed = re.search(r'"top_results": (\[.*?\])', await host.tool("context", action=action))
    assert [each["id"] for each in json.loads(listed[1])] == [large, small]
