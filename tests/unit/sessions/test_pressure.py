import base64
import itertools
import random
import re
from pathlib import Path

import pytest

from magic_context.history.compartment import Compartment
from magic_context.sessions.registry import Address, Sessions
from magic_context.transcript.tokens import count
from tests.rig.request import Refusal
from tests.unit.sessions.world import filler


def history_of(request):
    return "\n".join(re.findall(r"<session-history>.*?</session-history>", request.text, re.DOTALL))


def old_session(host, steps, tokens):
    for number in range(steps):
        if number % 20 == 0:
            host.say(f"This is the request numbered {number}, in the user's own words.")
        call = {"type": "toolCall", "id": f"old_{number}", "name": "bash", "arguments": {"command": f"job {number}"}}
        host.add("assistant", content=[call])
        host.add(
            "toolResult", toolCallId=call["id"], toolName="bash", content=[{"type": "text", "text": filler(tokens)}]
        )


async def test_one_prompt_then_300_tool_rounds(world):
    host = await world.host(window=32_000)
    host.say("Migrate everything.")
    await host.work(300, tokens=400)
    assert host.refusals == []
    assert "The agent worked." in history_of(host.requests[-1])
    assert "Migrate everything." in host.requests[-1].text


async def test_a_repeated_request_is_the_same_although_it_counted_for_more_than_we_thought(world):
    host = await world.host(window=40_000)
    host.say("Work.")
    await host.work(4, tokens=2500)
    first = await host.ask()
    await host.call("session.report", usage={"input": 26_000, "output": 50})
    assert (await host.prepare()).body == first.body
    await host.work(1, tokens=10)
    await host.call("session.report", usage={"input": 26_000, "output": 50})
    host.say("Go on.")
    assert (await host.prepare()).tokens < first.tokens


async def test_an_overflow_in_a_short_session_ends(world):
    host = await world.host()
    host.say("Hello.")
    await host.work(1, tokens=100)
    await host.prepare()
    assert (await host.call("session.report", error="400 Prompt is too long"))["retry"]
    await host.work(8)
    assert host.rebuilds[1:] == []
    assert all(new.extends(old) for old, new in zip(host.requests[1:], host.requests[2:], strict=False))
    assert "/200k" in host.plans[-1]["status"]


async def test_a_summariser_that_never_answers_times_out_and_is_tried_later(world):
    world.configure(historian_timeout_ms=100)
    host = await world.host(window=32_000, summariser="silent")
    host.say("Work.")
    while not host.side_calls:
        await host.work(1)
    host.summariser = "prose"
    await host.settle()
    assert "Summaries are made by code for now" in await host.command("ctx-status")
    await host.work(30)
    assert "Ran: job" in history_of(host.requests[-1])
    world.now += 200
    await host.work(4)
    await host.command("ctx-flush")
    assert "The agent worked." in history_of(await host.ask())


async def test_200_compartments_stay_within_a_small_budget(world):
    world.configure(history_budget_percentage=0.05)
    host = await world.host(window=32_000, regime=None)
    old_session(host, 2000, tokens=10)
    await host.ask()
    await host.command("ctx-flush")
    await host.ask()
    async with world.daemon.get(Sessions).use(Address("pi", host.session)) as session:
        spans = [session.timeline.steps[start : start + 10] for start in range(0, 2000, 10)]
        session.set_compartments([Compartment(s[0].ordinal, s[-1].end, "A title", filler(200)) for s in spans])
    await host.command("ctx-flush")
    history = history_of(await host.ask())
    assert count(re.sub(r"(?m)^User \[.*\n", "", history)) <= 0.05 * 0.65 * 32_000
    headings = [tuple(map(int, pair)) for pair in re.findall(r"## (\d+)-(\d+)", history)]
    assert headings[0][0] == 1
    assert all(later[0] <= earlier[1] + 1 for earlier, later in itertools.pairwise(headings))


async def test_a_fixed_prompt_larger_than_the_window_is_one_clear_error(world):
    host = await world.host(window=8000, system=filler(12_000))
    host.say("Hello.")
    await host.prepare()
    assert "system prompt and tools" in host.plans[-1]["refuse"]
    with pytest.raises(Refusal):  # a host that sends it anyway is told to give up
        await host.ask()
    assert len(host.refusals) <= 4
    assert host.side_calls == []


