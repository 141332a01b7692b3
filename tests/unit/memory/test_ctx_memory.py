import json

import pytest

from magic_context.base import project_files
from magic_context.config.settings import Switches
from magic_context.errors import UserError
from magic_context.memory import briefing, memories, reviews, versions, visibility
from magic_context.memory.versions import Stamp
from magic_context.store.tables.memory import MemoryRow
from magic_context.transcript import tokens
from tests.unit.memory.support import TOKEN, briefed, context, project_of, remember, write


async def get(caller, *ids):
    return await caller.tool("ctx_memory", action="get", ids=list(ids))


async def test_a_memory_is_written_once_and_shown_with_its_id(agent, daemon):
    assert await write(agent, "Tests need Docker") == "Memory #1 written (CONSTRAINTS)."
    assert "#1 already" in await write(agent, "tests  need docker.")
    assert await briefed(agent) == {"project-memory": {"#1": "#1 [CONSTRAINTS] Tests need Docker"}}
    assert daemon.versions["memory"] > 0


async def test_an_update_keeps_the_id_and_the_earlier_version(agent, connect):
    await write(agent, "The port is 80")
    await (await connect(name="bob")).tool("ctx_memory", action="update", ids=["#1"], content="The port is 81")
    history = (await agent.call("memory.get", id=1))["versions"]
    assert [(v["writer"], v["state"]["content"]) for v in history] == [
        ("bob", "The port is 81"),
        ("alice", "The port is 80"),
    ]


async def test_archived_and_merged_memories_leave_the_briefing_and_stay_readable(agent):
    for text in ("one", "two", "three"):
        await write(agent, text)
    await agent.tool("ctx_memory", action="archive", ids=[1], reason="obsolete")
    assert "#4" in await agent.tool("ctx_memory", action="merge", ids=[2, 3], content="two and three")
    assert list((await briefed(agent))["project-memory"]) == ["#4"]
    assert await get(agent, 1, 2) == "#1 [CONSTRAINTS, archived] one\n#2 [CONSTRAINTS, replaced by #4] two"
    assert (await agent.call("memory.get", id=1))["versions"][0]["reason"] == "obsolete"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"action": "write", "content": "x"}, "needs a category"),
        ({"action": "write", "content": "x", "category": "GOSSIP"}, "PROJECT_RULES"),
        ({"action": "write", "content": " ", "category": "NAMING"}, "empty"),
        ({"action": "write", "content": "x" * 4001, "category": "NAMING"}, "limit"),
        ({"action": "write", "content": f"use {TOKEN}", "category": "NAMING"}, "GitHub token"),
        ({"action": "update", "ids": [1, 2], "content": "x"}, "exactly one"),
        ({"action": "update", "ids": [1]}, "empty"),
        ({"action": "update", "ids": [1], "content": "two"}, "#2 already"),
        ({"action": "archive"}, "one or more"),
        ({"action": "archive", "ids": [1, 10**30]}, "not found"),
        ({"action": "archive", "ids": [1], "reason": TOKEN}, "GitHub token"),
        ({"action": "merge", "ids": [1, 1], "content": "x"}, "two or more"),
        ({"action": "get", "ids": list(range(21))}, "1 to 20"),
        ({"action": "list"}, "not a valid choice"),
    ],
)
async def test_a_bad_call_names_its_cause_and_changes_nothing(agent, arguments, cause):
    await write(agent, "one")
    await write(agent, "two")
    before = await agent.call("memory.list")
    reply = await agent.call("tool.call", name="ctx_memory", arguments=arguments)
    assert reply["error"] and cause in reply["text"] and TOKEN not in reply["text"]
    assert await agent.call("memory.list") == before


async def test_projects_share_only_what_a_workspace_says_and_only_to_read(agent, neighbour):
    await write(neighbour, "The gateway allows ten requests")
    await write(neighbour, "The gateway is called gw", "NAMING")
    assert await get(agent, 1, 99) == "#1 not found.\n#99 not found."
    assert (await context(agent, "gateway"))["memories"] == []

    await agent.call("workspace.create", name="shop", directories=[agent.client.directory, neighbour.client.directory])
    assert await get(agent, 1, 2) == "#1 [CONSTRAINTS, shared] The gateway allows ten requests\n#2 not found."
    assert [memory["id"] for memory in (await context(agent, "gateway"))["memories"]] == [1]
    assert list((await briefed(agent))["project-memory"]) == ["#1"]
    assert "read-only" in await agent.tool("ctx_memory", action="archive", ids=[1])
    hidden, missing = [await agent.tool("ctx_memory", action="archive", ids=[n]) for n in (2, 9)]
    assert hidden == missing.replace("9", "2")

    await agent.call("workspace.remove", name="shop")
    assert await briefed(agent) == {}


