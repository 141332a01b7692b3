import json

import pytest

from magic_context.memory import notes
from magic_context.memory.versions import Stamp
from magic_context.search.hits import Sight
from magic_context.store.tables.memory import NoteRow
from tests.unit.memory.support import TOKEN, briefed, in_session


async def note(caller, action, **arguments):
    return await caller.tool("ctx_note", action=action, **arguments)


def ids(listing):
    return [int(line[1:].split()[0]) for line in listing.splitlines() if line.startswith("#")]


@pytest.fixture
async def one_of_each(agent, daemon):
    """Note 1 is active, 2 pending, 3 ready and 4 dismissed."""
    await note(agent, "write", content="plain", note_ids=[99])
    assert await note(agent, "write", content="wait", surface_condition="v2 is out") == "Smart note #2 saved (pending)."
    await note(agent, "write", content="rerun", surface_condition="v1 is out")
    await daemon.store.write(lambda: notes.surface(NoteRow.get_by_id(3), "tag v1 exists", Stamp("dreamer", 0)))
    await note(agent, "write", content="done")
    await note(agent, "dismiss", note_ids=[4])


async def test_filters_and_pages(agent, one_of_each):
    expected = {None: [3, 2, 1], "all": [4, 3, 2, 1], "active": [1], "pending": [2], "ready": [3], "dismissed": [4]}
    assert {name: ids(await note(agent, "read", filter=name)) for name in expected} == expected
    page = await note(agent, "read", filter="all", limit=2, offset=1)
    assert ids(page) == [3, 2] and "offset=3" in page


async def test_only_a_ready_note_surfaces_and_a_new_condition_hides_it_again(agent, one_of_each):
    (line,) = (await briefed(agent))["ready-notes"].values()
    assert "rerun" in line and "tag v1 exists" in line
    await note(agent, "update", note_ids=[3], surface_condition="v3 is out")
    assert await briefed(agent) == {}


async def test_a_long_note_is_whole_when_read_by_id(agent):
    await note(agent, "write", content="finding " * 100 + "END")
    assert "END" not in await note(agent, "read")
    assert "END" in await note(agent, "read", note_ids=[1])


async def test_id_rules_and_other_projects(agent, neighbour):
    await note(neighbour, "write", content="theirs")
    assert await note(agent, "dismiss", note_ids=[1, 2]) == "Note #1 not found.\nNote #2 not found."
    assert "exactly one" in await note(neighbour, "update", note_ids=[1, 2], content="x")
    assert "1 to 50" in await note(neighbour, "dismiss", note_ids=list(range(51)))
    assert "GitHub token" in await note(neighbour, "update", note_ids=[1], content=TOKEN)
    assert "theirs" in await note(neighbour, "read")


async def test_a_note_and_its_anchor_belong_to_its_session(agent):
    here, there = Sight(session=1, head=512), Sight(session=2, head=3)
    await in_session(agent, here, "ctx_note", action="write", content="retry the upload")
    assert "↳ @msg 512" in await in_session(agent, here, "ctx_note", action="read")
    assert "1 open in other sessions" in await in_session(agent, there, "ctx_note", action="read")
    everything = await in_session(agent, there, "ctx_note", action="read", filter="all")
    assert "retry the upload" in everything and "@msg" not in everything


async def test_switching_smart_notes_off_waits_for_a_restart(agent, one_of_each, connect, configure):
    configure(smart_notes={"enabled": False})
    assert "saved (pending)" in await note(agent, "write", content="x", surface_condition="y")
    restarted = await connect()
    assert "condition" not in json.dumps(restarted.hello["tools"])
    assert "smart_notes.enabled" in await note(restarted, "write", content="x", surface_condition="y")
    assert "smart_notes.enabled" in await note(restarted, "update", note_ids=[1], surface_condition="y")
    assert ids(await note(restarted, "read")) == [5, 3, 2, 1]
    assert list((await briefed(restarted, restarted.client.switches))["ready-notes"]) == ["note #3"]
    assert "dismissed" in await note(restarted, "dismiss", note_ids=[2])


async def test_a_smart_note_needs_the_dreamer(agent, configure):
    configure(dreamer={"disable": True})
    assert "dreamer.disable" in await note(agent, "write", content="x", surface_condition="y")
    assert await note(agent, "read") == "No notes."


async def test_notes_and_primers_through_methods(agent):
    await agent.call("note.add", content="later", condition="a.txt exists")
    await agent.call("note.edit", id=1, version=1, content="much later")
    assert [n["content"] for n in (await agent.call("note.list", smart=True, status="open"))["notes"]] == ["much later"]
    assert (await agent.call("note.dismiss", id=1))["status"] == "dismissed"
    await agent.call("primer.add", question="How do I release?", answer="Tag it.")
    await agent.call("primer.edit", id=1, status="archived")
    assert (await agent.call("primer.list", status="active"))["total"] == 0
