"""What the user said, what the host said once, and what the agent found out: none of it leaves the view."""

import logging
import os
import random

import pytest

from tests.unit.sessions.world import filler, wander

SEEDS = range(int(os.environ.get("PROMISE_SEEDS", 3 if os.environ.get("CI") else 1)))
QUESTION = "I see three ways:\nA) retry\nB) use a queue\nC) drop it\nWhich one? And shall I touch the schema?"


def custom(host, kind, text):
    host.add("custom", customType=kind, content=text, display=False)


async def rebuilt(host, steps=12):
    await host.work(steps, tokens=900)
    await host.command("ctx-flush")
    return (await host.ask()).text


@pytest.mark.parametrize("regime", ["bound", "open_turn", "keep_all"])
@pytest.mark.parametrize("seed", SEEDS)
async def test_heeded(world, seed, regime):
    """The user speaks by three routes and a mode comes and goes, among untidy work in a small window."""
    rng = random.Random(seed)
    host = await world.host(
        window=rng.choice([40_000, 200_000]), regime=regime, summariser=rng.choice(["prose", "dead"])
    )
    host.denied, words, mode = ("ctx_reduce",), [], []
    async for _ in wander(host, rng, 60, drops=False):
        text, roll, name = host.requests[-1].text, rng.random(), f"number {len(host.requests)}."
        assert [said for said in words if said not in text] == []
        shown = [said for said in mode if said in text]
        if mode and (shown or "is on" in mode[-1]):
            assert shown[-1] == mode[-1] == max(shown, key=text.rindex)
        if host.messages[-1]["role"] == "assistant":
            continue
        if roll < 0.06:
            words.append(f"I typed rule {name}")
            await host.step(("question", {"question": f"Which for {name}"}, words[-1]))
            words.append(f"Which for {name}")
        elif roll < 0.12:
            await host.step(text=f"Shall I go with A or with B for {name} Your call?")
            words += [f"A or with B for {name}", f"B, for {name}"]
            host.say(words[-1])
        elif roll < 0.24:
            is_on = not mode or "is on" not in mode[-1]
            mode.append(f"Plan mode is {'on' if is_on else 'off'}, {name}")
            custom(host, "plan-mode-context" if is_on else "plan-mode-execute", mode[-1])
        elif roll < 0.3:
            await host.command("ctx-flush")
    assert host.rebuilds
    assert host.refusals == []


async def test_an_old_reply_keeps_its_question_and_an_old_prompt_needs_none(world):
    host = await world.host()
    for prompt, answer in [("Look.", QUESTION), ("B, and no.", "It is done now."), *[("Go on.", "Went on.")] * 4]:
        host.say(prompt)
        await host.step(text=answer)
    host.say("Next.")
    text = await rebuilt(host)
    assert f"You [2]: {QUESTION}\nUser [3]: B, and no." in text
    assert "You [4]" not in text


async def test_the_options_stay_with_a_question_that_ends_a_long_answer(world):
    host = await world.host()
    answer = f"A) retry\n{filler(300)}\nB) use a queue\n{filler(300)}\nWhich one?"
    for prompt, said in [("Look.", answer), *[("B", "Done.")] * 4]:
        host.say(prompt)
        await host.step(text=said)
    host.say("Next.")
    assert "You [2]: A) retry\nB) use a queue\n… " in await rebuilt(host)


async def test_a_revoked_instruction_leaves_and_one_that_holds_cannot_be_dropped(world):
    host, skill = await world.host(), filler(400)
    host.say("Work.")
    custom(host, "plan-mode-context", "Plan mode is on.")
    await host.step(("read", {"path": "skills/deploy/SKILL.md"}, skill))
    custom(host, "plan-mode-execute", "Carry out the plan.")
    (reply,) = await host.step(("ctx_reduce", {"drop": "2"}))
    assert reply == "Kept, as they hold instructions: 2."
    text = await rebuilt(host, 40)
    assert (skill in text, "Carry out the plan." in text, "Plan mode is on." in text) == (True, True, False)


async def test_findings_in_stripped_reasoning_are_quoted_back_and_reach_the_historian(world):
    host, finding = await world.host(), "The cache is not the cause. I must report the off-by-one in pager.py."
    host.say("Find the bug.")
    await host.work(3, tokens=900)
    host.messages[-2]["content"][0]["thinking"] = finding
    text = await rebuilt(host, 8)
    assert f"[6] {finding}" in text.partition("<earlier-notes>")[2]
    assert not any(finding in str(message) for message in host.view if message["role"] == "assistant")
    await host.work(2)
    assert f"Agent thought: {finding}" in host.side_calls[0]["prompt"]


async def test_the_reasoning_of_a_finished_task_is_not_quoted_back(world):
    host = await world.host()
    host.say("Work.")
    await host.work(12, tokens=900)
    await host.step()
    host.say("Next.")
    await host.command("ctx-flush")
    assert "<earlier-notes>" not in (await host.ask()).text


