"""Claude Code's files: transcripts to read, and the one entry that setup writes."""

import contextlib
import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from magic_context.errors import UserError
from magic_context.transcript.message import Message
from magic_context.transcript.numbering import identity
from magic_context_adapters.ck_mc import CK_MC
from magic_context_adapters.ck_mc.anthropic.request import Request
from tests.rig.sandbox import write
from tests.unit.ck_mc.support import OURS, assistant, body, queued, reminder, result, text, thinking, use, user

COMMAND = ["/opt/python", "-m", "magic_context"]


@pytest.fixture(autouse=True)
def default_folder(monkeypatch):
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)


def row(uuid, parent, kind, content=None, reply=None, **fields):
    message = {"content": content} | ({"id": reply, "model": "claude-opus-5-6"} if reply else {})
    common = {"sessionId": "s1", "cwd": "/src/app", "timestamp": "2026-02-10T21:11:56.000Z"}
    return {"type": kind, "uuid": uuid, "parentUuid": parent, "message": message} | common | fields


def save(path, *rows):
    return write(path, "".join((r if isinstance(r, str) else json.dumps(r)) + "\n" for r in rows))


def outline(session):
    return [(m.role, *(p.call_id or p.text or p.kind for p in m.parts)) for m in session.messages]


def test_a_transcript_is_read_as_the_model_saw_it(home):
    path = save(
        home / ".claude/projects/-src-app/s1.jsonl",
        {"type": "file-history-snapshot"},
        row("u1", None, "user", "Look."),
        row("x1", "u1", "attachment"),
        row("a1", "x1", "assistant", [thinking()], "m1"),
        row("a2", "a1", "assistant", [use("one", f"{OURS}ctx_search")], "m1"),
        row("r1", "a2", "user", [result("one", "1")]),
        row("a3", "a2", "assistant", [use("two")], "m1"),
        row("r2", "a3", "user", [result("two", "2")]),
        row("a4", "r2", "assistant", [text("Seen.")], "m2"),
        row("u2", "a4", "user", "Rewound."),
        row("a5", "u2", "assistant", [text("Gone.")], "m3"),
        row("u3", "a4", "user", "Instead."),
        row("a6", "u3", "assistant", [text("Fine.")], "m4"),
        row("c1", None, "system", subtype="compact_boundary", logicalParentUuid="a6"),
        row("c2", "c1", "user", "A summary.", isCompactSummary=True),
        row("u4", "c2", "user", "After."),
        row("a7", "u4", "assistant") | {"message": {"model": "<synthetic>", "content": [text("API Error")]}},
        {"type": "custom-title", "customTitle": "Looking"},
    )
    save(path.parent / "s1/subagents/agent-7.jsonl", row("s", None, "user", "Task.", isSidechain=True, agentId="7"))
    assert list(CK_MC.reader.find()) == [path]
    assert CK_MC.reader.recognises(path)
    main, agent = CK_MC.reader.read(path)
    assert outline(main) == [
        ("user", "Look."),
        ("assistant", "reasoning", "one", "two"),
        ("tool", "one", "two"),
        ("assistant", "Seen."),
        ("user", "Instead."),
        ("assistant", "Fine."),
        ("user", "After."),
    ]
    assert (main.key, main.directory, main.title, main.model.id) == ("s1", "/src/app", "Looking", "claude-opus-5-6")
    assert (main.messages[0].time, main.messages[1].parts[1].tool) == (1770757916, "ctx_search")
    assert (agent.key, agent.subagent, outline(agent)) == ("s1/7", True, [("user", "Task.")])


def test_a_transcript_gives_the_messages_that_the_gateway_saw(tmp_path):
    def typed(uuid, parent, prompt, mode="prompt"):
        attachment = {"type": "queued_command", "prompt": prompt, "commandMode": mode}
        return row(uuid, parent, "attachment", attachment=attachment)

    news = "<task-notification>It ended.</task-notification>"
    path = save(
        tmp_path / "s1.jsonl",
        row("u0", None, "user", "Look"),
        row("u1", "u0", "user", "at @a.txt"),
        row("a1", "u1", "assistant", [use("one")], "m1"),
        row("r1", "a1", "user", [result("one", "1")]),
        typed("q1", "r1", "Use tabs."),
        typed("q2", "q1", [text("And hurry.")]),
        typed("q3", "q2", news, "task-notification"),
        row("a2", "q3", "assistant", [text("Waiting.")], "m2"),
        row("u2", "a2", "user", news),
    )
    sent = [
        user(reminder("Called the Read tool")),
        user(reminder("Result of calling the Read tool"), "Look\n", "at @a.txt"),
        assistant(use("one")),
        user(result("one", "1"), queued("Use tabs."), queued("And hurry.")),
        assistant("Waiting."),
        user(reminder(f"[SYSTEM NOTIFICATION - NOT USER INPUT]\nAn automated event.\n\n{news}")),
    ]
    [session] = CK_MC.reader.read(path)
    assert outline(session)[3] == ("user", "Use tabs.", "And hurry.")
    live = map(CK_MC.codecs["anthropic"].decode, Request(json.dumps(body(sent)).encode()).messages)
    assert list(map(identity, session.messages)) == list(map(identity, live))


