import pytest

from magic_context import paths
from magic_context.errors import UserError
from magic_context.search.indexer import Indexer
from magic_context.store import inspection
from magic_context.store.tables.sessions import SessionRow
from magic_context.upkeep.retention import DAY, Retention
from tests.rig.sandbox import write


async def converse(host, session, word, size=1):
    call = {"type": "toolCall", "id": "c", "name": "bash", "arguments": {"command": f"cat {word}"}}
    messages = [
        {"role": "user", "content": f"Tell me about {word}."},
        {"role": "assistant", "content": [call]},
        {"role": "toolResult", "toolCallId": "c", "toolName": "bash", "content": f"{word} is here. " * size},
    ]
    await host.call("session.record", session=session, keep=0, messages=messages)
    await host.daemon.get(Indexer).catch_up()


def on_disk(word):
    return [path.name for path in paths.data_dir().rglob("*") if path.is_file() and word.encode() in path.read_bytes()]


async def keys(daemon):
    return await daemon.store.read(lambda: sorted(row.key for row in SessionRow.select()))


async def test_a_forgotten_session_leaves_no_byte_behind(connect, daemon):
    host = await connect(host="pi")
    await converse(host, "secret", "zqxjkv")
    await converse(host, "other", "wombat")
    arguments = {"action": "write", "category": "NAMING", "content": "The code name is zqxjkv."}
    await host.call("tool.call", name="ctx_memory", arguments=arguments, session="secret")
    counts = {"session": 1, "message": 3, "memory": 1, "note": 0}
    assert await host.call("forget", session="secret", dry_run=True) == counts
    assert "events.jsonl" in on_disk("zqxjkv")
    assert await host.call("forget", session="secret") == counts
    assert not on_disk("qxjkv")
    assert "wombat" in await host.tool("ctx_search", query="wombat")
    with pytest.raises(UserError, match="no session 'secret'"):
        await host.call("forget", session="secret")


async def test_a_forgotten_project_leaves_no_byte_behind_and_can_start_again(connect, daemon, tmp_path):
    (tmp_path / "zqxjkv").mkdir()
    host, neighbour = await connect(host="pi", directory=str(tmp_path / "zqxjkv")), await connect(host="pi")
    await converse(host, "a", "zqxjkv")
    await host.tool("ctx_memory", action="write", category="NAMING", content="It is zqxjkv.")
    await host.tool("ctx_note", action="write", content="Remember zqxjkv.")
    await converse(neighbour, "b", "wombat")
    assert (await host.call("forget", project=str(tmp_path / "zqxjkv")))["note"] == 1
    assert not on_disk("qxjkv")
    assert await keys(daemon) == ["b"]
    await converse(host, "a", "quokka")
    assert "quokka" in await host.tool("ctx_search", query="quokka")
    assert (await host.call("forget", project=str(tmp_path / "zqxjkv")))["session"] == 1


async def test_retention_prunes_the_oldest_and_spares_what_is_in_use(connect, daemon):
    host, retention = await connect(host="pi"), daemon.get(Retention)
    for key, days in (("ancient", 90), ("old", 20), ("recent", 5), ("today", 0)):
        await converse(host, key, key, size=20_000)
        await daemon.store.write(
            SessionRow.update(updated=daemon.clock() - days * DAY).where(SessionRow.key == key).execute
        )

    async def left_with(**settings):
        write(paths.config_file(), {"retention": settings})
        await retention.prune()
        return await keys(daemon)

    assert len(await left_with()) == len(await left_with(days=1, max_megabytes="lots")) == 4
    assert await left_with(days=30) == ["old", "recent", "today"]
    limit = inspection.disk_use()["total"] - 200_000
    assert await left_with(max_megabytes=limit / 10**6) == ["recent", "today"]
    assert inspection.disk_use()["total"] < limit
    assert await left_with(max_megabytes=0.01) == ["today"]
    assert "retention.max_megabytes" in (await host.call("status"))["attention"][0]
    reply = await host.call("tool.call", name="ctx_expand", arguments={"session": 1, "message": 1}, session="today")
    assert "pruned" in reply["text"]
