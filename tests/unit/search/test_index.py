"""Who sees what, and how the index follows the store."""

import asyncio

import pytest

from magic_context.search import index, indexer
from magic_context.search.hits import Sight
from magic_context.store.database import db
from magic_context.store.tables.search import PassageRow, ShelfRow
from magic_context.transcript.message import Message, Part

KEY = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def places(hits):
    return [(hit.session, hit.ordinal) for hit in hits]


async def test_projects_do_not_see_each_other(history, tmp_path):
    (other := tmp_path / "elsewhere" / "project").mkdir(parents=True)
    await history.add("zebra here")
    await history.add("zebra there", directory=other)
    assert await history.texts("zebra") == ["zebra here"]
    assert await history.texts("zebra", directory=other) == ["zebra there"]


async def test_what_is_in_view_is_skipped_however_much_of_it_matches(history):
    session = await history.add(*["zebra zebra"] * 200, "one zebra, dropped from the live tail", "zebra zebra")
    sight = Sight(session, 202, frozenset(range(1, 203)) - {201})
    assert places(await history.hits("zebra", sight=sight)) == [(session, 201)]


async def test_a_fork_finds_its_history_once_and_as_its_own_even_without_its_parent(history):
    parent = await history.add("the zebra plan", "in view")
    fork = await history.add("the zebra plan", "in view", "onward", inherited=2)
    sight = Sight(fork, 3, frozenset({2, 3}))
    assert places(await history.hits("zebra")) == [(parent, 1)]
    assert places(await history.hits("zebra", sight=sight)) == [(fork, 1)]
    assert await history.hits("view", sight=sight) == []
    await history.delete(parent)
    assert places(await history.hits("zebra")) == [(fork, 1)]


async def test_a_fork_in_another_project_has_its_own_copy(history, tmp_path):
    parent = await history.add("the zebra plan")
    fork = await history.add("the zebra plan", inherited=1, directory=tmp_path)
    assert places(await history.hits("zebra", directory=tmp_path)) == [(fork, 1)]
    await history.delete(parent)
    assert await history.hits("zebra") == []


async def test_deleting_a_session_leaves_nothing_of_it(history, daemon):
    session = await history.add("zebra", "giraffe")
    await history.search("zebra")
    await history.delete(session)

    def left():
        shelf = ShelfRow.get()
        return shelf.passages, shelf.length, db.execute_sql("SELECT count(*) FROM passage_terms").fetchone()[0]

    assert await daemon.store.read(left) == (0, 0, 0)


async def test_messages_are_indexed_without_being_asked(history, daemon, monkeypatch):
    monkeypatch.setattr(indexer, "QUIET", 0.01)
    await history.add("zebra")
    async with asyncio.timeout(20):
        while (await daemon.get(indexer.Indexer).status())["unindexed_messages"]:
            await asyncio.sleep(0.01)
    assert await daemon.store.read(PassageRow.select().count) == 1


async def test_indexing_again_after_an_interruption_adds_nothing_twice(history, daemon):
    await history.add("zebra " * 1000)
    await history.search("zebra")
    before = await daemon.store.read(PassageRow.select().count)
    await daemon.store.write(lambda: index.set_state(message=0))
    await history.search("zebra")
    assert await daemon.store.read(PassageRow.select().count) == before > 1


@pytest.mark.parametrize("padding", [0, 500])
async def test_credentials_are_masked_for_everyone_but_their_own_session(history, padding):
    text = "filler " * padding + f"deploy env: GITHUB_TOKEN={KEY} " + "filler " * padding
    session = await history.add(Message("tool", (Part("result", text, "1", "bash"),)))
    assert KEY in (await history.texts("deploy env", sight=Sight(session, 1)))[0]
    for sight in (None, Sight(session + 1, 1)):
        for width in (50, 70, 90, 2000):
            (shown,) = await history.texts("deploy env", sight=sight, width=width)
            assert "deploy" in shown and KEY[:8] not in shown


@pytest.mark.parametrize("ticks", range(4))
async def test_the_indexer_stops_even_as_a_message_arrives(history, daemon, ticks):
    await history.add("zebra")
    lull = asyncio.create_task(daemon.get(indexer.Indexer)._lull())
    await asyncio.sleep(0.01)
    daemon.changed("messages")
    for _ in range(ticks):
        await asyncio.sleep(0)
    lull.cancel()
    await asyncio.wait([lull])
    assert lull.cancelled()
