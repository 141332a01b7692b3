"""The TypeScript that stands between a host and the daemon: its pure parts under Node, and the rest in Pi and OMP."""

import json

import pytest

from tests.conformance.support import Output, on_hosts, rebuilds
from tests.rig import anthropic
from tests.rig.hosts.pi import Omp
from tests.rig.node import run
from tests.rig.programs import require
from tests.rig.script import call


@pytest.mark.slow
@pytest.mark.parametrize(
    "payload",
    [
        '{"config": {"tools": [{"functionDeclarations": [{"name": "bash", "parametersJsonSchema": SCHEMA}]}]}}',
        '{"toolConfig": {"tools": [{"toolSpec": {"name": "bash", "inputSchema": {"json": SCHEMA}}}]}}',
    ],
    ids=["gemini", "bedrock"],
)
def test_the_hosts_tools_are_extended_in_other_payloads(payload):
    def having(**properties):
        return json.loads(payload.replace("SCHEMA", json.dumps({"properties": properties})))

    extra = {"bash": {"summarize": {}}, "read": {"other": {}}}
    assert run("pi/models.ts", "extendTools", having(command={}), extra) == having(command={}, summarize={})


@pytest.mark.slow
def test_omps_side_questions_are_known_by_the_reminder_that_it_ships():
    require(Omp.program.exists(), "omp")
    reminder = (Omp.program.parents[1] / "src/prompts/system/side-channel-no-tools.md").read_text()
    for role, expected in (("developer", True), ("user", False)):
        messages = [{"role": role, "content": [{"type": "text", "text": reminder}]}]
        assert run("pi/messages.ts", "isSideQuestion", messages) is expected


@on_hosts(only=("omp",))
def test_a_reply_that_broke_off_spoils_no_request_and_no_drop_after_a_resume(host, monkeypatch):
    def breaking(message, whole=anthropic.stream):
        failure = {"type": "error", "error": {"type": "invalid_request_error", "message": "Broken."}}
        start, cut, _ = whole(message).partition("event: message_delta")
        return f"{start}event: error\ndata: {json.dumps(failure)}\n\n" if cut and "Half a" in start else whole(message)

    monkeypatch.setattr(anthropic, "stream", breaking)
    host.start()
    log = Output(host, "log")
    host.model.play(log.call, ["Half a thought.", host.shell("echo never")])
    host.prompt("Look at the log.")
    *_, before, after = host.turn("Tidy up.", call("ctx_search", Query="log", sources='["memory"]'), log.drop)
    assert "No matches" in before.last_result
    assert "Half a thought." in after.text
    assert log.is_dropped(after)

    host.model.check()
    host.model.reasoning.regime = None  # OMP itself now edits what the reasoning was bound to
    host.restart()
    [resumed] = host.turn("Go on.")
    assert "Half a thought." not in resumed.text, "OMP now keeps such a reply, so it can be recorded"
    assert log.is_dropped(resumed)
    assert resumed.last_result == after.last_result


@on_hosts(only=("pi",))
def test_a_start_without_the_daemon_is_told_and_arguments_are_left_to_the_daemon(host, sandbox):
    with sandbox.outage():
        host.start()
    [notice] = host.shown("notify")
    assert "magic-context doctor" in notice["message"]

    host.stop()
    host.start()
    requests = host.turn("Search.", call("ctx_search", Query="log", sources='["memory"]'), call("ctx_search"))
    assert "No matches" in requests[1].last_result
    assert "query" in requests[2].last_result
    assert not rebuilds(requests)
