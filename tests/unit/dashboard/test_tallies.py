import contextlib
import gzip
import sqlite3

import pytest

from magic_context import paths
from magic_context.server import app
from magic_context.sessions import ledger
from magic_context.store.tables.tallies import TallyRow
from tests import freeze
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


async def test_the_first_formats_ledger_still_adds_up():
    paths.data_dir().mkdir()
    paths.database().write_bytes(gzip.decompress((freeze.FIXTURES / "1.db.gz").read_bytes()))
    with contextlib.closing(sqlite3.connect(paths.database())) as old, old:
        before = old.execute("SELECT TOTAL(cost), TOTAL(baseline) FROM tally").fetchone()
        request = (
            "INSERT INTO request VALUES (NULL, 1, 1000, 1, 1, 'm', 9, 500, 9, 900, ?, ?, 2e-6, 'flush', ?, ?, ?, ?, ?)"
        )
        old.execute(request, (0, 0, 70, None, None, None, None))  # it was refused
        old.execute(request, (600, 900, 80, 100, 0, 400, 10))
        old.execute("INSERT INTO side_call VALUES (NULL, 1001, 'historian', 'p', 1, 'm', 1, 100, 20, 0, 0, NULL)")
    async with app.running() as daemon:
        totals = await daemon.store.read(ledger.totals, 1)
    assert (totals.requests, totals.failed, totals.priced, totals.rebuilds["flush"]) == (3, 1, 2, 1)
    assert (totals.cost, totals.baseline) == pytest.approx((before[0] + 600 + 200, before[1] + 900))
    assert (totals.dollars_saved, totals.dollars.rebuilds, totals.tokens.output) == pytest.approx((2e-4, 16e-5, 50))
