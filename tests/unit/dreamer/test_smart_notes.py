import pytest
from aiohttp import web

from magic_context.dreamer.checks import local
from magic_context.dreamer.schedule import Dreamer
from tests.unit.dreamer.support import DAY, HOUR, configure, dream

TASK = "evaluate-smart-notes"
OUT = {"type": "file", "path": "out.txt"}


async def write(caller, condition="When out.txt exists"):
    assert "pending" in await caller.tool("ctx_note", action="write", content="Ship it", surface_condition=condition)


async def note(caller):
    return (await caller.call("note.list"))["notes"][0]


async def test_a_condition_is_compiled_once_and_then_checked_for_free(daemon, host, model, clock, project):
    await write(host)
    model.play('Sure:\n```json\n{"type": "file", "path": "out.txt", "state": "exists", "text": null}\n```')
    for _ in range(3):
        clock.now += 900
        await daemon.get(Dreamer).turn()
    [check] = await host.call("dream.checks")
    assert (check["check"], check["result"], (await note(host))["status"]) == (OUT, "out.txt does not exist", "pending")
    assert len(await host.call("dream.runs")) == 1
    (project / "out.txt").touch()
    host.client.side_calls = False
    clock.now += 900
    await daemon.get(Dreamer).turn()
    assert ((await note(host))["evidence"], len(model.calls)) == ("out.txt exists", 1)
    assert "Ship it" not in str(model.calls), "only the condition needs to be sent"


async def test_a_note_that_awaits_a_model_holds_up_no_other(host, model, project):
    await write(host)
    model.play(OUT)
    await dream(host, TASK)
    await write(host, "When other.txt exists")
    host.client.side_calls = False
    (project / "out.txt").touch()
    run = await dream(host, TASK)
    assert (run["status"], run["changed"]) == ("waiting", 1)


async def test_a_new_condition_is_compiled_anew_even_if_it_comes_mid_run(host, model, project):
    async def meanwhile(_):
        await host.tool("ctx_note", action="update", note_ids=[1], surface_condition="When other.txt exists")
        return OUT

    (project / "out.txt").touch()
    await write(host)
    model.play(meanwhile, {"type": "file", "path": "other.txt"})
    await dream(host, TASK)
    await dream(host, TASK)
    assert (await note(host))["status"] == "pending" and len(model.calls) == 2


@pytest.mark.parametrize(
    ("condition", "check", "why"),
    [
        ("When the user says so", {"type": "uncheckable", "reason": "it needs {the user}"}, "it needs {the user}"),
        ("When ../out.txt exists", {"type": "file", "path": "../out.txt"}, "outside the project"),
        ("When v2.0 is tagged", {"type": "git_tag", "version": ">=2.0"}, "not a git repository"),
    ],
)
async def test_what_cannot_be_checked_is_reported_back(host, model, condition, check, why):
    await write(host, condition)
    model.play(check)
    await dream(host, TASK)
    found = await note(host)
    assert found["status"] == "ready" and "cannot be checked" in found["evidence"] and why in found["evidence"]


@pytest.mark.parametrize(
    "rubbish",
    [
        "import os; os.system('touch ran')",
        {"type": "shell", "command": "touch ran"},
        {"type": "file", "path": "out.txt", "unless": "it is empty"},
        {"type": "file", "path": "README.md", "state": "missing"},
        {"type": "git_tag"},
        {"type": "git_commit", "branch": "--output=ran"},
        {"type": "date", "after": "2022-01-01"},
        {"type": "all", "of": []},
        '{"type": "all", "of": [\n{"type": "file", "path": "out.txt", "state": "missing"},\n{"type": "fi',
        [OUT | {"state": "missing"}, OUT],
        '{"type":"json","version":8.3.1"}\n{"type":"json","state":"existing","changed":true}',  # from SmolLM2-135M
        '{"type": "any", "of": [{"type": "file", "path": "out.txt", "state": "missing"}, {"type": "fi',
    ],
)
async def test_rubbish_is_never_run_and_the_note_is_given_back_in_the_end(host, model, project, rubbish):
    await write(host)
    model.otherwise = rubbish
    assert (await dream(host, TASK))["status"] == "failed" and (await note(host))["status"] == "pending"
    for _ in range(3):
        await dream(host, TASK)
    assert "could not turn it into a check" in (await note(host))["evidence"]
    assert len(model.calls) == 6 and not list(project.iterdir())


async def test_a_page_is_asked_hourly_and_given_up_only_after_days_of_failure(daemon, host, model, serve, clock):
    server = await serve(lambda _: web.Response(status=500))
    configure(dreamer={"allow_hosts": [server.place]})
    await write(host, f"When {server.address} says ready")
    model.play({"type": "web", "url": server.address, "state": "contains", "text": "ready"})
    for _ in range(24):
        clock.now += 900
        await daemon.get(Dreamer).turn()
    assert len(server.seen) == 6 and (await note(host))["status"] == "pending"
    clock.now += 3 * DAY
    await dream(host, TASK)
    assert "failed for days" in (await note(host))["evidence"]


async def test_githubs_rate_limit_is_waited_out(host, model, serve, clock):
    headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(clock.now + HOUR))}
    replies = [
        web.json_response({"message": "API rate limit exceeded"}, status=403, headers=headers),
        {"state": "closed"},
    ]
    server = await serve(lambda _: replies.pop(0))
    configure(dreamer={"github": {"api_url": server.address}})
    await write(host, "When acme/lib#12 is closed")
    model.play({"type": "github_issue", "repo": "acme/lib", "number": "12"})
    assert "rate limit" in (await dream(host, TASK))["detail"]
    await dream(host, TASK)
    assert len(server.seen) == 1
    clock.now += HOUR
    await dream(host, TASK)
    assert (await note(host))["evidence"] == "acme/lib#12 is closed"


async def test_a_model_that_bills_and_fails_is_not_asked_every_quarter_hour(daemon, host, model, clock):
    await write(host)
    model.otherwise = "<think>It thinks until it is cut off"
    for _ in range(96):
        clock.now += 900
        await daemon.get(Dreamer).turn()
    assert 3 <= len(model.calls) <= 12 and (await note(host))["status"] == "pending"
    model.play(OUT)
    await dream(host, TASK)
    assert (await host.call("dream.checks"))[0]["check"] == OUT, "the user need not wait"


async def test_a_check_that_crashes_is_compiled_once_and_holds_up_no_other(host, model, project, monkeypatch):
    monkeypatch.setattr(local, "date", lambda *_: 1 / 0)
    await write(host, "In 2090")
    await write(host)
    model.play({"type": "date", "after": "2090-01-01"}, OUT)
    await dream(host, TASK)
    (project / "out.txt").touch()
    run = await dream(host, TASK)
    assert (run["changed"], len(model.calls)) == (1, 2) and "ZeroDivisionError" in run["detail"]


async def test_half_an_emoji_in_a_compiled_check_is_harmless(host, model):
    await write(host, "When out.txt says ready")
    model.play(OUT | {"state": "contains", "text": "ready \ud83d"})
    assert (await dream(host, TASK))["status"] == "done"
