import json

import pytest

from tests.conformance.support import Output, on_hosts, rebuilds
from tests.rig.request import Refusal, text_of
from tests.rig.sandbox import write
from tests.rig.script import call

NOTE = "The log shows one flaky upload."
HANDOFF = "Next: mend the flaky upload."
JOURNAL = "---\nname: uploads\ndescription: What was learnt\ntype: session-journal\n---\nThe upload is flaky.\n"


def context(action, **fields):
    return call("context", action=action, input=fields, reasoning="To stay small.")


def logged(sandbox, call_id):
    """The raw events that a search of the event log for this id finds."""
    lines = (line for path in sandbox.data.rglob("logs/events.jsonl") for line in path.read_text().split("\n"))
    return [json.loads(line) for line in lines if call_id in line]


@on_hosts()
def test_a_summary_waits_for_the_rebuild_and_the_raw_text_stays_within_reach(host, sandbox):
    host.start()
    log = Output(host, "log")
    summarize = context("summarize", items=[{"tool_call_id": log.id, "summary": NOTE}])
    pending = host.turn("Look at the log.", log.call, summarize)
    assert not rebuilds(pending)
    assert log.text in pending[-1].results[log.id]
    log.tag = pending[-1].tag_of(log.needle)

    applied = host.turn("Rebuild.", context("rebuild"), host.shell("echo on"), log.expand)
    assert len(rebuilds([pending[-1], *applied])) == 1
    assert NOTE in applied[1].results[log.id]
    assert log.needle not in applied[1].text
    assert log.text in applied[-1].last_result
    assert any(log.text in str(event.get("result")) for event in logged(sandbox, log.id))


@on_hosts()
def test_a_summary_asked_for_before_a_call_never_leaks_the_raw_result(host, model):
    if not host.has_side_calls:
        pytest.skip("a subscription login pays for no summary")
    host.start()
    log = Output(host, "log")
    host.turn("Look at the log.", log.call, log.drop)

    def summarised():
        asked = call("ctx_expand", tag=log.tag)
        if "summarize_own_tools" in host.can:
            asked = host.shell("cat log.txt")
        asked["input"] |= {"summarize": True, "reasoning": "Keep only the failures."}
        requests = host.turn("Only the gist, please.", asked)
        assert "summarize" in requests[0].tools[asked["name"]]["input_schema"]["properties"]
        assert not rebuilds(requests)
        assert log.needle not in requests[-1].text
        assert "raw_locator" in requests[-1].last_result
        return requests[-1].last_result

    model.side = NOTE
    result = summarised()
    assert NOTE in result
    assert "summary_effect" in result
    assert any(
        log.needle in side.text and "Keep only the failures." in side.system + side.text for side in model.side_requests
    )

    model.side = Refusal("dead", "The summariser is down.", 400)
    assert NOTE not in summarised()


@on_hosts()
def test_a_molt_needs_a_journal_survives_a_restart_and_can_be_undone(host):
    host.start()
    logs = [Output(host, f"log{n}", 12_000) for n in range(3)]
    journal = "knowledge/session-journal/uploads/KNOWLEDGE.md"

    def molt():
        return context("molt", summary=HANDOFF, session_journal_path=journal, keep_last=0, keep_tool_calls=[logs[1].id])

    refused = host.turn("Read the logs, then start afresh.", *(log.call for log in logs), molt())
    assert not rebuilds(refused)
    assert "journal" in refused[-1].last_result
    logs[0].tag = refused[-1].tag_of(logs[0].needle)

    write(host.project / journal, JOURNAL)
    before, after = host.turn("Try again.", molt())
    assert after.tokens < before.tokens - 5000
    assert [log.needle in after.text for log in logs] == [False, True, False]
    assert any(HANDOFF in text_of(part.block) for part in after.history)

    host.restart()
    resumed = host.turn("What was in the first log?", logs[0].expand)
    assert not rebuilds([after, *resumed])
    assert logs[0].text in resumed[-1].last_result

    if "undo" in host.can:
        host.undo(2)
        [restored] = host.turn("Do not molt after all.")
        assert all(log.text in restored.text for log in logs)
        assert not rebuilds([refused[-1], restored])