def _spoiled(value, spoil):
    if isinstance(value, dict):
        value = {key: _spoiled(item, spoil) for key, item in value.items()}
    elif isinstance(value, list):
        value = [_spoiled(item, spoil) for item in value]
    return spoil(value)


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(random=st.randoms(use_true_random=True))
def test_any_damage_gives_messages_that_can_be_stored_or_a_clear_error(tmp_path_factory, random):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
    inner = {"type": "user", "uuid": "i1", "message": {"content": "Task."}}
    rows = [
        row("u1", None, "user", [text("Look."), image]),
        row("a1", "u1", "assistant", [thinking(), use("one")], "m1"),
        row("p1", "a1", "progress", data={"type": "agent_progress", "agentId": "7", "message": inner}),
        row("r1", "a1", "user", [result("one", [text("1"), image])]),
        row("q1", "r1", "attachment", attachment={"type": "queued_command", "prompt": [text("More.")]}),
        row("u2", "q1", "user", "Last."),
    ]
    junk = [None, 7, "", "u2", "user", "text", "0001-01-01", [], [None], {}]
    rows = _spoiled(rows, lambda value: random.choice(junk) if random.random() < 0.03 else value)
    path = save(tmp_path_factory.getbasetemp() / "damaged.jsonl", *(rows if isinstance(rows, list) else []))
    with contextlib.suppress(UserError):
        for session in CK_MC.reader.read(path):
            assert msgspec.json.decode(msgspec.json.encode(session.messages), type=list[Message]) == session.messages


def test_a_subagent_is_read_from_its_progress_reports_when_it_has_no_file(tmp_path):
    def progress(uuid, kind, words):
        inner = {"type": kind, "uuid": f"inner-{uuid}", "message": {"content": words}}
        return row(uuid, "u1", "progress", data={"type": "agent_progress", "agentId": "7", "message": inner})

    rows = row("u1", None, "user", "Look."), progress("p1", "user", "Task."), progress("p2", "assistant", "Found.")
    main, agent = CK_MC.reader.read(save(tmp_path / "s1.jsonl", *rows))
    assert (outline(main), outline(agent)) == ([("user", "Look.")], [("user", "Task."), ("assistant", "Found.")])


def test_damaged_rows_are_named_and_cost_only_themselves(tmp_path):
    path = save(
        tmp_path / "s1.jsonl",
        row("u1", None, "user", "First."),
        '{"uuid": "a1", "cut of',
        row("a2", "a1", "assistant", [text("Kept.")], "m1"),
        row("u2", "a2", "user", [{"type": "text", "text": 7}]),
        row("u3", "u2", "user", "Last \ud83d"),
    )
    [session] = CK_MC.reader.read(path)
    assert outline(session) == [("user", "First."), ("assistant", "Kept."), ("user", "Last \ufffd")]
    assert [warning.partition(": ")[0] for warning in session.warnings] == [f"{path}:2", f"{path}:4"]


@pytest.mark.parametrize("content", ["", "plain text", '{"type": "session", "id": "from-pi"}'])
def test_another_kind_of_file_is_refused_by_name(tmp_path, content):
    path = write(tmp_path / "other.jsonl", content)
    assert not CK_MC.reader.recognises(path)
    with pytest.raises(UserError, match=r"other\.jsonl"):
        list(CK_MC.reader.read(path))


def carry_out(changes):
    for change in changes:
        change.path.unlink() if change.text is None else write(change.path, change.text)


@pytest.mark.parametrize("before", [None, {"theme": "dark"}, {"mcpServers": {"theirs": {"command": "x"}}}])
def test_setup_adds_one_server_and_uninstall_leaves_the_file_as_it_was(home, before):
    path, installer = home / ".claude.json", CK_MC.installer
    original = before and write(path, before).read_text()
    carry_out(installer.install(COMMAND))
    server = json.loads(path.read_text())["mcpServers"]["magic-context"]
    assert [server["command"], *server["args"]] == [*COMMAND, "mcp"]
    assert not installer.install(COMMAND)
    assert installer.check(COMMAND)[1].level == "ok"
    assert installer.check(["/moved/python"])[1].level == "error"
    carry_out(installer.uninstall())
    assert (path.read_text() if path.exists() else None) == original
    assert not installer.uninstall()


@pytest.mark.parametrize("content", ["{broken", "[]", '{"mcpServers": []}'])
def test_setup_leaves_a_file_that_it_does_not_understand(home, content):
    write(home / ".claude.json", content)
    with pytest.raises(UserError, match=r"\.claude\.json"):
        CK_MC.installer.install(COMMAND)
