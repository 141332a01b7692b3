"""A pause is no reason to rebuild while the host's cache is still there."""

import json

import pytest

from tests.conformance.support import rebuilds
from tests.rig.clock import Clock
from tests.rig.hosts.pi import Omp, Pi
from tests.rig.sandbox import write
from tests.rig.script import ScriptedModel

pytestmark = pytest.mark.slow


def long_session(host):
    """Old output, which is worth removing if that is free, and not otherwise."""
    return [host.shell("seq -f 'Line %g of the log has nothing of note.' 200"), *(host.shell("true") for _ in range(8))]


def ledger_cost(sandbox):
    totals = json.loads(sandbox.cli("status", "--json"))["sessions"]["totals"]
    return totals["cost"] - totals["side_cost"]


def with_model(driver, **facts):
    class Driver(driver):
        def provider(self):
            provider = super().provider()
            return provider | {"models": [provider["models"][0] | facts]}

    return Driver


def test_pi_keeps_its_cache_warm_during_a_long_command(sandbox):
    # With this life, Pi refreshes every second. It does so only where a miss would be dear.
    prices = {"input": 10, "output": 50, "cacheRead": 1, "cacheWrite": 12.5}
    driver, clock = with_model(Pi, promptCache={"short": 11}, cost=prices, reasoning=False), Clock(sandbox)
    with ScriptedModel(reasoning=None) as model, driver(sandbox, model) as pi:

        def refresh(request):
            if "until" in json.dumps(model.requests[-1].reply):
                clock.shift(310)
                write(pi.project / "refreshed", "")
            return "."

        model.is_agent = lambda request: bool(request.tools) and request.body["max_tokens"] > 1
        model.side = refresh
        pi.setup()
        pi.start()
        wait = pi.shell("until [ -e refreshed ]; do sleep 0.1; done")
        requests = pi.turn("Build it.", *long_session(pi), wait)
        assert not rebuilds(requests)
        refreshes = ledger_cost(sandbox) - sum(request.usage.billed() for request in requests)
        assert refreshes >= 0.099 * requests[-2].tokens


def test_omp_is_billed_for_the_hour_that_it_asks_for(sandbox):
    driver, clock = with_model(Omp, compat={"supportsLongCacheRetention": True}), Clock(sandbox)
    with ScriptedModel() as model, driver(sandbox, model) as omp:
        with (omp.agent_dir / "config.yml").open("a") as config:
            config.write("providers:\n  cacheRetention: long\n")
        omp.setup()
        omp.start()
        requests = omp.turn("Build it.", *long_session(omp))
        clock.shift(600)
        requests += omp.turn("Go on.")
        assert requests[0].usage.long_lived and not rebuilds(requests)
        assert ledger_cost(sandbox) == pytest.approx(sum(request.usage.billed() for request in requests))
