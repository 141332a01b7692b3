"""The saving that we report, against a provider that bills the same session with and without us."""

import re

import pytest

from magic_context.sessions import request
from tests.unit.sessions.billed import PRICES, BilledHost
from tests.unit.sessions.world import filler

LINES = ("requests", "rebuilds", "summaries", "rereads")


@pytest.fixture
def decisions(monkeypatch):
    made, plan = [], request.plan
    monkeypatch.setattr(request, "plan", lambda *given: made.append(plan(*given)) or made[-1])
    return made


async def rebuilt(host):
    """A session with one rebuild, which the user asked for."""
    await host.work(10, 3000)
    await host.command("ctx-flush")
    await host.prepare()
    assert host.rebuilds


@pytest.mark.parametrize("life", [300, 3600])
async def test_the_ledger_has_the_true_bill_and_a_close_baseline(world, life):
    host = await BilledHost.start(world)
    host.ours.life = host.alone.life = life
    for pause in (5, 900, 5, 5000):
        await host.work(12, 2500)
        world.now += pause
    totals = await host.totals()
    assert host.rebuilds
    assert totals["cost"] - totals["side_cost"] == pytest.approx(host.ours.bill)
    assert totals["baseline"] == pytest.approx(host.alone.bill, rel=0.03)

    for unit in ("tokens", "dollars"):
        lines = totals[unit]
        assert sum(lines[line] for line in LINES) == pytest.approx(lines["total"])
        assert lines["baseline"] - lines["total"] == pytest.approx(lines["saved"])
    assert totals["dollars"]["total"] == pytest.approx(totals["cost"] * 2e-6)
    assert totals["bill_saving"] == pytest.approx(totals["tokens"]["saved"] / (totals["baseline"] + 48 * 50 * 5))
    assert f"saved ~{totals['saving']:.0%}" in await host.status_line()
    report = await host.command("ctx-status")
    assert re.search(rf"Saving: prompts cost {totals['saving']:.0%} less .*\$.* With output, the whole bill", report)


@pytest.mark.parametrize("luck", ["none", "shared system prompt", "lost cache", "no cache", "cache outlives its term"])
async def test_a_session_that_hides_nothing_shows_a_loss_whatever_the_cache_does(world, luck):
    host = await BilledHost.start(world)
    if luck == "shared system prompt":
        host.ours.use(await host.prepare(), world.now)
    for step in range(8):
        if luck == "no cache" or (luck == "lost cache" and step == 4):
            host.ours.forget()
        if luck == "cache outlives its term" and step == 4:
            world.now += 400
            host.ours.use(host.requests[-1], world.now)
        await host.run(filler(30))
    assert not host.rebuilds
    assert all(row["baseline"] < row["cost"] for row in await host.ledger("requests"))
    assert re.search(r"cost ~\d+% more", await host.status_line())
    assert re.search(r"Loss: prompts cost \d+% more", await host.command("ctx-status"))


async def test_a_cache_that_the_host_keeps_warm_is_not_taken_for_expired(world, decisions):
    host = await BilledHost.start(world)
    await host.work(4, 2000)
    await host.run(filler(20))
    host.keep_warm(600)
    await host.run(filler(20))
    totals = await host.totals()
    assert not decisions[-1].cold
    assert totals["cost"] == pytest.approx(host.ours.bill)  # the refreshes included
    assert totals["baseline"] == pytest.approx(host.alone.bill, rel=0.03)


async def test_a_cache_that_only_the_hosts_larger_prompt_would_have_kept_warm_counts_against_us(world):
    host = await BilledHost.start(world)
    await rebuilt(host)
    await host.run(filler(20))
    last = (await host.ledger("requests"))[-1]
    world.now += 600
    host.warming = {"least_prompt": (last["size"] + last["unmanaged"]) / 2}
    await host.run(filler(20))
    row = (await host.ledger("requests"))[-1]
    assert row["rewritten"] == row["size"]
    assert row["baseline"] == pytest.approx(3 * 0.1 * row["unmanaged"], rel=0.05)  # two refreshes and the request


@pytest.mark.parametrize("life", [300, 3600])
async def test_the_caches_life_is_learned_from_the_usage_and_outlasts_a_restart(world, decisions, life):
    host = await BilledHost.start(world)
    host.ours.life = life
    await host.work(2)
    await world.restart()
    world.now += 600
    await host.run(filler(20))
    assert decisions[-1].cold == (life < 600)


async def test_a_pause_that_the_cache_has_survived_is_no_longer_taken_for_its_end(world, decisions):
    host = await BilledHost.start(world)
    host.say(filler(6000))
    for _ in range(3):
        await host.run(filler(20))
        world.now += 600
        host.ours.use(host.requests[-1], world.now)  # something that we cannot see keeps it alive
    assert [decision.cold for decision in decisions] == [True, True, False]


async def test_only_what_was_billed_counts(world):
    host = await BilledHost.start(world)
    await host.work(3)
    before, line = await host.totals(), await host.status_line()
    system, host.system = host.system, filler(250_000)
    for _ in range(3):
        await host.prepare()
        assert host.plans[-1]["refuse"]
    host.system = system
    await host.prepare()
    await host.call("session.report", error="Overloaded", status=529)
    after = await host.totals()
    assert (after["cost"], after["baseline"]) == pytest.approx((before["cost"], before["baseline"]))
    assert (await host.status_line()).partition("·")[2] == line.partition("·")[2]
    failed, series = (await host.ledger("requests"))[-1], await host.ledger("series")
    assert (after["failed"], failed["status"], failed["cost"], failed["rewritten"]) == (1, 529, 0, failed["size"])
    assert series["failures"] == [{"number": 4, "error": failed["error"], "status": 529}]


