import asyncio
import sqlite3

import pytest

from magic_context import paths
from magic_context.errors import UserError
from tests.unit.sessions.world import filler


async def test_a_cut_at_every_index_leaves_whole_pairs(world):
    host = await world.host(regime=None)
    host.say("Work.")
    for width in (3, 1, 2, 0):
        await host.step(*[("bash", {"command": f"job {width} {n}"}, filler(5000)) for n in range(width)], text="On it.")
    host.say("More.")
    await host.work(2, tokens=5000)
    whole = list(host.messages)
    for end, following in enumerate([*whole[1:], {"role": "assistant"}], 1):
        if following["role"] == "assistant":
            host.messages, host.session = whole[:end], f"cut-{end}"
            await host.ask()
            await host.command("ctx-flush")
            assert set((await host.ask()).results) <= {message.get("toolCallId") for message in whole}
    assert "flush" in host.rebuilds
    assert host.refusals == []


async def test_a_notice_that_is_due_never_follows_an_empty_reply(world):
    host = await world.host()
    host.say("Work.")
    await host.work(1)
    await host.tool("ctx_memory", action="write", category="NAMING", content="Modules are named in the singular.")
    host.add("assistant", content=[], stopReason="aborted")
    await host.prepare()
    assert "named in the singular" in host.view[-2]["content"][0]["text"]
    assert host.view[-1] == host.messages[-1]


async def test_only_the_update_that_a_rebuild_removes_is_told_again(world):
    host = await world.host(regime="keep_all")
    host.prices = {"input": 1, "cache_read": 0.1, "cache_write": 1, "output": 2}
    host.say("Work.")
    await host.work(1)
    for rule in ("Modules are named in the singular.", "Tests are named as sentences."):
        await host.tool("ctx_memory", action="write", category="NAMING", content=rule)
        await host.work(2, tokens=200)
    await host.tool("ctx_memory", action="archive", ids=[1])
    await host.step(("ctx_reduce", {"drop": "5"}))
    text = (await host.ask()).text
    assert host.rebuilds == ["ctx_reduce"]
    assert [text.count(said) for said in ("in the singular", "as sentences", "No longer listed")] == [1, 1, 1]


async def test_the_only_text_beside_a_call_is_not_dropped(world):
    host = await world.host()
    host.say("Work.")
    await host.step(("bash", {"command": "ls"}, "a.txt"), text="Listing the folder.")
    (reply,) = await host.step(("ctx_reduce", {"drop": "1-3"}))
    assert reply == "Dropped tags: 1, 3. Changes take effect on next message."
    request = await host.ask()
    assert "Listing the folder." in request.text
    assert "[dropped §1§]" in request.text


async def test_sixty_thinking_turns_only_append(world):
    host = await world.host()
    for number in range(60):
        host.say(f"Question {number}?")
        await host.step(text="Yes.", thinking=10)
    assert all(new.extends(old) for old, new in zip(host.requests, host.requests[1:], strict=False))


async def test_the_same_input_and_our_own_output_give_the_same_bytes(world):
    host = await world.host()
    host.say("Work.")
    await host.work(3, tokens=100)
    first = await host.ask()
    assert (await host.ask()).body == first.body
    host.messages = host.view
    assert (await host.ask()).body == first.body


async def test_echoed_tags_are_not_ours_and_a_reference_survives(world):
    host = await world.host(summariser=lambda _: "§7§ The agent read §5.1 of the guide and [dropped §9§] moved on.")
    host.say("Work.")
    echo = " ".join(f"§{n}§" for n in range(1, 501)) + " see §5.1"
    await host.step(("bash", {"command": "ls"}, "a.txt"), text=echo)
    request = await host.ask()
    assert echo in request.text
    assert request.last_result == "§3§ a.txt"
    assert (await host.tool("ctx_reduce", drop="400")).startswith("No such tags: 400.")
    while not host.side_calls:
        await host.work(1)
    await host.command("ctx-flush")
    assert "The agent read §5.1 of the guide and  moved on." in (await host.ask()).text
    assert await host.tool("ctx_reduce", drop="3") == "Already out of view: 3."


async def test_fifty_steps_at_low_usage_bring_no_reminder(world):
    host = await world.host()
    host.say(filler(22_000))
    await host.work(50, tokens=150)
    assert not any("<system-reminder>" in request.text for request in host.requests)


async def test_one_reminder_names_the_largest_results_when_much_can_go(world):
    world.configure(compaction={"enabled": False})
    host = await world.host(window=60_000)
    host.say("Work.")
    largest = await host.run(filler(15_000))
    await host.work(7, tokens=3000)
    text = (await host.ask()).text
    assert text.count("<system-reminder>") == 1
    assert f'"top_results": [{{"id": "{largest}"' in text
    assert "ctx_reduce" not in text
    assert host.rebuilds == []


