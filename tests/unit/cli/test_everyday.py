import json

import click

from magic_context.cli import screen
from magic_context_adapters.pi import sample
from tests.unit.memory.support import TOKEN
from tests.unit.team.support import files, put


async def test_memories_are_added_changed_and_archived(run, monkeypatch):
    assert (await run("memory", "add", "Use", "pnpm")).split() == ["Saved", "#1", "PROJECT_RULES", "Use", "pnpm"]
    assert (await run("memory", "add", "use pnpm.")).startswith("Already saved as #1")
    assert "credential" in await run("memory", "add", TOKEN, status=1)
    await run("memory", "edit", "#1", "Use yarn", "--category", "naming", "--private")
    assert "Give the new text" in await run("memory", "edit", 1, status=1)
    assert "is not an id" in await run("memory", "archive", "one", status=2)
    assert "#9 was not found" in await run("memory", "archive", 1, 9, status=1)
    (memory,) = json.loads(await run("memory", "list", "--json"))
    assert [memory[name] for name in ("content", "category", "private", "status")] == [
        "Use yarn",
        "NAMING",
        True,
        "active",
    ]
    assert "archived" in await run("memory", "archive", 1)

    monkeypatch.setattr(screen, "interactive", lambda: True)
    monkeypatch.setattr(click, "edit", lambda text, extension: text.replace("yarn", "bun"))
    assert "Your text was:\nUse bun" in await run("memory", "edit", 1, status=1)
    await run("memory", "restore", 1)
    assert "Use bun" in await run("memory", "edit", 1)


async def test_sharing_shows_what_it_would_do_and_asks(run, project):
    put(project, "theirs.md", "---\nauthor: Second\n---\nUse pnpm")
    await run("memory", "add", "Tests need Docker")
    assert "1 shared memory" in await run("status")
    asked = await run("memory", "share", status=1)
    assert "Tests need Docker" in asked and "1 file in" in asked and "--yes" in asked and len(files(project)) == 1

    await run("memory", "share", "--yes")
    await run("memory", "add", "Written at once")
    assert len(files(project)) == 3 and "Use pnpm  (from Second)" in await run("memory", "list")
    assert json.loads(await run("status", "--json"))["unread_memory"] is None
    put(project, "broken.md", "---\ncategory: nonsense\n---\nText")
    assert "broken.md was skipped" in await run("memory", "sync", status=1)
    await run("memory", "share", "--off")
    assert "not shared" in await run("memory", "sync", status=1)


async def test_search_can_look_in_every_project(run, project, tmp_path):
    (other := tmp_path / "other").mkdir()
    await run("memory", "add", "Staging is called quokka", "--project", other)
    await run("memory", "add", "Name servers after a quokka", "--global", "--project", other)
    await run("memory", "add", "The quokka logo is blue")
    assert "Staging" not in await run("search", "quokka")
    hits = json.loads(await run("search", "staging quokka", "--all", "--json"))
    assert hits[0]["id"] == 1 and len(hits) == 3
    assert {hit["id"]: hit["directory"] for hit in hits} == {1: str(other), 2: str(other), 3: str(project)}
    assert f"in {other}" in await run("search", "staging", "--all")


async def test_notes_are_listed_and_dismissed(run):
    await run("notes", "add", "Ask about yen")
    assert "Ask about yen" in await run("notes", "--all")
    await run("notes", "dismiss", 1)
    assert await run("notes") == "No open notes.\n"
    assert [note["id"] for note in json.loads(await run("notes", "--status", "dismissed", "--json"))] == [1]


async def test_sessions_are_listed_shown_and_handed_over(run, connect, tmp_path):
    assert "No work is stored" in await run("handoff", status=1)
    host, prompt = await connect(host="pi"), f"Push it with {TOKEN} \x1b[2Jnow"
    messages = [*sample.messages(), {"role": "user", "content": prompt, "timestamp": 1}]
    await host.call("session.record", session="yesterday", messages=messages)
    (listed,) = json.loads(await run("sessions", "--json"))
    assert listed["title"][:30] in await run("sessions")
    assert "No sessions" in await run("sessions", "--project", tmp_path)
    assert "project" in await run("sessions", "--project", tmp_path, "--all")

    for text in (await run("show", "yesterday"), await run("handoff"), await run("handoff", listed["id"])):
        assert "Push it with [masked" in text and "\x1b" not in text and listed["title"][:30] in text
    output = messages[2]["content"][0]["text"].splitlines()[0]
    assert output in await run("show", 1, "--outputs") and output not in await run("show", 1)
    assert len(json.loads(await run("show", 1, "--last", 2, "--json"))["steps"]) == 2
    assert "`magic-context sessions` lists them" in await run("show", 7, status=1)
