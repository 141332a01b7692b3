"""What only OpenCode has. A host takes seconds to start, so each test covers several things in one process."""

import sqlite3
import threading
from contextlib import closing

from magic_context_adapters.opencode import OPENCODE
from tests.conformance.support import Output, on_hosts, ours, rebuilds, tagged
from tests.rig import anthropic
from tests.rig.sandbox import kill, wait_for, write
from tests.rig.script import SUMMARY, call

on_both = on_hosts(only=("opencode1", "opencode2"))


def stored_sessions(sandbox):
    with closing(sqlite3.connect(sandbox.data / "magic-context.db")) as database:
        return {key for (key,) in database.execute("SELECT key FROM session")}


def host_sessions(host):
    table = "session" if host.name == "opencode1" else "session_v2"
    with closing(sqlite3.connect(host.database)) as database:
        return {key for (key,) in database.execute(f"SELECT id FROM {table}")}


@on_both
def test_titles_subagents_directories_and_deletion(host, model, sandbox):
    host.start()
    host.new_session(titled=False)
    log, theirs = Output(host, "log"), Output(host, "theirs")
    explorer = model.lane("SUBTASK", host.read("theirs.txt"), "Done.")
    rule = call("ctx_memory", action="write", category="CONSTRAINTS", content="Deploy only on Tuesdays.")
    requests = host.turn("Look around.", log.call, host.subagent("SUBTASK: look.", agent="explore"), rule)

    [title] = wait_for(lambda: model.side_requests, "the title")
    assert "ctx_" not in title.system
    assert not tagged(title)
    assert not rebuilds(requests)

    assert theirs.needle in explorer[-1].text
    assert not ours(explorer[-1])
    assert not tagged(explorer[-1])
    assert "ctx_" not in explorer[-1].system

    first = host.session
    host.directory = sandbox.root / "elsewhere"
    host.directory.mkdir()
    host.new_session()
    there = host.turn("Anything new?", host.shell("pwd"))[-1]
    assert tagged(there)
    assert "elsewhere" in there.last_result
    assert "Tuesdays" not in there.text

    second, host.directory = host.session, host.project
    host.new_session()
    assert "Tuesdays" in host.turn("Anything new?")[0].text

    recorded = next(each for each in OPENCODE.reader.read(host.database) if each.key == first)
    assert (recorded.directory, recorded.model.name, recorded.warnings) == (str(host.project), "mock/main", [])
    assert any(log.text in part.text for message in recorded.messages for part in message.parts)

    host.session = first
    assert first in stored_sessions(sandbox)
    host.delete()
    wait_for(lambda: first not in stored_sessions(sandbox), "our copy to go")
    assert second in stored_sessions(sandbox)


@on_both
def test_tools_are_checked_by_us_and_not_cut_and_side_calls_leave_nothing(host, model, sandbox):
    host.start()
    pasted = "\n".join(f"row {n} of the table" for n in range(3000))  # over both of the host's limits
    [shown] = host.turn(pasted)
    tag = int(shown.text.split("§")[-2])
    wrong, whole = call("ctx_expand", tag=[True]), call("ctx_expand", tag=f"§{tag}§")
    last = host.turn("Once more.", wrong, whole)[-1]
    assert "tag" in last.results[wrong["id"]]
    assert pasted in last.results[whole["id"]]

    def summarised():
        asked = host.shell("cat log.txt")
        asked["input"] |= {"summarize": True, "reasoning": "Only the failures."}
        return asked

    log = Output(host, "log")
    host.new_session()
    sessions = host_sessions(host)
    assert SUMMARY in host.turn("The gist, please.", summarised())[-1].last_result
    side = next(request for request in model.side_requests if log.needle in request.text)
    assert not side.tools
    assert not side.text.startswith("§")
    assert "Working directory" not in side.system
    wait_for(lambda: host_sessions(host) == sessions, "the side call's session to go")
    assert stored_sessions(sandbox) <= sessions

    def never_answer(request):
        if log.needle in request.text:
            asked.set()
            model.closing.wait()
        return SUMMARY

    asked, model.side = threading.Event(), never_answer
    model.play(summarised())
    host.send("And again.")
    assert asked.wait(60)
    kill(host.process.pid)
    host.stop()
    assert host_sessions(host) > sessions
    model.side = SUMMARY
    host.start()
    sessions.add(host.session)
    host.turn("Hello.")
    wait_for(lambda: host_sessions(host) == sessions, "the abandoned side call's session to go")


@on_hosts(only=("opencode1",))
def test_a_subagent_survives_an_overflow_and_plan_mode_keeps_a_drop(host, model):
    def overflow(request):
        return anthropic.overflow(request.tokens, request.tokens - 3000)

    host.start()
    log = Output(host, "log")
    model.play(host.read("log.txt"), log.drop)
    host.prompt("Plan it.", agent="plan")
    model.reasoning.regime = None  # plan mode itself edits the previous prompt
    assert log.needle not in host.turn("Build it.")[0].text

    logs = [Output(host, f"theirs{n}", 24_000).call for n in range(3)]
    model.side = "SUBTASK: the logs are read."
    child = model.lane("SUBTASK", *logs, overflow, "All is well.")
    assert "All is well." in host.turn("Delegate it.", host.subagent("SUBTASK: read the logs."))[-1].last_result
    assert child[-1].tokens < child[-2].tokens


@on_hosts(only=("opencode1",))
def test_the_newest_message_keeps_its_cache_mark_when_a_later_plugin_adds_to_the_system_prompt(host):
    hook = '"experimental.chat.system.transform": async (_, { system }) => void system.push("Be brief.")'
    write(host.config_file.with_name("plugins") / "z.ts", f'export default {{ id: "z", server: () => ({{ {hook} }}) }}')
    host.start()
    logs = [Output(host, f"log{n}", 24_000) for n in range(5)]
    requests = host.turn("Read the logs.", *(["Reading.", log.call] for log in logs), logs[-1].drop)
    assert "Be brief." in requests[-1].system
    assert all(request.parts[-1].marks for request in requests)
