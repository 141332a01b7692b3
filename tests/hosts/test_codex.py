"""What is particular to Codex. The conformance suite covers what all hosts share."""

import json
import subprocess
import threading

import pytest

from tests.conformance.support import Output, ours
from tests.rig.hosts.codex import KEY, Codex
from tests.rig.sandbox import PATIENCE, wait_for, write
from tests.rig.script import call

pytestmark = pytest.mark.slow

PROVIDER = """
[model_providers.own]
name = "Own"
base_url = "{url}/v1"
env_key = "OWN_KEY"
http_headers = {{ x-team = "blue" }}
"""


@pytest.fixture
def host(sandbox, model):
    with Codex(sandbox, model) as host:
        host.setup()
        yield host


def run(host, *arguments):
    command = [*host.command_line(), "exec", "--skip-git-repo-check", *arguments]
    streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": PATIENCE}
    return subprocess.run(command, cwd=host.project, env=host.env, check=True, **streams).stdout


@pytest.mark.parametrize("provider", ["openai", "own"])
def test_plain_and_managed_codex_share_one_history_and_no_file_changes(host, model, sandbox, provider):
    host.config_file.write_text(host.config_file.read_text() + PROVIDER.format(url=model.url))
    host.env["OWN_KEY"], host.arguments = KEY, ["-c", f"model_provider={provider}"]
    before = host.config_file.read_text()
    host.wired = False
    model.play(call("ctx_memory", action="write", category="CONSTRAINTS", content="Releases are cut on Fridays."))
    run(host, "Remember it.")
    assert "ctx_reduce" not in ours(model.requests[-1])

    host.wired = True
    log = Output(host, "log")
    model.play(log.call, log.drop)
    run(host, "resume", "--last", "--", "Look at the log.")
    assert "%" in run(host, "resume", "--last", "/ctx-status")
    run(host, "resume", "--last", "Go on.")
    last = model.requests[-1]
    assert log.is_dropped(last)
    assert "Remember it." in last.text
    assert "ctx-status" not in last.text
    assert (last.headers["authorization"], last.headers.get("x-team")) == (
        f"Bearer {KEY}",
        {"own": "blue"}.get(provider),
    )
    assert "Fridays" in sandbox.cli("memory", "list")
    assert host.config_file.read_text() == before
    assert not [path for path in sandbox.data.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


def test_what_codex_and_the_user_say_on_the_way_outlasts_its_neighbours(host, model):
    def mode(name):
        return {"collaborationMode": {"mode": name, "settings": {"model": host.model_id}}}

    host.window, host.answers = 45_000, {"q": {"answers": ["Keep the old flag"]}}
    write(host.home / ".codex/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: x\n---\nDeploy with care.")
    host.start()
    host.turn("Hello.")
    write(host.project / "AGENTS.md", "Never touch the vendor folder.")
    host.restart()
    options = [{"label": label, "description": label} for label in "AB"]
    model.play(call("request_user_input", questions=[{"id": "q", "header": "h", "question": "?", "options": options}]))
    host.prompt("Plan it with $deploy.", **mode("plan"))
    work = [Output(host, f"log{n}", 24_000) for n in range(10)]
    model.play(*(output.call for output in work))
    host.prompt("Implement the plan.", **mode("default"))
    last = model.requests[-1]
    assert work[0].id not in last.results, "nothing was folded"
    for words in ("Never touch the vendor folder.", "Deploy with care.", "Keep the old flag", "now in Default mode"):
        assert words in last.text
    assert last.text.rfind("# Plan Mode") < last.text.rfind("now in Default mode")


def test_a_command_in_mid_turn_and_a_script_with_several_outputs(host, model):
    def type_a_command():
        wait_for((host.project / "working").exists, "the agent's command to start")
        host.steer("ctx-status", model.requests[0])

    def end_the_command(request):
        (host.project / "working").unlink()
        return script

    def drop(request):
        outputs = [item for item in request.body["original"]["input"] if item.get("type", "").endswith("_output")]
        return call("ctx_reduce", drop=json.dumps(outputs, ensure_ascii=False).split("§")[3])

    log = Output(host, "log")
    script = call("exec", input=f"notify('news ' + 'x '.repeat(900)); {log.call['input']['input']}")
    host.start()
    model.play(
        host.shell("touch working; while [ -e working ]; do sleep 0.1; done"), end_the_command, drop, "All done."
    )
    threading.Thread(target=type_a_command, daemon=True).start()
    shown = host.prompt("Look at the log.")
    assert "%" in shown
    assert shown.endswith("All done.")
    for words in ("news x", log.needle):
        assert [words in request.text for request in model.requests] == [False, False, True, False]
    assert not any("ctx-status" in request.text for request in model.requests)


def test_real_rollouts_add_nothing_to_what_was_managed_and_replay(host, sandbox):
    host.start()
    host.turn("Look at the log.", Output(host, "log").call)
    host.turn("Taken back.")
    host.undo()
    host.command("ctx-flush")
    host.turn("Go on.", host.shell("echo on"))
    host.fork()
    host.turn("In a fork.", host.shell("echo forked"))
    host.compact()
    host.turn("After the compaction.", host.shell("echo after"))
    host.stop()
    assert "Imported 0 new messages from 2 sessions" in sandbox.cli("import", env=host.env)
    [replayed] = json.loads(sandbox.cli("replay", host.rollout(), "--json", env=host.env))["sessions"]
    assert (replayed["requests"], replayed["window"]) == (8, host.window)
