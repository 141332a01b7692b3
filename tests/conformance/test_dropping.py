import time

from tests.conformance.support import Output, fixed_tokens, on_hosts, ours, rebuilds
from tests.rig.request import TAG, text_of
from tests.rig.sandbox import wait_for
from tests.rig.script import call


@on_hosts(all_wires=True)
def test_a_dropped_result_comes_back_exactly_through_restarts_and_uninstall(host, model, sandbox):
    host.start()
    log, other = Output(host, "log"), Output(host, "other")
    *before, after = host.turn("Look at the logs.", ["Reading.", log.call, other.call], log.drop)
    assert not rebuilds(before)
    assert log.is_dropped(after)
    assert other.text in after.results[other.id]
    assert not any(TAG.search(text_of(part.block)) for part in after.history if part.role == "assistant")

    recovered = host.turn("What did it say?", log.expand)
    assert log.text in recovered[-1].last_result
    assert not rebuilds([after, *recovered])

    host.stop()
    sandbox.kill_daemon()
    host.start(resume=True)
    resumed = host.turn("Once more.", call("ctx_expand", tag=f"[dropped §{log.tag}§]"))
    assert not rebuilds([recovered[-1], *resumed])
    assert log.text in resumed[-1].last_result

    host.stop()
    host.uninstall()
    model.reasoning.regime = None  # reasoning that was bound to our view cannot outlive it
    host.start(resume=True)
    [stock] = host.turn("And without the plugin?")
    assert not ours(stock)
    assert log.text in stock.results[log.id]
    assert not TAG.search(stock.results[other.id])
    assert 0 < fixed_tokens(resumed[-1]) - fixed_tokens(stock) <= 2500


@on_hosts()
def test_the_session_goes_on_when_the_daemon_is_killed_or_cannot_start(host, sandbox):
    host.start()
    log, late = Output(host, "log"), Output(host, "late")
    dropped = host.turn("Look at the log.", log.call, log.drop)[-1]

    def kill_and_go_on(request):
        sandbox.kill_daemon()
        return late.call

    during = host.turn("Go on.", kill_and_go_on, host.shell("echo still here"))
    assert all(log.is_dropped(request) for request in during)
    assert late.text in during[-1].results[late.id]
    assert not rebuilds([dropped, *during])

    recovered = host.turn("What did the log say?", log.expand)
    assert log.text in recovered[-1].last_result
    assert not rebuilds([during[-1], *recovered])

    with sandbox.outage():
        offline = host.turn("Go on alone.", Output(host, "offline").call, host.shell("echo still here"))
        assert not rebuilds([recovered[-1], *offline])
        if "undo" in host.can and host.name != "claude":  # its driver undoes by starting the host again
            host.undo(2)
            assert not rebuilds([during[-1], *host.turn("Another way.")])

    def reconnected():
        time.sleep(1)
        return TAG.search(host.turn("Back yet?", host.shell("echo back"))[-1].last_result)

    wait_for(reconnected, "the host to reconnect")
    assert log.text in host.turn("And the log?", log.expand)[-1].last_result


@on_hosts("commands")
def test_slash_commands_never_reach_the_model(host, model):
    host.start()
    before = host.turn("Look at the log.", Output(host, "log").call)[-1]
    calls = len(model.requests)
    shown = [host.command(line) for line in ("/ctx-status", "/ctx-flush", "/ctx-recomp")]
    assert all(text.strip() for text in shown)
    assert "%" in shown[0]
    assert len(model.requests) == calls

    [after] = host.turn("Go on.")
    assert "/ctx-" not in after.text
    assert not any(text in after.text for text in shown)
    assert len(after.body["messages"]) <= len(before.body["messages"]) + 2