async def test_a_rebuild_that_fails_is_paid_for_by_its_retry(world):
    host = await BilledHost.start(world)
    await rebuilt(host)
    await host.call("session.report", error="Overloaded", status=529)
    await host.run(filler(20))
    totals, retry = await host.totals(), (await host.ledger("requests"))[-1]
    assert retry["cause"] == "flush" and retry["price"] > 0 and retry["removed"] > 0
    assert totals["rebuilds"]["flush"] == 1
    assert totals["baseline"] == pytest.approx(host.alone.bill, rel=0.03)


async def test_each_rebuild_says_what_it_removed_cost_and_has_saved(world):
    host = await BilledHost.start(world)
    await host.work(45, 2500)
    rebuilds, rows = await host.ledger("rebuilds"), await host.ledger("requests", limit=100)
    assert len(rebuilds) > 1
    for rebuild in rebuilds:
        row, earlier = rows[rebuild["number"] - 1], rows[rebuild["number"] - 2]
        added = row["unmanaged"] - earlier["unmanaged"]
        assert rebuild["removed"] == pytest.approx(earlier["size"] + added - row["size"], abs=2)
        assert rebuild["price"] == pytest.approx((row["rewritten"] - added) * 1.15, rel=0.02)
        assert rebuild["left"]["results"] or rebuild["left"]["messages"]
    since = rows[rebuilds[0]["number"] - 1 :]
    net = sum(rebuild["saved"] - rebuild["price"] for rebuild in rebuilds)
    assert net == pytest.approx(sum(row["baseline"] - row["cost"] for row in since))


@pytest.mark.parametrize("nothing_else", [False, True])
async def test_what_is_fetched_again_is_charged_to_us_and_kept_out_of_the_baseline(world, nothing_else):
    host, text = await BilledHost.start(world), filler(3000)
    await host.run(text)
    await host.work(4, 20)
    tag = host.requests[-1].tag_of(text)
    await host.step(("ctx_reduce", {"drop": str(tag)}))
    await host.run("Done.")
    await host.step(("ctx_expand", {"tag": tag}), *[("bash", {"command": "date"}, "Monday")] * (not nothing_else))
    await host.ask()
    earlier, row = (await host.ledger("requests"))[-2:]
    assert row["unmanaged"] - earlier["unmanaged"] < 100
    if nothing_else:
        assert (row["baseline"], row["reread"]) == (0, pytest.approx(row["cost"] - row["price"]))
    else:
        assert row["reread"] == pytest.approx(1.25 * (row["size"] - earlier["size"]), rel=0.05)
    assert "on reading again" in await host.command("ctx-status")


async def test_the_host_alone_would_not_have_called_our_tools(world):
    host = await BilledHost.start(world)
    await host.run(filler(20))
    await host.step(("ctx_search", {"query": "jobs"}))
    await host.ask()
    earlier, row = (await host.ledger("requests"))[-2:]
    assert (row["baseline"], row["unmanaged"]) == (0, pytest.approx(earlier["unmanaged"], abs=10))


async def test_a_long_prompt_is_priced_at_its_tier_on_either_side(world):
    host = await BilledHost.start(world)
    host.prices["tiers"] = [{"above": 25_000, "input": 2 * PRICES["input"], "output": 15}]
    await rebuilt(host)
    await host.work(2, 20)
    rows = await host.ledger("requests")
    assert rows[-1]["size"] < 25_000 < min(rows[-1]["unmanaged"], max(row["size"] for row in rows))
    for row in (row for row in rows if row["reported"]):
        plain = 1.25 * row["rewritten"] + 0.1 * (row["size"] - row["rewritten"])
        assert row["cost"] == pytest.approx(plain * (2 if row["size"] > 25_000 else 1))
    assert rows[-1]["baseline"] == pytest.approx(2 * 0.1 * rows[-1]["unmanaged"], rel=0.05)


@pytest.mark.parametrize(
    ("own_prices", "cost"), [(None, 1000 + 8 * 100), ({"input": 0.5, "output": 1}, (500 + 100) / PRICES["input"])]
)
async def test_a_side_call_is_priced_like_its_own_model_or_else_the_sessions(world, own_prices, cost):
    async def answer(method, params):
        return {"text": "It worked.", "usage": {"input": 1000, "output": 100}, "prices": own_prices}

    host = await BilledHost.start(world)
    host.prices["output"], host.request = 8 * PRICES["input"], answer
    await host.step(("bash", {"command": "job", "summarize": True}, filler(3000)))
    await host.ask()
    totals = await host.totals()
    assert (totals["side_calls"], totals["side_cost"]) == (1, pytest.approx(cost))
    assert totals["dollars"]["summaries"] == pytest.approx(cost * 2e-6)


async def test_a_session_that_two_hosts_use_in_turn_is_rebuilt_as_with_one(world):
    first, second = await BilledHost.start(world), await BilledHost.start(world)
    await first.work(2)
    second.session, second.messages = first.session, list(first.messages)
    second.ours, second.alone = first.ours, first.alone
    for _ in range(20):
        await first.work(1, 2500)
        await second.work(1, 2500)
    assert "rent reached the price" in set(first.rebuilds) & set(second.rebuilds)
    assert (await first.totals())["baseline"] == pytest.approx(first.alone.bill, rel=0.03)
