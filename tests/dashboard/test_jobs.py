"""Ordinary jobs, done in Chromium as a user would. Each form must do what it says, and say what it did."""

import asyncio
import re

import pytest
from playwright.async_api import expect

from magic_context import paths
from magic_context.dashboard.service import Dashboard
from tests.dashboard import sample
from tests.dashboard.support import button, confirm, follow, link, press, root
from tests.rig.sandbox import write
from tests.unit.dreamer.support import DONE, Model, dream
from tests.unit.team.support import git, put

pytestmark = pytest.mark.slow


async def says(page, text):
    await expect(page.get_by_role("status")).to_contain_text(text)


async def test_a_conflict_is_settled_with_one_click_and_a_value_is_changed(page, host, connect):
    for name, value in (("one", "eu-west-1"), ("two", "us-east-1")):
        await (await connect(name=name)).tool("remember", subject="staging", predicate="region", object=value)
    await follow(page, "Mem", "Conflicts")
    await press(page, "Keep this", page.get_by_role("listitem").filter(has_text="eu-west-1"))
    await says(page, "Kept “eu-west-1” (#1). It replaces #2")
    await expect(page.get_by_text("No conflicts")).to_be_visible()

    await follow(page, "Mem", "staging region eu-west-1")
    await press(page, "Save")
    await says(page, "Nothing was changed")
    await page.get_by_label("Value", exact=True).fill("ap-south-1")
    await press(page, "Change the value")
    await expect(page.locator(".statement")).to_have_text("staging region ap-south-1")
    await press(page, "Undo")
    assert [fact["object"] for fact in (await host.call("memory.list", status="active"))["memories"]] == ["eu-west-1"]


async def test_a_note_is_added_once_and_nothing_is_lost_to_one_click(page, host):
    await follow(page, "Smart notes")
    await page.get_by_label("Note", exact=True).fill("Ship it")
    await press(page, "Add note")
    await says(page, "Saved note #1")
    await page.get_by_label("Note", exact=True).fill("Ship it")
    await press(page, "Add note")
    await says(page, "Nothing was added: note #1")
    await press(page, "Dismiss")
    await press(page, "Undo")
    await page.get_by_text("Edit", exact=True).click()
    await page.locator(".edit").get_by_role("textbox").fill("A slip")
    await press(page, "Save")
    await press(page, "Undo")
    assert [(note["content"], note["status"]) for note in (await host.call("note.list"))["notes"]] == [
        ("Ship it", "active")
    ]

    await host.call("workspace.create", name="ours")
    await follow(page, "Mem", "Workspaces")
    await button(page, "Delete").click()
    assert await host.call("workspace.list")
    await press(page, "Yes, delete")
    assert not await host.call("workspace.list")


async def test_config_keeps_lists_comments_and_references_and_adds_a_model(page, host, daemon, home):
    write(home / "secret", "hunter2")
    text = '{\n  "exclude_projects": [\n    "{file:~/secret}" // a client\n  ]\n}\n'
    file = write(paths.config_file(), text)
    await follow(page, "Config")
    assert "hunter2" not in await page.content()
    row = page.locator(".option", has_text="exclude_projects")
    await row.get_by_role("textbox").fill("~/a, ~/b")
    await press(page, "Save", row)
    await expect(page.get_by_role("alert")).to_contain_text("Write a list as in the file")
    await row.get_by_role("textbox").fill('["{file:~/secret}", "~/b",]')
    await press(page, "Save", row)
    assert daemon.config.get().exclude_projects == ("hunter2", "~/b")
    await press(page, "Undo")
    assert file.read_text() == text

    await page.get_by_label("Model, as").fill("local/qwen2.5")
    await page.get_by_label("Value", exact=True).fill("32000")
    await press(page, "Add setting")
    assert daemon.config.get().models["local/qwen2.5"].window == 32_000
    await page.get_by_role("switch", name="memory.enabled").click()
    await says(page, "until it restarts")
    await expect(page.locator(".option", has_text="needs a restart")).to_contain_text("memory.enabled")

    await follow(page, "Logs")
    await expect(page.get_by_text("Live", exact=True)).to_be_visible()
    await daemon.get(Dashboard)._site.close()
    await expect(page.get_by_text("Live", exact=True)).to_be_hidden()


