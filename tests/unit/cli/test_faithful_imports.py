"""An import gives each message the text, speaker and time that its file has, and stores nothing twice."""

import json
from datetime import datetime

import pytest

from magic_context.store.tables.sessions import MessageRow
from magic_context_adapters.ck_mc import CK_MC
from magic_context_adapters.ck_mc.anthropic.request import Request
from magic_context_adapters.opencode import OPENCODE
from tests.rig.sandbox import write
from tests.unit.ck_mc.support import assistant, body, reminder, result, text, use, user
from tests.unit.opencode.samples import STORED2, assistant1, user1

EXIT = "<command-name>/exit</command-name>\n<command-message>exit</command-message>\n<command-args></command-args>"
NEWS = "<task-notification>It ended.</task-notification>"


def march(day):
    return f"2026-03-{day:02}T09:00:00+00:00"


def seconds(day):
    return datetime.fromisoformat(march(day)).timestamp()


def said(content, day=2, kind="user", **fields):
    return {"type": kind, "message": {"content": content}, "timestamp": march(day)} | fields


def replied(*content, day=2, **fields):
    return said(list(content), day, "assistant", **fields)


def queue(operation, content=None, day=2):
    return {"type": "queue-operation", "operation": operation, "content": content, "timestamp": march(day)}


@pytest.fixture
def transcript(tmp_path, project):
    """Writes Claude Code's rows as one chain, with a reply of its own for each assistant's row."""

    def transcript(*rows):
        lines, parent = [], None
        for n, row in enumerate(rows):
            if row["type"] != "queue-operation":
                row, parent = row | {"uuid": f"r{n}", "parentUuid": parent, "cwd": str(project)}, f"r{n}"
            if row["type"] == "assistant":
                row["message"] = row["message"] | {"id": f"m{n}"}
            lines.append(json.dumps(row | {"sessionId": "s1"}) + "\n")
        return write(tmp_path / "s1.jsonl", "".join(lines))

    return transcript


@pytest.fixture
def found(run):
    async def found(query):
        hits = json.loads(await run("search", query, "--json"))
        return [(hit["detail"], hit["time"]) for hit in hits if query in hit["text"]]

    return found


@pytest.fixture
def manage(connect):
    """Gives the daemon a request as the gateway does."""

    async def manage(*messages):
        gateway = await connect(host="ck-mc")
        listed = Request(json.dumps(body(list(messages))).encode()).messages
        await gateway.call("session.prepare", session="s1", messages=listed, model={"window": 100_000})

    return manage


@pytest.mark.parametrize(
    "before",
    [
        [replied(text("Tidy.")), said(EXIT), said("<local-command-stdout>Bye!</local-command-stdout>")],
        [replied(use("one")), said([result("one", "1")]), said([text("[Request interrupted by user for tool use]")])],
        [said([text("[Request interrupted by user]")])],
    ],
)
async def test_a_late_prompt_has_its_own_date(run, transcript, found, before):
    await run("import", transcript(said("Tidy the exporter."), *before, said("Batch invoices.", 11)))
    assert await found("invoices") == [("user", seconds(11))]
    assert await found("exporter") == [("user", seconds(2))]


def test_two_replies_in_a_row_stay_two(transcript):
    [session] = CK_MC.reader.read(transcript(said("Go."), replied(use("lost")), replied(text("Later."), day=3)))
    assert [message.time for message in session.messages] == [seconds(2), seconds(2), seconds(3)]


async def test_a_prompt_that_only_the_queue_recorded_is_found_once(run, transcript, found):
    attached = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Mind semicolons."}}
    path = transcript(
        said("Go."),
        replied(use("one")),
        queue("enqueue", "Never sent."),
        queue("popAll"),
        queue("enqueue", '{"task_id":"b1","description":"compile"}'),
        queue("enqueue", "Prefer tabs.", 3),
        queue("remove"),
        said([result("one", "1")], 4),
        replied(use("two"), day=4),
        queue("enqueue", "Mind semicolons."),
        queue("remove"),
        said([result("two", "2")], 4),
        attached | {"timestamp": march(5)},
        replied(text("Done."), day=5),
    )
    await run("import", path)
    assert await found("tabs") == [("user", seconds(3))]
    assert await found("semicolons") == [("user", seconds(5))]
    assert not await found("Never") and not await found("compile")
    assert "Imported 0 new" in await run("import", path)


async def test_an_error_that_claude_code_showed_is_the_hosts(run, transcript, found):
    error = replied(text("API Error: quota exhausted"), day=3, isApiErrorMessage=True)
    await run("import", transcript(said("Go."), error, said("Again.", 4), replied(text("Done."), day=4)))
    assert await found("quota") == [("host", seconds(3))]


