"""`replay` believes the usage that a session file records."""

import json

import pytest

from tests.rig.sandbox import write


def claude_code(path, fixed, pause=5, lives=None, steps=12):
    """Commands, each of which adds 1,100 tokens. Returns the usage of each request."""
    rows, usages = [], []

    def add(kind, seconds, **message):
        time = f"2026-03-02T{9 + seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}+00:00"
        place = {"uuid": f"u{len(rows)}", "parentUuid": f"u{len(rows) - 1}" if rows else None, "sessionId": "s"}
        rows.append(place | {"type": kind, "timestamp": time, "cwd": "/project", "message": message})

    add("user", 0, content="Run each check in turn.")
    for n in range(steps):
        read = fixed + 1100 * (n - 1) if n and (pause < 300 or lives) else 0
        written = fixed + 1100 * n - read
        usages.append({"cache_read_input_tokens": read, "cache_creation_input_tokens": written, "output_tokens": 40})
        usage = usages[-1] | {"cache_creation": {lives: written} if lives else None}
        call = {"type": "tool_use", "id": f"toolu_{n}", "name": "Bash", "input": {"command": f"./check {n}"}}
        add("assistant", n * pause, id=f"m{n}", model="claude-opus-4-6", content=[call], usage=usage)
        output = "\n".join(f"check {n}.{line} of the billing suite passed" for line in range(80))
        add("user", n * pause, content=[{"type": "tool_result", "tool_use_id": call["id"], "content": output}])
    write(path, "\n".join(map(json.dumps, rows)))
    return usages


async def replayed(run, path, *options):
    [session] = json.loads(await run("replay", path, "--json", *options))["sessions"]
    return session


@pytest.mark.parametrize(("fixed", "window"), [(45_000, 200_000), (300_000, 1_000_000)])
async def test_the_fixed_prompt_and_the_window_come_from_the_recording(run, tmp_path, fixed, window):
    claude_code(path := tmp_path / "session.jsonl", fixed)
    for options in ([], ["--window", window]):  # with the option, the host is modelled
        session = await replayed(run, path, *options)
        assert session["window"] == window
        assert session["fixed_prompt"] == pytest.approx(fixed, rel=0.02)
        assert session["host_mean_size"] == pytest.approx(fixed + 1100 * 5.5, rel=0.01)
        assert 1 < session["ratio"] < 1.1  # too short to repay our tools


@pytest.mark.parametrize(("lives", "write_price"), [(None, 1.25), ("ephemeral_1h_input_tokens", 2)])
async def test_pauses_cost_what_they_did(run, tmp_path, lives, write_price):
    usages = claude_code(path := tmp_path / "session.jsonl", 20_000, pause=600, lives=lives)
    session = await replayed(run, path)
    bill = sum(
        0.1 * each["cache_read_input_tokens"] + write_price * each["cache_creation_input_tokens"] for each in usages
    )
    assert session["host_cost"] == pytest.approx(bill, abs=1)
    assert session["ratio"] == pytest.approx(1, abs=0.15)


async def test_a_loss_is_called_one_and_dollars_say_which_sessions_they_cover(run, tmp_path):
    claude_code(tmp_path / "claude.jsonl", 45_000)
    usage = {"input": 50_000, "output": 10, "cost": {"input": 0.25, "output": 0.0003}}
    reply = {"role": "assistant", "content": [{"type": "text", "text": "Hello."}], "model": "main", "usage": usage}
    messages = [{"type": "message", "message": each} for each in ({"role": "user", "content": "Hello."}, reply)]
    write(tmp_path / "pi.jsonl", "\n".join(map(json.dumps, [{"type": "session", "id": "p"}, *messages])))
    shown = " ".join((await run("replay", tmp_path / "claude.jsonl", tmp_path / "pi.jsonl")).split())
    assert "% more ($0.00" in shown and "more in the 1 session with prices). With output, the whole bill is" in shown


async def test_the_modelled_host_compacts_when_claude_code_does(run, tmp_path):
    claude_code(path := tmp_path / "session.jsonl", 20_000, steps=60)
    assert (await replayed(run, path, "--window", 100_000))["host_peak_size"] == pytest.approx(67_000, abs=1100)