async def test_first_contact_with_three_times_the_window(world):
    host = await world.host(window=40_000, regime=None)
    old_session(host, 240, tokens=500)
    first = await host.ask()
    assert host.refusals == []
    assert all(f"numbered {number}," in first.text for number in range(0, 240, 20))
    spans = [tuple(map(int, pair)) for pair in re.findall(r"## (\d+)-(\d+)", first.text)]
    covered = {ordinal for start, end in spans for ordinal in range(start, end + 1)}
    assert all(
        n in covered or m in host.view or m.get("toolCallId") in first.results for n, m in enumerate(host.messages, 1)
    )
    await host.work(6, tokens=50)
    assert len(host.side_calls) > 2
    assert max(count(call["prompt"]) for call in host.side_calls) < 20_000


async def test_an_unknown_model_that_accepts_more_raises_the_limit(world):
    world.configure(compaction={"enabled": False})
    host = await world.host(window=0, regime=None)
    host.limit = 400_000
    host.say(filler(220_000))
    await host.work(2)
    assert re.search(r"/(2[5-9]\d|3\d\d)k", host.plans[-1]["status"])
    assert host.rebuilds == []


async def test_a_lower_real_limit_costs_one_retry_and_is_remembered(world):
    host = await world.host(window=200_000, summariser="dead")
    host.limit = 30_000
    host.say("Look around.")
    for number in range(12):
        await host.step(("read", {"path": f"{number}.py"}, filler(4000)))
    await world.restart()
    host.fork()
    await host.work(5, tokens=6000)
    assert len(host.refusals) == 1
    assert "/30k" in host.plans[-1]["status"]


@pytest.mark.parametrize(
    "content",
    [
        "".join(random.Random(1).choices("设计文档编译器错误日志缓存线程", k=30_000)),
        "Съешь же ещё этих мягких французских булок. " * 1500,
        "function(a,b){return a?b[0]:{c:1}};" * 3000,
        base64.b64encode(random.Random(1).randbytes(70_000)).decode(),
        [{"type": "image", "data": "aGk=", "mimeType": "image/png"}] * 20,
    ],
    ids=["chinese", "russian", "minified", "base64", "images"],
)
async def test_dense_content_is_noticed_before_sending(world, content):
    host = await world.host(window=24_000)
    host.add("user", content=content)
    await host.run(content)
    await host.ask()
    assert host.refusals == []


async def test_the_very_next_request_fits_a_smaller_model(world):
    host = await world.host()
    host.say("Look around.")
    for number in range(10):
        await host.step(("read", {"path": f"{number}.py"}, filler(5000)))
    host.model, host.window, host.limit = "small", 16_000, 16_000
    await host.ask()
    assert host.refusals == []


async def test_usage_far_above_the_window_is_not_believed(world):
    host = await world.host()
    host.say("Work.")
    await host.work(3)
    await host.call("session.report", usage={"input": 5_000_000})
    await host.work(2)
    assert host.rebuilds == []
    assert re.match(r"ctx [\d.]+k/200k \(\d%\)", host.plans[-1]["status"])


async def test_a_refusal_switches_the_reasoning_policy_and_is_remembered(world):
    host = await world.host(regime="keep_all")
    host.model = "claude-unheard-of"
    for _ in range(2):
        host.messages, host.session = [], host.session + "+"
        host.say(f"Work in {host.session}.")
        await host.work(2)
        await host.step(("ctx_reduce", {"drop": "2"}))
        await host.ask()
        await world.restart()
    assert len(host.refusals) == 1


async def test_a_huge_result_is_spilled_whole(world):
    host = await world.host()
    host.say("Dump it.")
    huge = filler(70_000)
    call = await host.run(huge)
    shown = (await host.ask()).results[call]
    assert len(shown) < 3500
    assert Path(re.search(r'"spill_path": "(.+?tmp/tool-results/.+?)"', shown)[1]).read_text() == huge


async def test_images_that_cannot_all_fit_leave_one_at_a_time(world):
    host = await world.host(window=16_000)
    host.say("Look.")
    shot = [{"type": "image", "data": "aGk=", "mimeType": "image/png"}]
    await host.step(*[("read", {"path": f"{n}.png"}, shot) for n in range(9)])
    assert 0 < (await host.ask()).text.count("an image") < 9


async def test_the_hosts_list_is_shortened_even_after_a_single_prompt(world):
    host = await world.host(regime=None)
    old_session(host, 150, tokens=300)
    host.messages = [m for n, m in enumerate(host.messages) if m["role"] != "user" or n == 0]
    await host.ask()
    assert host.plans[-1]["checkpoint"]
    await host.compact()
    assert len(host.messages) < 60
    assert "request numbered 0" in (await host.ask()).text
