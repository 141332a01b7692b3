import asyncio
import shutil
import time
from datetime import datetime

import pytest

from magic_context.config.live import Config
from magic_context.dreamer import cron
from magic_context.dreamer.command import ctx_dream
from magic_context.dreamer.schedule import Dreamer
from magic_context.errors import UserError
from magic_context.server import app
from tests.conftest import Caller
from tests.unit.dreamer.support import DAY, DONE, HOUR, configure, dream, never, remember, until

NIGHTLY_CURATE = {"tasks": {"curate": {"schedule": "0 3 * * *"}, "verify": {"schedule": ""}}}


@pytest.fixture(autouse=True)
def nightly_curate(home):
    configure(dreamer=NIGHTLY_CURATE)


@pytest.fixture
def later(daemon, clock):
    async def later(seconds):
        clock.now += seconds
        await daemon.get(Dreamer).turn()

    return later


async def states(caller):
    return {task["name"]: task for task in (await caller.call("dream.status"))["tasks"]}


async def test_a_fresh_install_waits_for_the_first_scheduled_time(host, model, later):
    await remember(host, "Jobs run in a queue.", "The cache is Redis.")
    await later(14 * HOUR)
    assert not model.calls and (await states(host))["curate"]["state"] == "scheduled"
    await later(HOUR)
    [run] = await host.call("dream.runs")
    assert (run["task"], run["status"], run["tokens"], len(model.calls)) == ("curate", "done", 110, 1)


async def test_with_no_work_there_is_no_call_and_no_record(host, model, later):
    for _ in range(8):
        await later(DAY)
    assert not model.calls and not await host.call("dream.runs")


async def test_runs_missed_in_a_long_sleep_happen_once_at_the_first_sign_of_life(daemon, host, model, clock, later):
    configure(dreamer=NIGHTLY_CURATE | {"quiet_seconds": 0})
    await remember(host, "Jobs run in a queue.", "The cache is Redis.")
    await later(0)
    clock.now += 9 * DAY
    daemon.changed("messages")
    await until(lambda: model.calls)
    await later(0)
    await remember(host, "Logs go to stderr.")
    await later(HOUR)
    assert len(model.calls) == 1


async def test_a_clock_set_back_neither_repeats_a_run_nor_stalls_the_schedule(host, model, later):
    await remember(host, "Jobs run in a queue.", "The cache is Redis.")
    await later(15 * HOUR)
    await remember(host, "Logs go to stderr.")
    await later(-HOUR)
    await later(HOUR)
    assert len(model.calls) == 1
    await later(-400 * DAY)
    await later(DAY)
    assert len(model.calls) == 2


@pytest.mark.parametrize("start", ["2026-03-07", "2026-10-31"])
@pytest.mark.parametrize("expression", ["30 1 * * *", "30 2 * * *"])
def test_a_change_of_summer_time_gives_one_run_a_day(monkeypatch, start, expression):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        last, days = datetime.fromisoformat(start).timestamp(), []
        for now in range(int(last), int(last) + 3 * DAY - HOUR, 600):
            if cron.following(expression, last) <= now:
                last = now
                days.append(datetime.fromtimestamp(now).day)
    time.tzset()
    assert len(days) == len(set(days)) == 3


async def test_a_run_cut_off_by_a_restart_resumes_where_it_was(clock, model, project):
    async def join(daemon):
        caller = Caller(daemon, model)
        await caller.call("initialize", directory=str(project), side_calls=True)
        await daemon.get(Dreamer).turn()
        return caller

    async with app.running(clock) as daemon:
        await remember(await join(daemon), *(f"Service {n} listens on port {8000 + n}." for n in range(30)))
        model.play(DONE, never)
        clock.now += DAY
        daemon.changed("clients")
        await until(lambda: len(model.calls) == 2)
    async with app.running(clock) as daemon:
        [run] = await (await join(daemon)).call("dream.runs")
    assert run["status"] == "done" and len(model.calls) == 3
    assert model.calls[2]["prompt"] == model.calls[1]["prompt"] != model.calls[0]["prompt"]


async def test_without_a_model_a_task_waits_and_goes_on_when_a_host_opens(connect, model, later):
    user = await connect()
    await remember(user, "Jobs run in a queue.", "The cache is Redis.")
    await later(DAY)
    await later(DAY)
    waiting = (await states(user))["curate"]
    assert waiting["state"] == "waiting" and "No model is at hand" in waiting["reason"]
    await connect(model, side_calls=True)
    await until(lambda: model.calls)
    await later(0)
    assert [run["status"] for run in await user.call("dream.runs")] == ["done"]


