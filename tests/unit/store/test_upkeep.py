import asyncio
import itertools

import pytest

from magic_context import paths
from magic_context.errors import UserError
from magic_context.search.indexer import Indexer
from magic_context.store import files
from magic_context.store.tables.dreamer import RunRow
from magic_context.store.tables.search import DocumentVectorRow
from magic_context.store.tables.sessions import SessionRow
from magic_context.upkeep import forget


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


async def test_a_forgotten_session_leaves_no_byte_behind(connect, project):
    host = await connect(host="pi")
    await converse(host, "secret", "zqxjkv")
    await converse(host, "other", "wombat")
    arguments = {"action": "write", "category": "NAMING", "content": "The code name is zqxjkv."}
    await host.call("tool.call", name="ctx_memory", arguments=arguments, session="secret")
    counts = {"session": 1, "message": 3, "memory": 1, "note": 0}
    answer = {"name": f"'Tell me about zqxjkv.', from pi in {project}", "counts": counts}
    assert await host.call("forget", session="secret", dry_run=True) == answer
    assert "events.jsonl" in on_disk("zqxjkv")
    assert await host.call("forget", session="secret") == answer
    assert not on_disk("qxjkv")
    assert "wombat" in await host.tool("ctx_search", query="wombat")
    with pytest.raises(UserError, match="no session 'secret'"):
        await host.call("forget", session="secret")


async def test_a_forgotten_fact_leaves_what_quotes_it(connect, daemon):
    host, other = await connect(host="pi", switches={"remember": True}), await connect(name="other")
    await converse(host, "secret", "wombat")
    fact = {"subject": "the project", "predicate": "code name"}
    await host.call("tool.call", name="remember", arguments=fact | {"object": "zqxjkv"}, session="secret")
    assert (await other.call("memory.add", **fact, object="quokka"))["displaced"]
    held = [{"action": "merge", "targets": {"1": 1}, "reason": "Same.", "content": "It was zqxjkv."}]
    await daemon.store.write(
        RunRow.insert(task="curate", project="p", status="asks", held=held, started=0, updated=0).execute
    )
    await daemon.store.write(DocumentVectorRow.insert(digest=b"its text", vector=b"zqxjkv").execute)
    await host.call("forget", session="secret")
    assert not on_disk("qxjkv")
    assert (await other.call("memory.get", id=2))["object"] == "quokka"


async def test_forgetting_ends_while_others_work_and_although_its_caller_leaves(connect, daemon, monkeypatch):
    monkeypatch.setattr(forget, "_MERGED_PAGES", 1)
    host = await connect(host="pi")
    for key in ("kept", "zqxjkv"):
        messages = [{"role": "user", "content": " ".join(f"{key}{n}x{m}" for m in range(40))} for n in range(120)]
        await host.call("session.record", session=key, messages=messages)
    await daemon.get(Indexer).catch_up()
    caller = asyncio.create_task(host.call("forget", session="zqxjkv"))
    while "zqxjkv" in await keys(daemon):
        pass
    caller.cancel()
    names = (f"busy{number}" for number in itertools.count())
    while on_disk("qxjkv"):
        await converse(host, next(names), "wombat")
    assert "kept7x7" in await host.tool("ctx_search", query="kept7x7")


async def test_forget_says_when_a_reader_keeps_the_text_in_the_journal(connect, monkeypatch):
    monkeypatch.setattr("magic_context.store.database._JOURNAL_TRIES", 1)
    host = await connect(host="pi")
    await converse(host, "secret", "zqxjkv")
    with files.opened(paths.database()) as reader:
        reader.executescript("BEGIN; SELECT * FROM session")
        with pytest.raises(UserError, match="stays in the database's journal"):
            await host.call("forget", session="secret")


async def test_a_forgotten_project_leaves_no_byte_behind_and_can_start_again(connect, daemon, tmp_path):
    (tmp_path / "zqxjkv").mkdir()
    host, neighbour = await connect(host="pi", directory=str(tmp_path / "zqxjkv")), await connect(host="pi")
    await converse(host, "a", "zqxjkv")
    await host.tool("ctx_memory", action="write", category="NAMING", content="It is zqxjkv.")
    await host.tool("ctx_note", action="write", content="Remember zqxjkv.")
    await converse(neighbour, "b", "wombat")
    assert (await host.call("forget", project=str(tmp_path / "zqxjkv")))["counts"]["note"] == 1
    assert not on_disk("qxjkv")
    assert await keys(daemon) == ["b"]
    await converse(host, "a", "quokka")
    assert "quokka" in await host.tool("ctx_search", query="quokka")
    assert (await host.call("forget", project=str(tmp_path / "zqxjkv")))["counts"]["session"] == 1
