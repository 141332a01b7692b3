"""Each page's main action, in real Chromium, against the daemon in this process."""

import logging
import re

import pytest
from playwright.async_api import expect

from magic_context import logs, paths
from magic_context.sessions import causes
from tests.dashboard import sample
from tests.dashboard.support import confirm, follow, link, press, root
from tests.rig.sandbox import write
from tests.unit.dreamer.support import DONE, Model

pytestmark = pytest.mark.slow

MARKUP = '</pre></textarea></title>"><img src=x onerror=alert(1)><script>alert(2)</script><i>{{7*7}}</i>'


async def test_from_an_empty_overview_to_a_request_and_back_through_search(page, host):
    assert "token" not in page.url
    await expect(page.get_by_text("magic-context setup")).to_be_visible()
    await sample.session(host, 150)
    await page.reload()
    await expect(page.get_by_role("img", name="Spending and estimated saving")).to_be_visible()
    await follow(page, sample.TASKS[0][1])
    rebuild = next(request for request in await host.call("ledger.requests", id=1, limit=100) if request["cause"])
    await page.locator("circle.rebuild").first.hover()
    await expect(page.locator(".tip")).to_contain_text(causes.SENTENCES[rebuild["cause"]])
    await page.locator(".plot").click(position={"x": 2, "y": 5})
    await expect(page.get_by_role("heading", name="Request 1 of")).to_be_visible()
    await page.wait_for_load_state()
    await page.keyboard.press("]")
    await expect(page.get_by_role("heading", name="Request 2 of")).to_be_visible()
    await page.get_by_role("link", name="Summaries").click()
    await page.get_by_title("The original messages").last.click()
    await expect(page.locator("#m1")).to_contain_text(sample.TASKS[0][1])

    await follow(page, "Search")
    await page.keyboard.press("/")
    await page.keyboard.type("a short cents\n")
    best = page.locator(".hit").first
    await expect(best.locator("mark")).to_have_text(["cent", "short"])
    await expect(best.get_by_label("Why it ranked here")).to_contain_text("words")
    await best.get_by_role("link").click()
    await expect(page.locator(".message[aria-current]")).to_contain_text("Partial refunds are a cent short.")

    await page.set_viewport_size({"width": 380, "height": 800})
    for path in ("", "sessions/1", "sessions/1/seen", "sessions/1/messages", "mem", "notes", "dreamer", "config"):
        await page.goto(root(page) + path)
        assert await page.evaluate("document.documentElement.scrollWidth") == 380, path


async def test_memories_are_added_merged_archived_restored_and_never_overwritten(page, host):
    await follow(page, "Mem")
    for text in ("Queues are in Postgres.", "Jobs wait in Postgres."):
        await page.get_by_label("Text").fill(text)
        await press(page, "Add memory")
    for number in (1, 2):
        await page.get_by_label(f"Choose #{number}").check()
    await press(page, "Merge the chosen")
    await page.get_by_role("textbox").fill("The job queue is in Postgres.")
    await press(page, "Merge")
    await expect(page.get_by_role("status")).to_contain_text("Merged into #3")

    await host.call("memory.edit", id=3, content="The job queue is in Redis.")
    await page.get_by_label("Text").fill("The job queue is in Postgres 16.")
    await press(page, "Save")
    await expect(page.get_by_role("alert")).to_contain_text("has changed since you read it")
    await expect(page.get_by_label("Your text")).to_have_value("The job queue is in Postgres 16.")
    await expect(page.locator(".statement")).to_have_text("The job queue is in Redis.")
    await press(page, "Save")
    assert (await host.call("memory.get", id=3))["content"] == "The job queue is in Postgres 16."

    await press(page, "Archive")
    await follow(page, "Mem")
    await expect(page.get_by_role("heading", name="0 memories")).to_be_visible()
    await page.get_by_label("Status").select_option("Archived")
    await press(page, "Restore")
    assert (await host.call("memory.get", id=3))["status"] == "active"

    await follow(page, "Primers")
    await page.get_by_label("Question").fill("How do we release?")
    await page.get_by_label("Answer").fill("Push a tag.")
    await press(page, "Add primer")
    await expect(page.get_by_role("listitem")).to_contain_text("Push a tag.")
    await follow(page, "Workspaces")
    await page.get_by_label("Name", exact=True).fill("payments")
    await page.get_by_label("Naming").check()
    await press(page, "Create")
    await press(page, "Add project")
    [workspace] = await host.call("workspace.list")
    assert (workspace["categories"], len(workspace["projects"])) == (["CONSTRAINTS", "NAMING"], 1)


