"""The priced planner, through the simulation that `replay` uses."""

import json
import random

import pytest
from msgspec.structs import replace

from magic_context.config.context import Compaction, ModelOverride
from magic_context.config.settings import Settings
from magic_context.models.facts import terms
from magic_context.replay.simulate import simulate
from magic_context.transcript.message import Message, Model, Part, Prices
from magic_context_adapters.pi import PI
from tests.unit.sessions.world import filler

OVERHEAD = 1700
OTHER_CHANGE = ("write", {"path": "other.py", "content": "x"}, "Written.")
CLAUDE = terms(Model("anthropic", "claude-unheard-of", "anthropic-messages", 1_000_000), {}, {}, scale=1)


def session(calls):
    messages = [Message("user", (Part("text", "Please fix the parser."),), 1)]
    for number, (tool, arguments, result) in enumerate(calls):
        messages.append(Message("assistant", (Part("call", json.dumps(arguments), f"c{number}", tool),), 60 * number))
        messages.append(Message("tool", (Part("result", result, f"c{number}", tool),)))
    return messages


def commands(count, tokens=1500):
    return [("bash", {"command": f"job {number}"}, filler(tokens)) for number in range(count)]


def run(calls, prices=CLAUDE, strategy="balanced", **options):
    settings = Settings(compaction=Compaction(strategy=strategy))
    return simulate(session(calls), PI, prices, settings, OVERHEAD, **options)


@pytest.mark.parametrize("seed", range(20))
def test_a_session_too_short_to_repay_a_rebuild_costs_only_the_fixed_overhead(seed):
    rng = random.Random(seed)
    calls = [("bash", {"command": f"job {n}"}, filler(rng.randint(10, 2500))) for n in range(rng.randint(1, 9))]
    outcome = run(calls)
    assert (outcome.rebuilds, outcome.summaries) == (0, 0)
    extra = [ours - host for ours, host in zip(outcome.sizes, outcome.host_sizes, strict=True)]
    assert extra == [OVERHEAD + 3 * (n + 1) for n in range(len(calls))]  # three tokens for each tag
    assert outcome.cost - outcome.host_cost <= extra[-1] * (CLAUDE.write + CLAUDE.read * len(calls))


def test_the_dearer_a_read_the_sooner_a_rebuild_and_every_price_list_saves():
    calls = commands(120)
    lists = [(1, 1), (0.1, 1), (0.1, 1.25), (0.025, 1.25), (0.01, 1.25)]
    outcomes = [run(calls, replace(CLAUDE, read=read, write=write)) for read, write in lists]
    counts = [outcome.rebuilds for outcome in outcomes]
    assert counts == sorted(counts, reverse=True)
    assert counts[0] > 5 * counts[-1]
    assert all(outcome.cost < outcome.host_cost for outcome in outcomes[:-1])


def test_a_lost_cache_makes_a_rebuild_free():
    cheap_reads = replace(CLAUDE, read=0.001, ttl=30)
    assert run(commands(20), cheap_reads).rebuilds == 0
    assert run(commands(20), cheap_reads, expire=True).rebuilds > 0


def test_breakpoints_spare_a_stable_head():
    work = [("read", {"path": "big.py"}, filler(9000))]
    work += [("bash", {"command": f"python big.py {n}"}, filler(1500)) for n in range(80)]
    work[1:1] = [("edit", {"path": "big.py"}, "Edited.")]
    without = run(work, replace(CLAUDE, marked=True), marks=0)
    assert run(work).cost < 0.93 * without.cost


def test_the_file_being_edited_stays_in_view_and_shrinks_to_its_current_text():
    text = filler(2000)
    calls = [("read", {"path": "src/parser.py"}, text)]
    new = text[:800]
    for _ in range(40):
        old, new = new, filler(220)
        calls += [("edit", {"path": "src/parser.py", "oldText": old, "newText": new}, "Edited."), *commands(2, 600)]
    outcome = run(calls)
    assert (outcome.edits, outcome.rereads) == (40, 0)
    assert min(outcome.sizes[-30:]) < 17_000  # the edits alone come to that


def test_an_edit_out_of_view_is_charged_and_strategies_trade_it_against_cost():
    text = filler(4000)
    edit = ("edit", {"path": "a.py", "oldText": text[:80], "newText": "x"}, "Edited.")
    calls = [("write", {"path": "a.py", "content": text}, "Written."), OTHER_CHANGE, *commands(30, 800), edit]
    thrifty, generous = run(calls, strategy="thrifty"), run(calls, strategy="generous")
    assert (thrifty.rereads, generous.rereads) == (1, 0)
    assert thrifty.reread_cost > 4000
    assert thrifty.request_cost < generous.request_cost


def test_prices_come_from_config_then_the_host_then_the_table():
    model = Model("anthropic", "claude-opus-5-5", "anthropic-messages")
    priced = replace(model, prices=Prices(input=2, cache_read=0.4, cache_write=3, output=8))
    assert terms(model, {}, {}).read == 0.05
    assert terms(priced, {}, {}).read == 0.2
    assert terms(priced, {"anthropic/*": ModelOverride(cache_read=0.3)}, {}).read == 0.3
    assert terms(replace(model, prices=Prices(input=2)), {}, {}).read == 1
    assert terms(Model("ollama", "qwen", local=True), {}, {}).read == 0.01


def test_a_file_waits_while_those_read_before_it_are_being_changed():
    texts = [filler(2500) for _ in range(45)]
    calls = []
    for number, text in enumerate(texts):
        calls += [("read", {"path": f"{number}.py"}, text), *commands(1, 100)]
        if number >= 4:
            calls.append(
                ("edit", {"path": f"{number - 4}.py", "oldText": texts[number - 4][:60], "newText": "x"}, "Ok.")
            )
    early, whole = run(calls[: len(calls) // 2]), run(calls)
    assert whole.rebuilds > early.rebuilds
    assert whole.rereads == 0


@pytest.mark.parametrize(
    ("command", "rereads"),
    [("cd src && sed -n '1,200p' a.py 2>/dev/null", 0), ("cat a.py", 0), ("python a.py", 1), ("cat b > a.py", 1)],
)
def test_a_file_read_through_the_shell_stays_while_it_is_edited(command, rereads):
    text = filler(4000)
    edits = [("edit", {"path": "src/a.py", "oldText": text[at : at + 80], "newText": "x"}, "Ok.") for at in (0, 900)]
    outcome = run([("bash", {"command": command}, text), edits[0], *commands(22, 2500), edits[1]])
    assert (outcome.edits, outcome.rereads) == (2, rereads)