async def test_the_dreamer_says_what_it_did_not_do(page, host):
    await sample.remember(host)
    host.client.peer = model = Model()
    model.play([*({"tool": "ctx_memory", "action": "archive", "ids": [id], "reason": "Old"} for id in (3, 4, 5)), DONE])
    await dream(host, "curate")
    await follow(page, "Dreamer")
    await press(page, "Run now", page.get_by_role("listitem").filter(has=page.get_by_text("Curate", exact=True)))
    await says(page, "Run 1 waits for your decision")
    await host.call("memory.edit", id=4, content="Tables are plural.")
    await follow(page, "Curate #1")
    await press(page, "Approve")
    await says(page, "Applied 2 of 3")


async def test_the_project_follows_the_user_and_a_hit_is_read_in_both_directions(page, host, home):
    await sample.session(host, 110)
    await sample.remember(host)
    (empty := home / "empty").mkdir()
    await page.goto((await host.call("dashboard.open", directory=str(empty)))["url"])
    await follow(page, "Mem")
    await expect(page.get_by_text("~/empty is not a project yet")).to_be_visible()
    await press(page, "Make it a project now")
    await expect(page.get_by_role("heading", name="0 memories in empty")).to_be_visible()

    while (await host.call("status"))["unindexed_messages"]:
        await asyncio.sleep(0.02)
    await page.goto(root(page) + "search?q=idempotent")
    await expect(page.get_by_label("Projects")).to_have_value("all")
    await page.locator(".hit", has_text="Make the webhook").get_by_role("link").click()
    chosen = page.locator(".message[aria-current]")
    await expect(chosen.locator("mark")).to_be_in_viewport()
    await expect(chosen).to_contain_text(re.compile(r"\d \w+ \d{4}, \d\d:\d\d.*handler idempotent", re.DOTALL))
    await follow(page, "Later →")
    await expect(chosen).to_have_count(0)
    await follow(page, "← Earlier")
    await expect(chosen).to_have_count(1)
    while await link(page, "← Earlier").count():
        await follow(page, "← Earlier")
    await expect(page.locator("#m1")).to_contain_text(sample.TASKS[0][1])

    await follow(page, "Overview", "Logs", "Mem")
    await expect(page.get_by_role("heading", name="6 memories in project")).to_be_visible()
    await follow(page, "Where work stopped")
    await expect(page.get_by_role("heading", name="How it ended")).to_be_visible()


async def test_projects_are_joined_and_split_and_memories_are_shared(page, daemon, home):
    for name in ("shop", "fork"):
        git(home, "init", "-q", "--template=", name)
        git(home / name, "config", "user.name", "First")
        git(home / name, "-c", "user.email=first@test", "commit", "--allow-empty", "-qm", name)
        host = await sample.connect(daemon, home / name)
        await host.call("memory.add", content=f"The {name} has a rule.", category="NAMING")
    await page.goto((await host.call("dashboard.open", directory=str(home / "shop")))["url"])
    await follow(page, "Projects")
    await confirm(page, "Join with shop")
    assert [project["memories"] for project in await host.call("project.list")] == [2]
    await confirm(page, "Split off", page.get_by_role("listitem").filter(has_text="~/fork"))
    await says(page, "fork is a project of its own")

    put(home / "shop", "theirs.md", "---\nauthor: Second\n---\nDeploy on Tuesdays.\n")
    put(home / "shop", "broken.md", "---\nimportance: much\n---\nText.\n")
    await follow(page, "Mem", "Team", "See what would be shared")
    await expect(page.get_by_text("2 files in that folder would be read")).to_be_visible()
    await confirm(page, "Share")
    await expect(page.get_by_role("listitem").filter(has_text="Problem")).to_contain_text("broken.md")
    await follow(page, "Second")
    await expect(page.locator(".memory")).to_contain_text(["From Second"])
