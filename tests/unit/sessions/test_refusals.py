"""Every error that a host knows, and what the daemon does about refusals that nobody knows."""

import json
import logging

import pytest

from magic_context.errors import UserError
from magic_context.models import refusals
from tests.rig import errors
from tests.rig.request import TAG, Refusal
from tests.unit.sessions.world import filler

NOVEL = "400 Error 7731: the request was declined."
EVERY = [
    *(errors.TOKENS + errors.BYTES + errors.IMAGES + errors.IMAGE),
    *(errors.UNWANTED_REASONING + errors.MISSING_REASONING + errors.OTHERS),
]


def each(cases):
    return pytest.mark.parametrize("error", cases, ids=lambda error: error.name)


def as_pi_says(error, size=0, limit=0):
    body = {"type": "error", "error": {"type": "invalid_request_error", "message": error.saying(size, limit)}}
    return f"{error.status} {json.dumps(body, ensure_ascii=False)}"


async def report(host, error, **more):
    return await host.call("session.report", error=error, **more)


async def busy_host(world, **options):
    """About 15,000 tokens of results that the planner would keep."""
    host = await world.host(**options)
    host.say("Look around.")
    await host.step(*[("read", {"path": f"{n}.py"}, filler(4000, n)) for n in range(3)])
    await host.step(("bash", {"command": "ls"}, "0.py"))
    return host


@each(EVERY)
def test_every_wording_is_read_however_a_host_passes_it_on(error):
    plain = error.saying(140_000, 131_072)
    forms = [(plain, error.status), (f"{error.status} {plain}", 0), (f"x API error ({error.status}): {plain}", 0)]
    forms += [(as_pi_says(error, "140,000", "131,072"), 0), (json.dumps(plain).replace(">", r"\u003e"), error.status)]
    for text, status in forms:
        refusal = refusals.read(text, status)
        assert (refusal.kind, refusal.status) == (error.kind, error.status), text
        if "{limit}" in error.text:
            assert refusal.limit == 131_072, text
        assert refusal.size in (0, 140_000), text


@each(errors.TOKENS + errors.BYTES)
async def test_every_overflow_makes_the_next_request_smaller(world, error):
    host = await busy_host(world)
    refused = await host.prepare()
    unit = 1 if error in errors.TOKENS else 3
    advice = await report(host, error.saying(refused.tokens * unit, refused.tokens * unit - 3000), status=error.status)
    assert advice["retry"]
    assert advice["overflow"]
    retried = await host.ask()
    assert retried.tokens < 0.85 * refused.tokens
    assert "Look around." in retried.text
    assert error in errors.TOKENS or "/200k" in host.plans[-1]["status"]


@each(errors.UNWANTED_REASONING)
async def test_reasoning_that_the_provider_rejects_is_left_out(world, error):
    host = await world.host(regime="keep_all")
    host.say("Work.")
    await host.work(2, tokens=20)
    await host.prepare()
    assert (await report(host, as_pi_says(error)))["retry"]
    assert not any(part.kind == "thinking" for part in (await host.prepare()).history)


@each(errors.MISSING_REASONING)
async def test_reasoning_that_the_provider_wants_back_is_restored(world, error):
    host = await world.host()
    host.say("Work.")
    await host.work(1, tokens=200)
    await host.step(("ctx_reduce", {"drop": "2"}))
    assert not any(part.kind == "thinking" for part in (await host.prepare()).history)
    assert (await report(host, as_pi_says(error)))["retry"]
    assert sum(part.kind == "thinking" for part in (await host.prepare()).history) == 2


@pytest.mark.parametrize("name", ["MiniMax-M2.7", "qwen3.6-plus", "gemini-3-pro", "glm-5"])
async def test_other_makers_models_keep_their_reasoning_on_anthropics_wire(world, name):
    host = await world.host(regime="keep_all")
    host.model = name
    host.say("Work.")
    await host.work(2, tokens=200)
    await host.step(("ctx_reduce", {"drop": "2"}))
    assert "[dropped §2§]" in (await host.ask()).text
    assert host.refusals == []


async def test_failures_that_no_view_causes_change_nothing_however_often_they_come(world):
    host = await busy_host(world)
    first = await host.prepare()
    for text in [*map(as_pi_says, errors.OTHERS), *errors.BROKEN]:
        assert not any((await report(host, text, may_repeat=True)).values()), text
        assert (await host.prepare()).body == first.body
    assert host.notices == []


