"""Retention deletes only what we made, only what helps, and only after a warning."""

import re
from types import SimpleNamespace

import pytest

from magic_context import paths
from magic_context.server import app
from magic_context.sessions import workdir
from magic_context.store import inspection
from magic_context.store.tables.sessions import SessionRow
from magic_context.upkeep.retention import DAY, GRACE, Retention
from tests.rig.sandbox import write
from tests.unit.dreamer.support import Clock
from tests.unit.store.test_upkeep import converse, keys, on_disk


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def daemon(home, clock):
    async with app.running(clock) as running:
        yield running


@pytest.fixture
async def host(connect):
    return await connect(host="pi")


@pytest.fixture
def stored(host, daemon, clock):
    async def stored(key, days, size=20_000):
        await converse(host, key, key, size)
        await daemon.store.write(SessionRow.update(updated=clock.now - days * DAY).where(SessionRow.key == key).execute)

    return stored


@pytest.fixture
def left_with(host, daemon, clock):
    """The sessions that outlast these settings, a warning and the wait after it. Those in use stay in use."""

    async def left_with(**settings):
        write(paths.config_file(), {"retention": settings})
        await host.call("status")
        clock.now += GRACE
        await daemon.store.write(SessionRow.update(updated=SessionRow.updated + GRACE).execute)
        await daemon.get(Retention).prune()
        return await keys(daemon)

    return left_with


async def test_the_oldest_are_pruned_and_what_is_in_use_is_spared(host, stored, left_with):
    for key, days in (("ancient", 90), ("old", 20), ("recent", 5), ("today", 0)):
        await stored(key, days)
    assert len(await left_with()) == len(await left_with(days=1, max_megabytes="lots")) == 4
    assert await left_with(days=30) == ["old", "recent", "today"]
    limit = inspection.disk_use()["total"] - 200_000
    assert await left_with(max_megabytes=limit / 10**6) == ["recent", "today"]
    assert inspection.disk_use()["total"] < limit
    reply = await host.call("tool.call", name="ctx_expand", arguments={"session": 1, "message": 1}, session="today")
    assert re.fullmatch(r"Session 1 was pruned on [\d-]+, under the setting retention.days.", reply["text"])
    await host.call("forget", session="ancient")
    assert not on_disk("ancient")
    assert await host.tool("ctx_expand", session=1, message=1) == "This project has no session 1."


async def test_one_large_session_costs_no_other_its_place(host, daemon, stored, left_with):
    await stored("small", 9, size=100)
    await stored("large", 0, size=70_000)
    assert await left_with(max_megabytes=1) == ["large", "small"]
    assert "would not be enough" in (await host.call("status"))["attention"][0]
    await daemon.store.write(SessionRow.update(updated=SessionRow.updated - 2 * DAY).execute)
    assert await left_with(max_megabytes=1) == ["small"]


async def test_nothing_is_deleted_until_the_user_has_had_time_to_act(connect, daemon, stored, clock):
    async def after(days):
        clock.now += days * DAY
        await daemon.get(Retention).prune()
        return await keys(daemon)

    await stored("old", 90, size=1)
    write(paths.config_file(), {"retention": {"days": 60}})
    assert await after(0) == await after(10) == ["old"]  # nobody was there to be told
    shown = []
    await connect(SimpleNamespace(notify=lambda method, params: shown.append(params["text"])), host="pi")
    assert await after(0) == await after(2) == ["old"]
    [warning] = shown
    assert "1 idle session to keep within retention.days" in warning
    write(paths.config_file(), {"retention": {"days": 6}})
    assert await after(2) == ["old"] and len(shown) == 2
    assert await after(3) == []


async def test_the_notes_of_a_pruned_session_stay_its_own(host, stored, left_with):
    await stored("old", 90, size=1)
    await host.call("tool.call", name="ctx_note", arguments={"action": "write", "content": "Feed yaks."}, session="old")
    await stored("new", 0, size=1)
    assert await left_with(days=30) == ["new"]
    notes = (await host.call("tool.call", name="ctx_note", arguments={"action": "read"}, session="new"))["text"]
    assert "yaks" not in notes and "1 open in other sessions" in notes
    assert (await host.call("forget", session="old"))["counts"]["note"] == 1


async def test_the_users_own_files_in_our_folder_stay(host, stored, left_with):
    names = ("sessions/diary.txt", "sessions/2024/a.txt", "sessions/1/a.txt", "sessions/7/logs/events.jsonl")
    theirs = [write(paths.data_dir() / name, "Mine.") for name in (*names, "backups/20240101-120000-before-deploy.db")]
    await stored("old", 90, size=1)
    orphan = write(workdir.event_log(9), workdir.event_log(1).read_text())
    copy = write(paths.backups() / "20240101-120000-before-format-2.db", "Ours.")
    assert await left_with(days=30) == []
    assert [path.read_text() for path in theirs] == ["Mine."] * 5
    assert not any(path.exists() for path in (orphan.parents[1], copy, workdir.event_log(1).parent))