async def test_at_the_cap_work_waits_for_the_next_day(host, model, later):
    configure(dreamer=NIGHTLY_CURATE, side_calls={"daily_tokens": 12_000})
    model.usage = {"input": 1500, "output": 1500}
    await remember(host, *(f"Service {n} listens on port {8000 + n}." for n in range(30)))
    assert (await dream(host, "curate"))["status"] == "waiting"
    await later(11 * HOUR)
    assert (len(model.calls), len(model.notices)) == (1, 1)
    await later(HOUR)
    assert len(model.calls) == 2 and (await states(host))["curate"]["state"] == "scheduled"


async def test_a_failure_is_shown_until_a_run_succeeds(host, model):
    await remember(host, "Jobs run in a queue.", "The cache is Redis.")
    model.play(UserError("Invalid key"))
    await dream(host, "curate")
    assert "Invalid key" in (await host.call("dream.status"))["attention"][0]
    await dream(host, "curate")
    assert not (await host.call("dream.status"))["attention"]


async def test_runs_never_overlap(host, model):
    await remember(host, "Jobs run in a queue.", "The cache is Redis.")
    await asyncio.gather(*(dream(host, "curate") for _ in range(4)))
    assert len(model.calls) == 1


async def test_scheduled_work_gives_way_to_sessions_unless_the_user_asks_for_it(daemon, host, model, clock):
    configure(dreamer=NIGHTLY_CURATE | {"quiet_seconds": 200})
    await remember(host, "Jobs run in a queue.", "The cache is Redis.")
    clock.now += DAY
    daemon.changed("messages")
    async with asyncio.timeout(60):
        while (await states(host))["curate"]["state"] != "running":
            await asyncio.sleep(0.005)
    await asyncio.sleep(0.05)
    assert not model.calls
    await dream(host, "curate")
    assert len(model.calls) == 1


async def test_disable_stops_everything(host, model, later):
    await remember(host, "Jobs run in a queue.", "The cache is Redis.")
    configure(dreamer={"disable": True})
    await later(8 * DAY)
    with pytest.raises(UserError, match=r"dreamer\.disable"):
        await dream(host, "curate")
    assert "dreamer.disable" in await host.tool("ctx_note", action="write", content="x", surface_condition="y")
    assert not model.calls and {task["state"] for task in (await states(host)).values()} == {"off"}


async def test_switches_follow_the_host_that_started_last(daemon, host, connect, model, later):
    await remember(host, "Jobs run in a queue.", "The cache is Redis.")
    await host.tool("ctx_note", action="write", content="Ship", surface_condition="When out.txt exists")
    configure(smart_notes={"enabled": False}, memory={"enabled": False})
    assert len(await states(host)) == 5
    restarted = await connect()
    assert await states(host) == {}
    daemon.clients.remove(restarted.client)
    await later(8 * DAY)
    assert await states(host) == {} and not model.calls and not await host.call("dream.runs")


async def test_a_project_whose_folder_is_gone_is_left_alone(host, model, later, project):
    await remember(host, "Jobs run in a queue.", "The cache is Redis.")
    shutil.rmtree(project)
    await later(8 * DAY)
    assert not model.calls


async def test_an_endpoint_with_something_to_tend_keeps_the_daemon_and_needs_no_host(daemon, host, later, serve):
    async def stays(**side_calls):
        configure(dreamer=NIGHTLY_CURATE, side_calls=side_calls)
        await later(0)
        return daemon.get(Dreamer).keeps_alive()

    server = await serve(lambda _: {"choices": [{"message": {"content": '{"tool": "done"}'}}]})
    endpoint = {"url": server.address, "model": "m"}
    assert not await stays(endpoint=endpoint)
    await remember(host, "Jobs run in a queue.", "The cache is Redis.")
    daemon.clients.clear()
    assert not await stays() and await stays(endpoint=endpoint)
    await later(DAY)
    assert len(server.seen) == 1


async def test_the_slash_command(daemon, host, model, project):
    def say(line):
        return ctx_dream(daemon, host.client, str(project), line)

    await remember(host, "Jobs run in a queue.", "The cache is Redis.")
    assert "review memory #2: The cache is Redis." in await say("curate --dry-run")
    assert not model.calls and await say("runs") == "No run has been recorded yet."
    model.play([{"tool": "ctx_memory", "action": "archive", "ids": [1], "reason": "passing"}, DONE])
    assert "memory #1 archived: passing" in await say("Curate")
    assert "Reverted memory #1" in await say("undo 1")
    for line, error in (("curat", "Did you mean curate"), ("undo", "RUN"), ("show " + "9" * 30, "no run")):
        with pytest.raises(UserError, match=error):
            await say(line)


def test_a_bad_cron_expression_is_reported_and_the_default_serves():
    configure(dreamer={"tasks": {"verify": {"schedule": "every day"}, "promote-primers": {"schedule": ""}}})
    resolved = Config().resolve()
    assert "not a cron expression" in resolved.problems[0].text
    assert resolved.settings.dreamer.tasks.verify.schedule is None
    assert resolved.settings.dreamer.tasks.promote_primers.schedule == ""