ROWS = (
    said("Go."),
    replied(use("one")),
    said([result("one", "1")]),
    replied(text("Done.")),
    said(NEWS),
    replied(use("two")),
    said([result("two", "2")]),
)
SENT = (
    user(reminder("Today is Monday."), "Go."),
    assistant(use("one")),
    user(result("one", "1\n\n" + reminder("Mind the time."))),
    assistant("Done."),
    user(reminder("A file changed."), NEWS),
    assistant(use("two")),
    user(result("two", "2")),
)


async def test_a_managed_session_adds_only_what_came_after(run, transcript, manage, found):
    await manage(*SENT)
    assert "Imported 0 new" in await run("import", transcript(*ROWS))
    later = replied(text("Done.")), said("Go."), replied(text("Unmanaged."))
    assert "Imported 3 new" in await run("import", transcript(*ROWS, *later))
    assert "Imported 0 new" in await run("import", transcript(*ROWS, *later))
    assert len(await found("Unmanaged")) == 1


async def test_a_session_that_we_joined_after_a_compaction_adds_only_its_start(run, transcript, manage):
    await manage(user("This session is being continued from a previous conversation."), *SENT[5:])
    assert "Imported 5 new" in await run("import", transcript(*ROWS))
    assert "Imported 0 new" in await run("import", transcript(*ROWS))


async def test_another_prompt_with_the_same_answer_is_new(run, transcript, manage, found):
    await manage(user("Try apples."), assistant("Done."), user("Thanks."))
    assert "Imported 2 new" in await run("import", transcript(said("Try pears."), replied(text("Done."))))
    assert await found("pears")


def pi_messages():
    broken = {"role": "assistant", "content": [text("The culprit is the cache")], "stopReason": "error"}
    return [
        {"role": "user", "content": [text("Why?")], "timestamp": 1000},
        broken | {"errorMessage": "socket hung up", "timestamp": 2000},
        {"role": "assistant", "content": [text("Again.")], "stopReason": "stop", "timestamp": 3000},
    ]


@pytest.mark.parametrize("managed", [True, False])
async def test_a_reply_that_broke_off_is_found_with_its_error(run, connect, daemon, tmp_path, project, found, managed):
    entries = [{"type": "session", "id": "p", "cwd": str(project)}]
    entries += [{"type": "message", "message": message} for message in pi_messages()]
    if managed:
        pi = await connect(host="pi")
        for count in (1, 2, 3):
            plan = await pi.call("session.prepare", session="p", messages=pi_messages()[:count])
        assert not [patch for patch in plan["patches"] if patch["path"][0] == 1]
    await run("import", write(tmp_path / "p.jsonl", "".join(json.dumps(entry) + "\n" for entry in entries)))
    assert (await found("culprit"), await found("socket")) == ([("assistant", 2)], [("host", 2)])
    stored = await daemon.store.read(lambda: [(row.ordinal, row.parent) for row in MessageRow.select()])
    assert sorted(stored) == [(1, 0), (2, 1), (3, 1)]


def export1(project):
    failed = assistant1(error={"name": "APIError", "data": {"message": "quota exhausted"}})
    return {"info": {"id": "ses_1", "directory": str(project)}, "messages": [user1("Where is the limit?"), failed]}


def export2(project):
    failed = STORED2[1] | {"content": [], "error": {"message": "quota exhausted"}}
    messages = [{"type": "user", "text": "Where is the limit?"}, failed]
    dated = [message | {"id": f"msg_{n}", "time": {"created": 1000 * n}} for n, message in enumerate(messages, 2)]
    return {"info": {"id": "ses_1", "location": {"directory": str(project)}}, "messages": dated}


@pytest.mark.parametrize("export", [export1, export2])
async def test_an_export_of_opencode_is_imported_and_its_neighbours_are_named(run, tmp_path, project, found, export):
    write(tmp_path / "saved/a.json", "Exporting session: ses_1\n" + json.dumps(export(project), indent=2))
    write(tmp_path / "saved/package.json", {"name": "app"})
    write(tmp_path / "saved/notes.txt", "Notes.")
    output = await run("import", tmp_path / "saved")
    assert "2 new messages" in output and "package.json: unknown format" in output and "notes.txt" in output
    assert (await found("limit"), await found("quota")) == ([("user", 2)], [("host", 3)])


async def test_an_export_that_was_cut_short_says_so(run, tmp_path, project):
    path = write(tmp_path / "a.json", json.dumps(export1(project), indent=2)[:-40])
    assert OPENCODE.reader.recognises(path)
    assert "Export it again" in await run("import", path, status=1)