async def test_the_historian_is_shown_what_happened(world):
    host = await world.host(summariser=lambda _: "Title: Limits\nDone: The limit was raised.\nOpen: none")
    host.say("Raise the upload limit.")
    await rebuilt(host)
    await host.work(1)
    for number in range(6):
        edit = {"path": "limits.py", "oldText": f"same\nlimit_{number} = 1", "newText": f"same\nlimit_{number} = 9"}
        await host.step(("edit", edit, "Edited."))
    await host.run("export API_KEY=sk-ant-api03-" + "aB3x" * 20)
    await host.step(("bash", {"command": "pytest"}, f"{filler(500)}\n63 passed in 1s\n{filler(500)}"))
    await rebuilt(host)
    await host.work(1)
    prompt = host.side_calls[-1]["prompt"]
    assert (
        "The user asked earlier: Raise the upload limit.\nPrevious entry: Limits\nDone: The limit was raised.\n<"
        in prompt
    )
    assert all(f"- limit_{number} = 1\n    + limit_{number} = 9" in prompt for number in range(6))
    assert "→ passed: 63 passed in 1s" in prompt
    assert "aB3x" not in prompt


@pytest.mark.parametrize(
    "line",
    [
        "The agent must leave every git commit to the user",
        'Version control is the owner\'s job | Evidence: "Never commit, I do that myself."',
    ],
)
async def test_a_rule_in_other_words_is_saved_in_the_users_own(world, caplog, line):
    caplog.set_level(logging.INFO)
    answer = (
        f"Work was done.\nFact: PROJECT_RULES: {line}\nFact: PROJECT_RULES: Upload keys | Evidence: Upload keys now"
    )
    host = await world.host(summariser=lambda _: answer)
    host.say("Fix the parser. Never commit, I do that myself.")
    await host.run("Upload keys now")
    await rebuilt(host)
    await host.work(1)
    saved = [memory["content"] for memory in (await host.call("memory.list"))["memories"]]
    assert saved == ['The user said: "Never commit, I do that myself."']
    assert "fact discarded session=1 reason='PROJECT_RULES: the user did not say so'" in caplog.text


async def test_a_pinned_file_comes_back_and_stays_until_it_is_unpinned(world):
    host, plan = await world.host(), filler(3000)
    host.say("Work.")
    await host.step(("read", {"path": "/work/docs/plan.txt"}, plan))
    await host.step(("write", {"path": "a.py", "content": "x"}, "Written."))
    assert plan not in await rebuilt(host, 10)
    assert "Because the agent had moved on from it: /work/docs/plan.txt (" in await host.command("ctx-status")
    assert (await host.call("command.run", name="ctx-pin", arguments="@docs/plan.txt"))["text"].startswith("Keeping")
    await host.work(2)
    assert plan in host.requests[-1].text
    assert plan in await rebuilt(host, 20)
    assert "Pinned: docs/plan.txt" in await host.command("ctx-status")
    assert await host.command("ctx-unpin") == "No longer pinned: docs/plan.txt."
    assert plan not in await rebuilt(host, 1)


@pytest.mark.parametrize("late", [False, True], ids=["in view", "after it has left"])
async def test_the_agent_can_keep_a_result(world, late):
    host, log = await world.host(), filler(800)
    host.say("Work.")
    await host.run(log)
    assert not late or log not in await rebuilt(host)
    assert await host.step(("ctx_reduce", {"drop": "", "keep": "2"})) == ["Keeping §2§ in view for as long as it fits."]
    assert log in await rebuilt(host, 20)


async def test_the_config_can_keep_files(world):
    world.configure(compaction={"keep_files": ["docs/**/*.txt"]})
    host, plan, other = await world.host(), filler(3000), filler(3000)
    host.say("Work.")
    await host.step(("read", {"path": "docs/plan.txt"}, plan), ("read", {"path": "notes/plan.txt"}, other))
    await host.step(("write", {"path": "a.py", "content": "x"}, "Written."))
    text = await rebuilt(host, 20)
    assert (plan in text, other in text) == (True, False)


async def test_a_pause_hides_nothing_more_unless_the_request_cannot_fit(world):
    host = await world.host(window=100_000)
    host.say("Work.")
    await host.work(1)
    await host.command("ctx-pause")
    await host.work(24, tokens=2000)
    await world.restart()
    await host.work(1)
    assert host.rebuilds == []
    assert "Paused" in await host.command("ctx-status")
    await host.work(16, tokens=2000)
    assert (host.rebuilds, host.refusals) == (["pressure"], [])
    await host.call("command.run", name="ctx-pause", arguments="off")
    await host.work(20, tokens=2000)
    assert "rent reached the price" in host.rebuilds


async def test_tools_and_guidance_are_short_and_hiding_is_explained_when_it_begins(world):
    host = await world.host()
    host.say("Work.")
    assert host.client.overhead <= 1600
    assert "ctx_search finds them" not in (await host.ask()).text
    assert (await rebuilt(host)).count("ctx_search finds them") == 1


async def test_large_results_in_a_small_window_do_not_push_out_what_was_said(world):
    host = await world.host(window=30_000)
    said = [filler(500), filler(500)]
    custom(host, "plan-mode-context", said[0])
    host.say(said[1])
    await host.step(text="Noted.")
    for _ in range(5):
        host.say("Go on.")
        await host.work(2, tokens=9000)
    text = (await host.ask()).text
    assert "pressure" in host.rebuilds
    assert [each in text for each in said] == [True, True]