async def test_the_dreamer_runs_on_demand_checks_a_note_and_is_undone(page, host):
    await sample.remember(host)
    host.client.peer = model = Model()
    await follow(page, "Smart notes")
    await page.get_by_label("Note", exact=True).fill("Ship it")
    await page.get_by_label("Condition").fill("When out.txt exists")
    await press(page, "Add note")
    model.play({"type": "file", "path": "out.txt"})
    await host.call("dream.run", task="evaluate-smart-notes")
    await page.reload()
    await expect(page.locator(".note")).to_contain_text(re.compile('"path": "out.txt".*does not exist', re.DOTALL))
    await press(page, "Dismiss")
    await follow(page, "Dismissed")
    await expect(page.locator(".note")).to_contain_text("Ship it")

    model.play([{"tool": "ctx_memory", "action": "archive", "ids": [6], "reason": "Repeats #1"}, DONE])
    await follow(page, "Dreamer")
    await press(page, "Run now", page.get_by_role("listitem").filter(has=page.get_by_text("Curate", exact=True)))
    run = page.get_by_role("row").filter(has_text="Curate").filter(has_text="Done")
    await run.get_by_role("link").click()
    await expect(page.get_by_role("listitem")).to_contain_text("Repeats #1")
    assert (await host.call("memory.get", id=6))["status"] == "archived"
    await confirm(page, "Undo this run")
    assert (await host.call("memory.get", id=6))["status"] == "active"


async def test_a_setting_is_changed_and_the_log_is_live(page, host, project, monkeypatch):
    write(project / "magic-context.jsonc", {"compaction": {"strategy": "thrifty"}})
    await follow(page, "Config")
    await expect(page.locator(".option", has_text="compaction.strategy").locator(".badge")).to_have_text("project")
    await expect(page.locator("main")).not_to_contain_text("needs a restart")
    row = page.locator(".option", has_text="execute_threshold_percentage")
    await row.get_by_role("textbox").fill("most")
    await press(page, "Save", row)
    await expect(page.get_by_role("alert")).to_contain_text("Nothing was changed")
    await row.get_by_role("textbox").fill("50")
    await press(page, "Save", row)
    await expect(row.locator(".badge")).to_have_text("user")
    await expect(row.get_by_role("textbox")).to_be_focused()
    assert '"execute_threshold_percentage": 50' in paths.config_file().read_text()

    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    logs.start()
    await follow(page, "Logs")
    await page.get_by_role("spinbutton", name="Session").fill("7")
    async with page.expect_navigation():
        await page.get_by_label("Level").select_option("WARNING")
    log = logging.getLogger("magic_context.test")
    log.info("calm session=7")
    log.warning("elsewhere session=77")
    log.error("trouble session=7")
    await expect(page.locator(".log .prose")).to_have_text(["trouble session=7"])
    logging.getLogger().handlers[0].close()


async def test_markup_stays_text_and_the_theme_is_remembered(page, host):
    await host.call("memory.add", content=MARKUP, category="NAMING")
    await host.call("note.add", content=MARKUP)
    await host.call("primer.add", question=MARKUP, answer=MARKUP)
    text = [{"type": "text", "text": MARKUP}]
    messages = [
        {"role": "user", "content": text},
        {"role": "assistant", "content": [{"type": "toolCall", "id": "a", "name": MARKUP, "arguments": {}}]},
        {"role": "toolResult", "content": text, "toolCallId": "a", "toolName": MARKUP},
    ]
    assert len([step async for step in sample.play(host, "markup", messages)]) == 2
    await page.get_by_role("button", name="Theme").click()
    base = root(page)
    for path in (
        "",
        "sessions/1/seen",
        "sessions/1/messages",
        "mem",
        "mem/1",
        "mem/primers",
        "notes",
        "search?q=img",
        "mem/work",
    ):
        await page.goto(base + path)
        await expect(page.locator("main")).to_contain_text(MARKUP)
        assert await page.locator("main :is(img, script, i)").count() == 0, path
    await expect(link(page, "Mem")).to_have_css("color", "rgb(232, 233, 239)")
