import itertools
import random

import pytest

from tests.conformance.support import Output, on_hosts, rebuilds
from tests.rig.provider import WIRES
from tests.rig.request import Refusal
from tests.rig.sandbox import wait_for
from tests.rig.script import SUMMARY, call

SIZE = 24_000  # bytes: just under what any host would cut


def musing(seed):
    """The agent's own words, which only a summary can shorten. OMP would stop a model that repeats itself."""
    chance = random.Random(seed)
    return " ".join("".join(chance.choices("aeioulnrst", k=5)) for _ in range(200))


def outputs(host, name, tokens):
    return [Output(host, f"{name}{n}", SIZE) for n in range(int(tokens * 3.5 / SIZE) + 1)]


def take_refusals(model):
    kinds = [refusal.kind for _, refusal in model.refused]
    model.refused.clear()
    return kinds


@on_hosts(all_wires=True)
def test_a_session_three_times_the_window_never_overflows_or_waits(host, model, sandbox):
    def answer_only_after_the_agent_has_moved_on(request):
        seen = len(model.requests)
        wait_for(lambda: len(model.requests) > seen or not model.steps, "the agent, which waits for a summary", 40)
        return SUMMARY

    sandbox.configure(todowrite={"enabled": True})
    logged = sandbox.log().count("rebuild session=")  # by the sample session of setup
    model.side = answer_only_after_the_agent_has_moved_on
    host.start()
    if "todo" in host.can:
        host.turn("Make a plan.", host.todo(["Grease the flywheel"]))
    work = outputs(host, "long", 2 * model.window)
    host.turn("Read every log, and never touch the vendor folder.", *([musing(log.needle), log.call] for log in work))
    for n in range(3):
        host.turn(f"Now batch {n}.", *(output.call for output in outputs(host, f"batch{n}-", model.window / 3)))

    requests = list(model.requests)
    changes = rebuilds(requests)
    assert 2 <= len(changes) <= len(requests) / 3, changes
    assert len(changes) <= sandbox.log().count("rebuild session=") - logged, f"one has no cause on record: {changes}"
    for earlier, later in itertools.pairwise(requests):
        assert not later.extends(earlier) or later.usage.read >= 0.9 * earlier.tokens, "the cache was not used"
    assert "never touch the vendor folder" in requests[-1].text
    assert "todo" not in host.can or "Grease the flywheel" in requests[-1].text
    assert any(SUMMARY in request.text for request in requests) == host.has_side_calls

    early = work[1]
    assert early.needle not in requests[-1].text
    early.tag = next(request for request in requests if early.needle in request.text).tag_of(early.needle)
    search = call("ctx_search", query=early.needle, sources=["message"])
    last = host.turn("What was in the second log?", search, early.expand)[-1]
    assert early.needle in model.requests[-2].results[search["id"]]
    assert early.text in last.last_result

    if "fork" in host.can:
        host.fork()
        assert early.text in host.turn("And in a fork?", early.expand)[-1].last_result


@on_hosts(all_wires=True)
def test_an_overflow_is_mended_without_the_user_and_the_limit_is_remembered(host, model):
    def reveal_a_lower_limit(request):
        model.limits[request.model] = limit = request.tokens - 3000
        return WIRES[host.wire].overflow(request.tokens, limit)

    host.start()
    host.turn("Read the logs.", *(output.call for output in outputs(host, "first", model.window / 4)))
    refused, retried = host.turn("Sum them up.", reveal_a_lower_limit)
    assert retried.tokens < refused.tokens
    assert "Sum them up." in retried.text
    host.turn("Read more logs.", *(output.call for output in outputs(host, "more", model.window / 3)))


@on_hosts("switch_model")
def test_a_dead_summariser_and_a_smaller_model_still_fit(host, model):
    # Codex compacts by itself before it turns to a smaller model. That request has tools, and ours have none.
    model.side = lambda request: SUMMARY if request.tools else Refusal("dead", "The summariser is down.", 400)
    host.start()
    work = outputs(host, "log", model.window)
    host.turn("Read the logs, and never touch the vendor folder.", *(output.call for output in work))
    host.switch_model()
    requests = host.turn("Go on.", *(output.call for output in outputs(host, "more", model.window / 5)))
    assert requests[0].model != model.requests[0].model
    assert "never touch the vendor folder" in requests[-1].text


@on_hosts(only=("pi", "claude"))
@pytest.mark.parametrize("regime", ["open_turn", "keep_all"])
def test_a_provider_that_wants_its_reasoning_back_refuses_only_once(host, model, regime):
    model.reasoning.regime = regime
    host.start()
    for name in ("first", "second"):
        log = Output(host, name)
        assert log.is_dropped(host.turn("Look at the log.", log.call, log.drop, host.shell("echo on"))[-1])
        assert take_refusals(model) in ([], ["reasoning"] * (name == "first"))
