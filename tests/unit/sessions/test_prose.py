"""What the user and the agent said to each other outlasts the work around it."""

import itertools

import pytest

from tests.unit.sessions.world import filler


@pytest.mark.parametrize("regime", ["bound", "keep_all"])
async def test_every_request_has_every_prompt(world, regime):
    """A long turn leaves its prompt among the history, and a later rebuild may start between the two."""
    host, prompts = await world.host(regime=regime), []
    host.prices = {"input": 1, "cache_read": 0.3, "cache_write": 1, "output": 2}
    for turn in range(3):
        prompts.append(f"Task number {turn}, please.")
        host.say(prompts[-1])
        for _ in range(30):
            await host.run(filler(900))
            assert [prompt for prompt in prompts if prompt not in host.requests[-1].text] == []
        await host.step()
    assert len(host.rebuilds) > 3


@pytest.mark.parametrize("regime", ["bound", "open_turn", "keep_all"])
async def test_a_plan_stays_while_it_is_carried_out(world, regime):
    host, plan, remark = await world.host(regime=regime), filler(900), filler(100)
    for prompt, answer in (("Look around.", remark), ("Make a plan.", plan)):
        host.say(prompt)
        await host.step(text=answer)
    for prompt in ("Go ahead.", "Go on."):
        host.say(prompt)
        await host.work(25, tokens=900)
        await host.step()
    host.say("Something else.")
    await host.command("ctx-flush")
    assert plan in (await host.ask()).text
    assert remark not in host.requests[-1].text
    assert ("assistant", "assistant") not in itertools.pairwise(message["role"] for message in host.view)
    assert any(plan.splitlines()[-1] in call["prompt"] for call in host.side_calls)
    await host.work(55, tokens=300)
    await host.command("ctx-flush")
    assert plan not in (await host.ask()).text
    assert host.refusals == []


async def test_prompts_keep_their_order_around_a_plan(world):
    host, prompts = await world.host(summariser="dead"), ["Make a plan.", "Go ahead.", "No, stop that.", "What now?"]
    for prompt, answer in zip(prompts, [filler(900), "Started.", "Stopped.", "Looking."], strict=True):
        host.say(prompt)
        await host.step(text=answer)
    host.messages.pop()
    await host.work(3, tokens=2500)
    await host.command("ctx-flush")
    assert sorted(prompts, key=(await host.ask()).text.index) == prompts
