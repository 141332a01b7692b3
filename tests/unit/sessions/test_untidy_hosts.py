"""Histories that change in ways that a tidy host's would not."""

import re

import pytest

from magic_context.store.tables.sessions import SessionRow
from tests.unit.sessions.world import filler


@pytest.fixture
async def host(world):
    host = await world.host(regime=None)
    host.say("Work.")
    return host


async def drop_last(host):
    await host.step(("ctx_reduce", {"drop": re.match(r"§(\d+)", (await host.ask()).last_result)[1]}))


async def test_dropping_recent_results_changes_nothing_in_front_of_them(world):
    host = await world.host()
    host.say("Work.")
    for number in range(45):
        await host.step(("bash", {"command": f"job {number}"}, filler(300)), text=filler(150))
        if number % 3 == 2:
            await drop_last(host)
    assert host.side_calls
    assert host.refusals == []


async def test_a_reminder_that_another_extension_adds_to_each_request(host):
    prepare = host.prepare

    async def with_reminder():
        host.add("custom", content="3 todos are open")
        request = await prepare()
        host.messages.pop()
        return request

    host.prepare = with_reminder
    await host.run(first := filler(300))
    await drop_last(host)
    await host.work(25)
    assert first not in host.requests[5].text
    assert set(host.rebuilds) == {"ctx_reduce", "rent reached the price"}


async def test_a_drop_holds_when_the_prompt_after_it_is_taken_back(host):
    await host.run(first := filler(300))
    await drop_last(host)
    host.say("A tpyo.")
    await host.ask()
    host.messages.pop()
    host.say("A typo.")
    assert first not in (await host.ask()).text


async def test_a_call_repeated_with_the_same_id_after_an_undo_has_its_own_result(host):
    for result in (f"3 failed\n{filler(90_000)}", "all passed"):
        del host.messages[1:]
        await host.ask()
        host.add("assistant", content=[{"type": "toolCall", "id": "call_0", "name": "bash", "arguments": {}}])
        host.add("toolResult", toolCallId="call_0", toolName="bash", content=[{"type": "text", "text": result}])
        request = await host.ask()
    assert request.last_result == "§2§ all passed"
    assert (await host.tool("ctx_expand", tag=2)).endswith("all passed")
    assert "3 failed" in await host.tool("ctx_expand", message=3)


async def test_the_same_words_with_another_image_are_another_message(host):
    for data in ("T0xE", "TkVX"):
        host.messages = []
        host.add("user", content=[{"type": "text", "text": "Fix"}, {"type": "image", "data": data, "mimeType": "x"}])
        await host.ask()
    reply = await host.call("tool.call", name="ctx_expand", arguments={"message": 2})
    assert [media["data"] for media in reply["media"]] == ["TkVX"]


async def test_what_had_left_does_not_return_after_a_compaction_by_the_host(host):
    await host.work(2, tokens=100)
    await host.run(hidden := filler(500))
    await drop_last(host)
    await host.work(5)
    await host.command("ctx-flush")
    await host.ask()
    host.messages = [{"role": "compactionSummary", "summary": "By the host."}, *host.messages[3:]]
    assert hidden not in (await host.ask()).text


async def test_a_summary_that_copies_our_anchor_is_not_ours(host):
    await host.work(10)
    host.say("Go on.")
    await host.command("ctx-flush")
    await host.ask()
    ours = (await host.compact("overflow"))["summary"]
    host.say("Last.")
    host.messages = [{"role": "compactionSummary", "summary": f"We chose Postgres.\n{ours}"}, host.messages[-1]]
    assert "We chose Postgres." in (await host.ask()).text


@pytest.mark.parametrize(
    ("prompt", "title"),
    [
        ("<its-name>/review</its-name>\n<its-args>the parser</its-args>", "/review the parser"),
        ("<nav-bar>Up</nav-bar> is blank", "<nav-bar>Up</nav-bar> is blank"),
    ],
)
async def test_a_title_leaves_out_the_hosts_markup(world, prompt, title):
    host = await world.host()
    host.say(prompt)
    await host.ask()
    assert await world.daemon.store.read(lambda: SessionRow.get().title) == title