@pytest.mark.parametrize("how", ["in the report", "by compacting", "by compacting after a reply that was cut short"])
async def test_the_hosts_verdict_of_an_overflow_is_believed_whatever_the_words(world, how):
    host = await busy_host(world)
    refused = await host.prepare()
    if how == "in the report":
        assert (await report(host, NOVEL, overflow=True))["retry"]
    else:  # all that the first release's shim says
        if how == "by compacting":
            assert not (await report(host, NOVEL))["retry"]
        assert await host.compact("overflow")
    assert (await host.ask()).tokens < 0.85 * refused.tokens


async def test_overflows_with_no_figure_find_a_limit_far_below_the_request(world):
    host = await busy_host(world)
    while (await host.prepare()).tokens > 5000:
        assert (await report(host, "Prompt is too long"))["retry"]


async def refuse_our_view(host):
    """Returns how many requests were refused before one came without tags."""
    for refused in range(5):
        if not TAG.search((await host.prepare()).text):
            await host.ask()
            return refused
        assert (await report(host, NOVEL, may_repeat=True))["retry"]
    raise AssertionError("it never stepped aside")


async def test_we_step_aside_when_refusals_cannot_be_explained_and_say_so(world, caplog):
    host = await busy_host(world)
    assert await refuse_our_view(host) == 2
    assert host.plans[-1]["stepped_aside"]
    assert [m["content"] for m in host.view if m["role"] != "assistant"] == [
        m["content"] for m in host.messages if m["role"] != "assistant"
    ]
    (notice,) = host.notices
    assert "stepping aside" in notice
    assert "step aside" in caplog.text
    assert "stepped aside" in await host.command("ctx-status")
    assert "stepped aside" in (await host.call("status"))["attention"][0]
    with pytest.raises(UserError):  # which every shim takes to mean that the host compacts by itself
        await host.compact("threshold")

    await host.run("a result made meanwhile")
    await host.step()
    assert host.requests[-1].extends(host.requests[-2])
    assert "a result made meanwhile" in await host.tool("ctx_expand", message=len(host.messages) - 1)
    host.say("Next.")
    assert TAG.search((await host.ask()).text)
    assert host.refusals == []
    assert (await host.call("status"))["attention"] == []


async def test_each_return_that_is_refused_waits_for_more_prompts_unless_the_user_flushes(world):
    host = await busy_host(world)
    refused = []
    for number in range(7):
        refused.append(await refuse_our_view(host))
        await host.step()
        host.say(f"Prompt {number}.")
    assert refused == [2, 2, 0, 0, 0, 2, 0]
    await host.command("ctx-flush")
    assert TAG.search((await host.ask()).text)


async def test_we_come_back_at_once_when_the_hosts_own_request_is_refused_too(world):
    host = await busy_host(world)
    seen = []
    for _ in range(6):
        is_ours = bool(TAG.search((await host.prepare()).text))
        seen.append((is_ours, (await report(host, NOVEL, may_repeat=True))["retry"]))
    assert seen == [(True, True), (True, True), (False, False), *[(True, False)] * 3]
    assert "not the cause" in (await host.call("status"))["attention"][0]


async def test_overflows_that_shrinking_does_not_mend_are_left_to_the_host_once(world):
    host = await busy_host(world)
    advice = []
    for _ in range(6):
        await host.prepare()
        given = await report(host, "Prompt is too long")
        advice.append((given["retry"], given["stepped_aside"]))
    assert advice == [*[(True, False)] * 3, *[(False, True)] * 2, (False, False)]


@pytest.mark.parametrize(("status", "kind"), [(400, "unexplained refusal"), (500, "server error")])
async def test_a_failed_request_is_told_without_the_providers_words(world, caplog, status, kind):
    host = await busy_host(world)
    await host.prepare()
    with caplog.at_level(logging.WARNING):
        await report(host, f"{status} It says: my private words")
    assert f"request failed session=1 model=mock/{host.model} status={status} kind='{kind}'" in caplog.text
    await world.restart()
    (failure,) = (await host.call("status"))["failures"]
    assert f"session 1: {kind} (HTTP {status})" in failure["text"]
    assert failure["remedy"]
    assert "private" not in caplog.text + str(failure)
    await host.ask()
    assert (await host.call("status"))["failures"] == []


async def test_a_request_that_we_refuse_ourselves_is_told(world, caplog):
    host = await world.host(window=8000, system=filler(12_000))
    host.say("Hello.")
    with pytest.raises(Refusal):
        await host.ask()
    assert "request not sent session=1" in caplog.text
    assert "system prompt and tools" in (await host.call("status"))["attention"][0]
