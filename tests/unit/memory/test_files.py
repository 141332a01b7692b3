import json

import pytest

from magic_context.errors import UserError
from magic_context.memory import markdown
from magic_context.store.tables import memory as tables
from tests.unit.memory.support import TOKEN, context, fact, remember, write


async def fill(agent):
    await write(agent, "Tests need Docker")
    await write(agent, "Steps:\n\n- build\n  - twice\n# then ship ✓", "PROJECT_RULES")
    await agent.tool("ctx_memory", action="update", ids=[1], content="Tests need Podman")
    await fact(agent, "api", "port", "80")
    await fact(agent, "api", "port", "81", source="runbook")
    await remember(agent, "Standup is at nine", scope="team")
    await agent.tool("ctx_note", action="write", content="rerun", surface_condition="v1 is out")
    await agent.call("primer.add", question="How do I release?", answer="Tag it.")


async def contents(caller):
    listed = await caller.call("memory.list", status="active", order="oldest")
    return [(memory["category"], memory["content"]) for memory in listed["memories"]]


async def test_json_round_trips_everything_into_an_empty_store(agent, daemon):
    await fill(agent)
    await agent.call("workspace.create", name="shop", directories=[agent.client.directory])
    exported = json.loads(json.dumps(await agent.call("memory.export")))
    for table in ("MemoryRow", "NoteRow", "PrimerRow", "VersionRow", "WorkspaceRow", "MemberRow"):
        await daemon.store.write(getattr(tables, table).delete().execute)
    assert (await agent.call("memory.import", archive=exported))["counts"]["added"] == 7
    assert await agent.call("memory.export") == exported
    assert (await agent.call("memory.import", archive=exported))["counts"] == {"added": 0, "updated": 0, "unchanged": 7}
    assert (await context(agent, "Podman"))["memories"][0]["untrusted"]


async def test_an_import_renumbers_where_ids_are_taken_and_follows_later_exports(agent, neighbour):
    await fill(agent)
    old = await agent.call("memory.export")
    await neighbour.call("memory.import", archive=old)
    (replaced,) = (await neighbour.call("memory.list", status="replaced"))["memories"]
    assert (await neighbour.call("memory.get", id=replaced["replaced_by"]))["object"] == "81"

    await agent.tool("ctx_memory", action="update", ids=[1], content="Tests need nothing")
    for archive in (await agent.call("memory.export"), old):
        await neighbour.call("memory.import", archive=archive)
        assert await contents(neighbour) == await contents(agent)


async def test_a_bad_entry_is_named_and_stops_no_other(agent):
    entries = [{"content": f"use {TOKEN}"}, {"content": "fine"}, {"text": "x"}, {"content": "x", "importance": 500}]
    report = await agent.call("memory.import", archive=entries)
    assert [problem.split(":")[0] for problem in report["refused"]] == ["memories[0]", "memories[2]", "memories[3]"]
    assert TOKEN not in str(report) and await contents(agent) == [("", "fine")]
    with pytest.raises(UserError, match="not what `magic-context memory export` writes"):
        await agent.call("memory.import", archive={"name": "package"})


async def test_markdown_means_the_same_in_another_store(agent, neighbour):
    await fill(agent)
    text = await agent.call("memory.export", format="markdown")
    assert (await agent.call("memory.import", markdown=text))["counts"] == {"added": 0, "updated": 0, "unchanged": 3}
    await neighbour.call("memory.import", markdown=text)
    assert await neighbour.call("memory.export", format="markdown") == text


async def test_edits_moves_additions_and_removals_in_markdown(agent):
    for text in ("one", "two", "three"):
        await write(agent, text)
    text = await agent.call("memory.export", format="markdown")
    text = text.replace("- one", "- uno").replace("- two", "## Naming\n* four\n- two").partition("- three")[0]
    report = await agent.call("memory.import", markdown=text, prune=True)
    assert report["counts"] == {"added": 1, "updated": 2, "unchanged": 0, "archived": 1}
    assert await contents(agent) == [("CONSTRAINTS", "uno"), ("NAMING", "two"), ("NAMING", "four")]
    assert (await agent.call("memory.import", markdown=text))["counts"] == {"added": 0, "updated": 0, "unchanged": 3}


async def test_an_old_markdown_file_undoes_nothing(agent):
    await write(agent, "port 80")
    text = await agent.call("memory.export", format="markdown")
    await agent.call("memory.edit", id=1, category="NAMING")
    assert (await agent.call("memory.import", markdown=text))["counts"]["unchanged"] == 1
    await agent.call("memory.edit", id=1, content="port 81")
    assert (await agent.call("memory.import", markdown=text))["counts"]["unchanged"] == 1
    report = await agent.call("memory.import", markdown=text.replace("port 80", "port 82"))
    assert "has changed since" in report["refused"][0] and await contents(agent) == [("NAMING", "port 81")]


def test_markdown_as_people_type_it():
    text = "---\ntitle: x\n---\nConfig values\n---\n1. a\nwrapped\n\n### Ports\n + b\n\n"
    text += "prose\n```\n- code\n```\n# Misc\n• c"
    entries, remarks = markdown.read(text)
    expected = [("CONFIG_VALUES", "a\nwrapped"), ("CONFIG_VALUES", "b"), ("PROJECT_RULES", "c")]
    assert [(entry.category, entry.text) for entry in entries] == expected
    assert [remark.split(":")[0] for remark in remarks] == ["line 12", "line 17"]


def test_a_category_in_bold_or_before_a_colon_is_a_heading():
    entries, remarks = markdown.read("## Constraints\n- one\n\n**Naming**\n- two\nArchitecture:\n- three\n")
    assert [entry.category for entry in entries] == ["CONSTRAINTS", "NAMING", "ARCHITECTURE"] and not remarks
