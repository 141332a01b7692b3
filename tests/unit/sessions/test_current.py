"""Nothing in view passes for newer than it is, and nothing leaves unseen."""

import random
import re

import pytest

from tests.unit.sessions.test_heeded import SEEDS, rebuilt
from tests.unit.sessions.world import filler


def change(rng, name, value, old):
    """One of the ways in which a file's only setting is changed."""
    path, text = f"src/{name}.py", f"{name}_setting = {value};"
    return rng.choice(
        [
            ("edit", {"path": path, "oldText": old, "newText": text}, "Edited."),
            ("bash", {"command": f"sed -i 's/{old}/{text}/' {path}"}, ""),
            ("write", {"path": path, "content": f"{text}\n{filler(500, name)}"}, "Written."),
        ]
    )


@pytest.mark.parametrize("regime", ["bound", "open_turn", "keep_all"])
@pytest.mark.parametrize("seed", SEEDS)
async def test_current(world, seed, regime):
    """The last word on the tests is the latest verdict, and an old value is followed by its change or a warning."""
    rng = random.Random(seed)
    host = await world.host(
        window=rng.choice([24_000, 200_000]), regime=regime, summariser=rng.choice(["prose", "dead"])
    )
    host.prices = rng.choice([None, {"input": 1, "cache_read": 0.5, "cache_write": 1, "output": 2}])
    values, verdict, unseen = dict.fromkeys("abc", 0), "", []
    host.say("Work.")
    for number in range(1, 90):
        calls = []
        for name in rng.sample("abc", rng.choice([1, 1, 2])):
            roll, now = rng.random(), f"{name}_setting = {values[name]};"
            if roll < 0.25:
                calls.append(("read", {"path": f"src/{name}.py"}, f"{now}\n{filler(500, name)}"))
            elif roll < 0.45:
                calls.append(change(rng, name, number, now))
            elif roll < 0.65 and not calls:
                said = f"{number} {rng.choice(['passed', 'failed'])}"
                calls.append(("bash", {"command": "pytest -q"}, f"{filler(600)}\n{said} in 1s\n{filler(100)}"))
            else:
                calls.append(("bash", {"command": f"ls {number}{name}"}, filler(rng.choice([100, 2500]))))
        await host.step(*calls)
        text = host.requests[-1].text
        assert all(result[:30] in text for result in unseen)
        # Models that bind only the open turn need history in front of it, so there a line says what is older.
        is_marked = regime == "open_turn" and "older than this record" in text
        verdicts = re.findall(r"\b\d+ (?:passed|failed)\b", text)
        assert verdict in (verdicts if is_marked and verdict else verdicts[-1:] or [""])
        for name, value in values.items():
            if (shown := list(re.finditer(rf"{name}_setting = (\d+);", text))) and int(shown[-1][1]) != value:
                around = text[0 if is_marked else max(0, shown[-1].start() - 400) :]
                assert re.search(rf"may be out of date|has been changed since|changed up to .*src/{name}\.py", around)
        unseen = [call[2] for call in calls]
        for _, arguments, result in calls:
            verdict = (re.findall(r"\d+ (?:passed|failed)", result) or [verdict])[0]
            values |= {name: number for name in values if f"{name}_setting = {number};" in str(arguments)}
        if rng.random() < 0.05:
            await host.command("ctx-flush")
    assert host.rebuilds
    assert host.refusals == []


async def test_a_hidden_or_dropped_run_keeps_its_verdict(world):
    host = await world.host(summariser="silent")
    host.say("Work.")
    for said in ("2 failed", "63 passed"):
        await host.step(("bash", {"command": f"pytest -k {said[0]}"}, f"{filler(2000)}\n{said} in 1s"))
    await host.step(("ctx_reduce", {"drop": "3"}))
    await host.work(25, tokens=2500)
    results = list((await host.ask()).results.values())
    assert re.fullmatch(r"\[dropped §2§\] \d+ lines, failed: 2 failed in 1s; ctx_expand tag=2", results[0])
    assert results[1] == "[dropped §3§] passed: 63 passed in 1s"


async def test_a_summary_that_says_failed_is_followed_by_the_later_pass(world):
    host = await world.host(summariser=lambda _: "The tests ran, and 2 failed.")
    host.say("Work.")
    await host.step(("bash", {"command": "pytest tests/test_a.py"}, "2 failed"))
    await rebuilt(host)
    await host.step(("bash", {"command": "pytest"}, f"{filler(900)}\n63 passed"))
    for number in range(7):
        await host.step(("bash", {"command": f"make check-{number}"}, filler(900)))
    text = await rebuilt(host)
    assert text.rindex("2 failed") < text.index("`pytest` (message 29) passed: 63 passed")


async def test_steps_that_stay_come_before_the_summary_that_covers_them(world):
    host, source = await world.host(), filler(500)
    for prompt in ("First this.", "Then that."):
        host.say(prompt)
        await host.step(("bash", {"command": "ls"}, "a.py"))
    await host.step(("read", {"path": "a.py"}, source))
    text = await rebuilt(host)
    order = ["User [1]: First this.", "Then that.", source, "## 1-", "still shown above", "§17§"]
    assert sorted(order, key=text.index) == order


async def test_a_hidden_read_names_its_file_and_lines(world):
    host = await world.host(summariser="silent")
    host.say("Work.")
    await host.step(
        ("read", {"path": "a.py", "offset": 10, "limit": 300}, "def parse(text):\n" + "    pass\n" * 298 + "1")
    )
    await host.step(("write", {"path": "b.py", "content": "x"}, "Written."))
    await host.work(40, tokens=2500)
    request = await host.ask()
    assert next(iter(request.results.values())) == "[dropped §2§] lines 10-309 of a.py; ctx_expand tag=2"
    assert re.search(r"# a\.py · at message 3, lines 10-309\n10: def parse\(text\):\n", request.text)


async def test_forty_unseen_results_are_clipped_with_a_pointer_each(world):
    host = await world.host(window=16_000)
    host.say("Read them all.")
    await host.step(*[("read", {"path": f"{n}.txt"}, f"File {n}.\n{filler(800)}") for n in range(40)])
    results = list((await host.ask()).results.values())
    assert len(results) == 40
    assert all("File " in text and "left out to fit; ctx_expand tag=" in text for text in results)


async def test_the_result_of_a_call_too_large_to_show_is_still_shown(world):
    host = await world.host(window=16_000)
    host.say("Write it.")
    await host.step(("write", {"path": "huge.txt", "content": filler(30_000)}, "Refused: the disk is full."))
    assert "write huge.txt →\nRefused: the disk is full." in (await host.ask()).text


async def test_a_clipped_prompt_is_not_taken_for_a_placeholder(world):
    host = await world.host(window=16_000)
    host.say(f"[hidden: my own words] {filler(30_000)}")
    assert (await host.ask()).text.startswith("§1§ [hidden: my own words]")
    assert await host.tool("ctx_reduce", drop="1") == "Dropped tags: 1. Changes take effect on next message."


async def test_only_terminal_codes_and_redrawn_lines_go_before_the_model_has_read_a_result(world):
    host = await world.host()
    host.say("Build it.")
    noisy = "".join(f"\r\x1b[32mBuilding {n}%\x1b[0m" for n in range(101)) + "\r\nDone."
    call = await host.run(noisy)
    assert (await host.ask()).results[call] == "§2§ Building 100%\nDone."
    assert noisy in await host.tool("ctx_expand", tag=2)
