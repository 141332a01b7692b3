"""What is particular to Claude Code and `run`. The conformance suite covers what all hosts share."""

import json
import signal
import subprocess
import sys

import pytest

from magic_context.server.commands import COMMANDS
from tests.conformance.support import Output, ours, rebuilds, tagged
from tests.rig import anthropic
from tests.rig.hosts.claude_code import KEY, MAIN, SMALL, ClaudeCode
from tests.rig.sandbox import COMMAND, PATIENCE, write
from tests.rig.script import call

pytestmark = pytest.mark.slow

HARNESS = """
import json, os, sys, urllib.request
body = {"model": "m", "tools": [{"name": "ctx_reduce"}], "messages": [{"role": "user", "content": "Hi"}]}
urllib.request.urlopen(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", json.dumps(body).encode()).read()
print(sys.argv[1:], input())
sys.exit(7)
"""


@pytest.fixture(autouse=True)
def upstream(sandbox, model):
    sandbox.env["ANTHROPIC_BASE_URL"] = model.url


@pytest.fixture
def host(sandbox, model):
    with ClaudeCode(sandbox, model) as host:
        host.setup()
        yield host


def test_a_launch_chains_to_the_users_base_url_and_leaves_no_trace(host, model, sandbox):
    host.env["ANTHROPIC_BASE_URL"] = f"{model.url}/overridden"
    settings = write(host.config_dir / "settings.json", {"env": {"ANTHROPIC_BASE_URL": model.url}})
    before = settings.read_text()
    host.start()
    request = host.turn("Look at the log.", Output(host, "log").call)[-1]
    assert tagged(request)
    assert request.headers["x-api-key"] == KEY
    assert len(request.tools) == len(request.body["tools"]), "the server from setup is there as well"

    [launch] = (sandbox.root / "tmp").glob("magic-context-*")
    added = json.loads((launch / "settings.json").read_text())
    event = json.dumps({"session_id": host.session}).encode()
    for env, shown in ((host.env | added["env"], True), (host.env, False)):
        line = subprocess.check_output(added["statusLine"]["command"], shell=True, input=event, env=env)
        assert b"%" in line if shown else not line

    assert launch.stat().st_mode & 0o077 == 0
    written = [path for folder in (launch, sandbox.data) for path in folder.rglob("*") if path.is_file()]
    assert not [path for path in written if KEY.encode() in path.read_bytes()]
    host.stop()
    assert not launch.exists()
    assert settings.read_text() == before


def test_every_command_of_the_daemon_is_reached_with_its_arguments(host, model, sandbox):
    host.start()
    for name in COMMANDS:
        assert "operation blocked by hook" in host.command(f"/{name}")
    host.command('/ctx-remember Use "tabs" in src/*.py, $ARGUMENTS and all.')
    assert 'Use "tabs" in src/*.py, $ARGUMENTS and all.' in sandbox.cli("memory", "list")
    assert not model.requests


def test_the_host_recovers_from_a_broken_stream(host, monkeypatch):
    whole = anthropic.stream
    monkeypatch.setattr(anthropic, "stream", lambda message: whole(message).partition("content_block_delta")[0])
    host.start()
    broken, *_, again = host.turn("Hello.", "Lost on the way.")
    assert (broken.body["stream"], again.body.get("stream", False)) == (True, False)
    assert tagged(again)
    assert not rebuilds([broken, again])


@pytest.mark.parametrize(
    ("arguments", "env", "told"),
    [(["mcp", "list"], {}, ""), (["-p", "hi"], {"CLAUDE_CODE_USE_VERTEX": "1"}, "not managed. CLAUDE_CODE_USE_VERTEX")],
)
def test_what_cannot_be_managed_runs_as_it_is(sandbox, model, arguments, env, told):
    program = write(sandbox.root / "claude", '#!/bin/sh\necho "$ANTHROPIC_BASE_URL" "$@"')
    program.chmod(0o700)
    command = [COMMAND, "run", "--", program, *arguments]
    done = subprocess.run(command, env=sandbox.env | env, cwd=sandbox.project, capture_output=True, text=True)
    assert done.stdout.split() == [model.url, *arguments]
    assert told in done.stderr if told else not done.stderr


def test_plain_claude_has_memory_and_search(host):
    host.wired = False
    host.tools += ",mcp__magic-context"
    host.start()
    saved = call("ctx_memory", action="write", category="CONSTRAINTS", content="Releases are cut on Fridays.")
    last = host.turn("Remember it.", saved, call("ctx_search", query="releases"))[-1]
    assert "Fridays" in last.last_result
    assert "ctx_reduce" not in ours(last)


def test_the_view_survives_a_model_switch_that_redraws_history_and_ends_with_clear(host, sandbox):
    write(host.project / "CLAUDE.md", "Never touch the vendor folder.")
    host.start()
    log, other = Output(host, "log"), Output(host, "other")
    first = host.turn("Look at the logs.", [log.call, other.call], log.drop)[-1]
    roles = set()
    for name in (SMALL, MAIN):
        host.control("set_model", model=name)
        requests = host.turn("Go on.", host.shell("echo on"))
        assert log.is_dropped(requests[-1])
        assert requests[-1].tag_of(other.needle) == first.tag_of(other.needle)
        assert "vendor folder" in requests[-1].text
        assert not rebuilds(requests)
        roles.add(frozenset(part.role for part in requests[-1].history))
    assert len(roles) == 2

    old = host.transcript()
    host.prompt("/clear")
    fresh = Output(host, "fresh")
    cleared = host.turn("Start again.", fresh.call, fresh.drop, fresh.expand)[-1]
    assert other.needle not in cleared.text
    assert fresh.text in cleared.last_result

    assert json.loads(sandbox.cli("replay", old, "--json", env=host.env))


def test_another_harness_keeps_its_arguments_input_and_status_even_when_nested(sandbox, model):
    # With no base URL the launcher turns to its default, which here is the scripted model too.
    del sandbox.env["ANTHROPIC_BASE_URL"]
    outer = (
        "from magic_context.__main__ import main; from magic_context_adapters.ck_mc import launcher; "
        f"launcher.DEFAULT_UPSTREAM = {model.url!r}; main()"
    )
    command = [sys.executable, "-c", outer, "run", "--", COMMAND, "run", sys.executable, "-c", HARNESS, "--help", "a b"]
    done = subprocess.run(command, input="typed", env=sandbox.env, cwd=sandbox.project, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (7, "['--help', 'a b'] typed\n", "")
    assert model.requests[0].text == "§1§ Hi"


@pytest.mark.parametrize(("trap", "status"), [("trap 'exit 3' INT", 3), (":", -signal.SIGINT)])
def test_a_signal_reaches_the_host_and_its_end_is_ours(sandbox, trap, status):
    command = [COMMAND, "run", "--", "sh", "-c", f"{trap}; echo ready; read line"]
    with subprocess.Popen(
        command,
        env=sandbox.env,
        cwd=sandbox.project,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job starts with it ignored
    ) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == status