async def test_with_compaction_off_nothing_is_hidden_and_no_model_is_called(world):
    world.configure(compaction={"enabled": False})
    host = await world.host()
    host.say("Work.")
    await host.work(45)
    assert host.view == host.messages[:-2]
    assert host.side_calls == []
    assert sqlite3.connect(paths.database()).execute("SELECT count(*) FROM compartment").fetchone() == (0,)


async def test_without_ctx_reduce_there_are_no_tags_and_placeholders_name_messages(world):
    host = await world.host(summariser="silent")
    host.denied = ("ctx_reduce",)
    host.say("Work.")
    await host.work(35)
    assert not any("§" in request.text for request in host.requests)
    assert "ctx_expand message=3]" in host.requests[-1].text


async def test_a_compacted_session_forked_with_new_ids_reuses_its_summaries(world):
    host = await world.host(window=32_000)
    host.say("Work.")
    await host.work(40)
    host.say("Go on.")
    await host.work(40)
    assert await host.compact("threshold")
    before, calls = await host.ask(), len(host.side_calls)
    assert "The agent worked." in host.messages[0]["summary"]
    host.fork()
    assert (await host.ask()).body == before.body
    assert len(host.side_calls) == calls
    assert "Work." in await host.tool("ctx_expand", message=1)


async def test_what_was_dropped_stays_hidden_after_a_compaction_by_the_host(world):
    host = await world.host()
    host.say("Work.")
    early, late = filler(300), filler(300)
    await host.run(early)
    await host.run(late)
    await host.step(("ctx_reduce", {"drop": "3"}))
    await host.ask()
    host.messages = [{"role": "compactionSummary", "summary": "The host's own summary."}, *host.messages[3:]]
    assert late not in (await host.ask()).text
    assert early in await host.tool("ctx_expand", tag=2)
    assert host.refusals == []


async def test_requests_made_during_an_outage_lose_their_reasoning_once(world):
    host = await world.host()
    host.say("Work.")
    await host.work(2)
    host.add("assistant", content=[{"type": "thinking", "thinking": "Hm.", "thinkingSignature": "made-without-us"}])
    host.say("Still there?")
    await host.work(2)
    assert (host.rebuilds, host.refusals) == (["history changed"], [])


async def test_a_deferred_drop_says_so_and_waits(world):
    world.configure(compaction={"defer_drops": True})
    host = await world.host()
    host.say("Work.")
    await host.work(2, tokens=300)
    (reply,) = await host.step(("ctx_reduce", {"drop": "2"}))
    assert "until a rebuild" in reply
    assert (await host.ask()).extends(host.requests[-2])
    await host.command("ctx-flush")
    assert "[dropped §2§]" in (await host.ask()).text


async def test_recomp_replaces_the_summaries(world):
    host = await world.host(window=32_000)
    host.say("Work.")
    await host.work(40)
    host.summariser = lambda _: "A better account of the same work."
    assert "again in the background" in await host.command("ctx-recomp")
    await host.settle()
    text = (await host.ask()).text
    assert "A better account" in text
    assert "The agent worked." not in text


async def test_nothing_is_hidden_that_could_not_be_stored(world, monkeypatch):
    host = await world.host()
    host.say("Work.")
    await host.run(original := filler(200))

    def full(*_):
        raise UserError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr("magic_context.sessions.records.save", full)
        with pytest.raises(UserError):
            await host.ask()
    await host.ask()
    assert original in await host.tool("ctx_expand", tag=2)


async def test_a_cache_hit_on_the_first_request_is_no_saving_of_ours(world):
    host = await world.host(system=filler(5000))
    host.say("Hello.")
    size = (await host.prepare()).tokens
    await host.call("session.report", usage={"input": 10, "cache_read": size - 10, "output": 5})
    await asyncio.sleep(0)  # the usage is written in the background,
    await world.daemon.store.write(lambda: None)  # by the one writer
    totals = (await host.call("status"))["sessions"]["totals"]
    assert totals["cache_read"] == size - 10
    assert totals["saving"] <= 0


async def test_patches_are_sent_once_and_add_up_to_those_of_a_host_that_keeps_none(world):
    host = await world.host(window=20_000)
    host.say("Work.")
    for number in range(24):
        await host.run(filler(1500))
        if number % 7 == 6:  # the last result comes again with other content, and in another shape
            await host.ask()
            host.messages[-1] = host.messages[-1] | {"content": []}
        kept = await host.ask()
        host.patches = []
        assert (await host.ask()).body == kept.body
        assert "same" not in host.plans[-1]
    assert host.rebuilds
    await host.work(2, tokens=20)
    assert len(host.plans[-1]["patches"]) == 1 < host.plans[-1]["same"]
