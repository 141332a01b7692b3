"""Codex's rollouts, and its config file."""

import tomllib

import pytest

from magic_context.errors import UserError
from magic_context.transcript.message import Usage
from magic_context_adapters.codex import CODEX
from magic_context_adapters.codex.typed import HEADING
from tests.rig.sandbox import write
from tests.unit.codex.support import START, assistant, opening, rollout, step, user

COMMAND = ["/opt/python", "-m", "magic_context"]


def texts(session):
    return [part.text for message in session.messages for part in message.parts if part.kind in ("text", "result")]


def counted(prompt, cached):
    usage = {"input_tokens": prompt, "cached_input_tokens": cached, "output_tokens": 7}
    return "event_msg", {"type": "token_count", "info": {"last_token_usage": usage}}


def test_a_rollout_is_read_through_its_compactions_with_times_and_usage(home):
    rows = [
        ("event_msg", {"type": "task_started", "model_context_window": 258_400}),
        ("turn_context", {"model": "gpt-5.5"}),
        *[*opening(), user("Look."), *step("a", "the log"), counted(100, 60), counted(0, 0)],
        ("compacted", {"replacement_history": [user("Look."), {"type": "compaction", "encrypted_content": "x"}]}),
        *[assistant("Done."), user("ctx-status"), assistant(f"{HEADING}All is well.")],
    ]
    path = rollout(home, "t1", rows, cwd="/app")
    write(home / ".codex/session_index.jsonl", '{"id": "t1", "thread_name": "The log"}\n')
    assert CODEX.reader.find() == [path]
    assert CODEX.reader.recognises(path)
    [session] = CODEX.reader.read(path)
    assert (session.key, session.directory, session.title, session.subagent) == ("t1", "/app", "The log", False)
    assert (session.model.name, session.model.window) == ("openai/gpt-5.5", 272_000)
    assert texts(session) == ["Look.", "the log", "Done."]
    assert [message.time - START.timestamp() for message in session.messages] == [6, 7, 9, 13]
    assert session.messages[1].usage == Usage(40, 60, 0, 7)


def test_a_fork_takes_its_start_from_the_rollouts_before_it(home):
    def fork(name, base, end, text):
        when, base = START.replace(day=end), {"thread_id": base, "end_ordinal_exclusive": end}
        return rollout(home, name, [user(text), assistant("Ok.")], when=when, first=end, history_base=base)

    root = rollout(home, "root", [user("One."), assistant("Ok."), user("Not in the fork.")])
    fork("child", "root", 3, "Two.")
    path = fork("grandchild", "child", 6, "Three.")
    assert texts(CODEX.reader.read(path)[0])[::2] == ["One.", "Two.", "Three."]
    root.unlink()
    [session] = CODEX.reader.read(path)
    assert texts(session)[::2] == ["Two.", "Three."]
    assert "its start is missing" in session.warnings[0]


def test_turns_that_were_taken_back_are_left_out(home):
    back = ("event_msg", {"type": "thread_rolled_back", "num_turns": 1})
    path = rollout(home, "t1", [user("One."), assistant("Ok."), user("Oops."), assistant("Hm."), back, user("Two.")])
    assert texts(CODEX.reader.read(path)[0]) == ["One.", "Ok.", "Two."]


def test_a_subagent_is_one_and_an_approval_check_is_no_session(home):
    parent = ("session_meta", {"id": "parent"})
    [child] = CODEX.reader.read(rollout(home, "child", [parent, user("Go.")], source={"subagent": {}}))
    assert (child.key, child.subagent) == ("child", True)
    assert not CODEX.reader.read(rollout(home, "check", [user("May it?")], thread_source="guardian_review"))


def test_rows_out_of_shape_are_named_and_the_rest_is_read(home):
    odd = [{"type": "message"}, user("x") | {"content": [{"type": "input_text", "text": 7}]}, ("response_item", None)]
    path = rollout(home, "t1", [user("One."), *odd, assistant("Ok.")])
    [session] = CODEX.reader.read(path)
    assert texts(session) == ["One.", "Ok."]
    assert [warning.partition(": ")[0] for warning in session.warnings] == [f"{path}:{line}" for line in (3, 4, 5)]
    with pytest.raises(UserError, match="no messages"):
        CODEX.reader.read(rollout(home, "t2", opening()))


@pytest.mark.parametrize(
    "before",
    [
        '# mine\nmodel = "a"  # the best\n',
        'model = "a"\r\n\r\n[mcp_servers.other]\r\ncommand = "x"\r\n',
        '[mcp_servers.other]\ncommand = "x"\n\n# about the terminal\n[tui]\ntheme = "dark"\n',
        'mcp_servers = { other = { command = "x" } }\n',
        'mcp_servers.other.command = "x"\nmodel = "a"',
    ],
)
def test_setup_adds_one_server_and_uninstall_leaves_the_rest(home, before):
    file = write(home / ".codex/config.toml", "")
    file.write_bytes(before.encode())
    [change] = CODEX.installer.install(COMMAND)
    config = tomllib.loads(change.text)
    assert config["mcp_servers"].pop("magic-context")["args"] == ["-m", "magic_context", "mcp"]
    assert config == {"mcp_servers": {}} | tomllib.loads(before)
    file.write_bytes(change.text.encode())
    assert not CODEX.installer.install(COMMAND)
    after = CODEX.installer.uninstall()[0].text
    assert after.split() == before.split()


def test_setup_keeps_what_the_user_added_to_our_entry(home):
    write(home / ".codex/config.toml", '[mcp_servers.magic-context]\ncommand = "old"\ndisabled_tools = ["ctx_note"]\n')
    assert CODEX.installer.check(COMMAND)[1].level == "error"
    entry = tomllib.loads(CODEX.installer.install(COMMAND)[0].text)["mcp_servers"]["magic-context"]
    assert (entry["command"], entry["disabled_tools"]) == ("/opt/python", ["ctx_note"])


@pytest.mark.parametrize("broken", ["model = ", "mcp_servers = 7"])
def test_a_broken_config_is_named(home, broken):
    write(home / ".codex/config.toml", broken)
    with pytest.raises(UserError, match=r"config\.toml.*Correct the file"):
        CODEX.installer.install(COMMAND)
