import pytest

from magic_context.sessions import ledger
from magic_context.store.tables.tallies import TallyRow
from tests.dashboard import sample


async def test_the_sums_follow_reports_refusals_and_forgetting(daemon, host):
    number = await sample.session(host, 12)
    await daemon.store.write(ledger.fail, 2, 500, "server error")
    requests = await host.call("ledger.requests", id=number)
    before, during = await host.call("ledger.periods", edges=[0, 900, 2**32])
    assert (before["requests"], during["requests"], requests[1]["cost"]) == (0, len(requests), 0)
    assert during["cost"] == pytest.approx(sum(request["cost"] for request in requests))
    totals = (await host.call("ledger.session", id=number))["totals"]
    assert totals["cache_read"] + totals["cache_write"] == sum(request["size"] for request in requests)
    await host.call("session.delete", session="sample-0")
    assert not await daemon.store.read(TallyRow.select().count)