async def test_the_briefing_keeps_the_important_within_its_budget(agent, configure):
    configure(memory={"injection_budget_tokens": 500})
    await agent.call("memory.add", content="Never force-push", category="PROJECT_RULES", importance=90)
    for number in range(40):
        await write(agent, f"Service {number} listens on port {8000 + number} behind the gateway")
    lines = (await briefed(agent))["project-memory"]
    assert tokens.count("<project-memory>\n" + "\n".join(lines.values()) + "\n</project-memory>") <= 500
    assert {"#1", "#41", "more"} <= lines.keys() and "#2" not in lines
    assert await briefed(agent, Switches(memory=False)) == {}


async def test_promotion_adds_no_duplicate_and_revives_nothing(agent, daemon, configure):
    await write(agent, "The project uses pnpm for installs")
    await write(agent, "The port is 80")
    await agent.tool("ctx_memory", action="update", ids=[2], content="The port is 81")
    heard = [
        "Uses pnpm for installs.",
        "The port is 80",
        "Never use pnpm for installs",
        f"Token {TOKEN}",
        "Logs are JSON",
    ]
    facts = [("ARCHITECTURE", text) for text in [*heard, "logs are json"]]
    await briefing.promote(daemon, await project_of(agent), 7, 12, facts)
    promoted = (await agent.call("memory.list", origin="historian", order="oldest"))["memories"]
    assert [(m["content"], m["session"], m["ordinal"]) for m in promoted] == [(heard[2], 7, 12), (heard[4], 7, 12)]

    configure(memory={"enabled": False})
    await briefing.promote(daemon, await project_of(agent), 7, 13, [("NAMING", "Tables are singular")])
    with pytest.raises(UserError, match="switched off"):
        await agent.call("memory.import", markdown="- Tables are plural")
    assert (await agent.call("memory.list"))["total"] == 4


async def test_an_edit_of_a_stale_copy_is_refused(agent):
    await write(agent, "first")
    await agent.call("memory.edit", id=1, version=1, content="second")
    with pytest.raises(UserError, match="changed since you read it"):
        await agent.call("memory.edit", id=1, version=1, content="third")
    assert (await agent.call("memory.revert", id=1, to=1))["content"] == "first"


async def test_undoing_a_run_spares_what_was_changed_since(agent, daemon):
    for text in ("one", "two", "three"):
        await write(agent, text)
    project, stamp = (await project_of(agent)).id, Stamp("dreamer", 0, "tidy", run=5)

    def dream():
        memories.merge([visibility.own(project, 1), visibility.own(project, 2)], "one and two", stamp)
        memories.edit(visibility.own(project, 3), stamp, content="3")

    await daemon.store.write(dream)
    await agent.call("memory.edit", id=3, content="mine")
    _, left = await daemon.store.write(versions.undo, 5, Stamp("user", 1))
    current = (await agent.call("memory.list", status="active", order="oldest"))["memories"]
    assert [memory["content"] for memory in current] == ["one", "two", "mine"] and left == ["memory #3"]


async def test_a_memory_whose_files_changed_is_marked_when_recalled(agent, daemon, project):
    (project / "app.py").write_text("PORT = 80")
    await write(agent, "The port is 80")
    digests = {"app.py": project_files.digest(str(project), "app.py")}
    await daemon.store.write(lambda: reviews.record("verified", MemoryRow.get_by_id(1), digests))
    assert "app.py" not in await get(agent, 1)
    (project / "app.py").write_text("PORT = 8080")
    assert "app.py changed" in await get(agent, 1)
    assert "app.py changed" in (await context(agent, "port"))["memories"][0]["stale"]


async def test_listing_filters_and_pages(agent):
    for number in range(5):
        await write(agent, f"limit_{number} is 100%")
    await remember(agent, "unrelated")
    page = await agent.call("memory.list", query="100% LIMIT_", category="constraints", limit=2, offset=1)
    assert (page["total"], [memory["id"] for memory in page["memories"]]) == (5, [4, 3])


async def test_gates_and_the_size_of_the_definitions(connect):
    async def tools(**hello):
        return {tool["name"]: tool for tool in (await connect(**hello)).hello["tools"]}

    host = await tools(host="pi")
    assert "remember" not in host and "remember" in await tools()
    assert "remember" in await tools(host="pi", switches={"remember": True})
    assert not {"ctx_memory", "remember"} & (await tools(switches={"memory": False})).keys()
    for name, budget in {"ctx_memory": 700, "ctx_note": 850, "get_context": 550}.items():
        guidance = host[name].pop("guidance")
        assert len(json.dumps(host[name], separators=(",", ":")) + guidance) <= budget, name


@pytest.mark.parametrize("ids", ["1 2", "[#1, #2]", "#1,2"])
async def test_ids_may_come_as_loose_text(agent, ids):
    await write(agent, "One")
    await write(agent, "Two")
    assert await agent.tool("ctx_memory", action="get", ids=ids) == "#1 [CONSTRAINTS] One\n#2 [CONSTRAINTS] Two"
