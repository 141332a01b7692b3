"""The stored costs of requests and side calls, and their sums. Every function runs inside a transaction of the store.

Costs are in input-equivalent tokens: one is the price of a token of plain input. `accounting/` works them out.
"""

from msgspec import Struct
from msgspec.structs import asdict

from magic_context.sessions.accounting.bill import Entry
from magic_context.store.database import db
from magic_context.store.tables.sessions import RequestRow, SessionRow
from magic_context.store.tables.tallies import TallyRow
from magic_context.transcript.message import Json, Usage

RECENT = 5
_COSTS = ("cost", "price", "reread", "baseline", "output_cost")  # columns of a tally
_COUNTS = ("requests", "failed", "input", "cache_read", "cache_write", "output")


class Lines(Struct, frozen=True):
    """A bill for prompts. Its first four lines add up to `total`."""

    requests: float = 0  # as they would have cost with no rebuild and nothing fetched again
    rebuilds: float = 0
    summaries: float = 0  # our side calls, with their output
    rereads: float = 0
    total: float = 0
    baseline: float = 0  # the host alone
    saved: float = 0  # negative for a loss
    output: float = 0  # the agent's replies, which cost the same either way and are in neither figure


class Totals(Struct):
    requests: int = 0  # those that failed included
    failed: int = 0
    priced: int = 0  # requests to models whose prices in dollars are known
    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    rebuilds: dict[str, int] = {}  # by cause
    rebuild_price: float = 0
    side_calls: int = 0
    side_cost: float = 0
    cost: float = 0  # side calls included
    baseline: float = 0
    saving: float = 0  # a share of the baseline; negative when we cost more
    bill_saving: float = 0  # the same as a share of the host's whole bill, output included
    dollars_saved: float = 0  # on models with known prices
    tokens: Lines = Lines()
    dollars: Lines = Lines()  # for the priced requests only


def settle(request: int, usage: Usage | None, entry: Entry | None) -> None:
    """Put the provider's figures in place of our estimate."""
    if usage and entry:
        values = asdict(entry) | {name: getattr(usage, name) for name in _COUNTS[2:]} | {"error": None, "status": None}
        columns = ", ".join(f"{name} = ?" for name in values)  # peewee is slow to build this, on every request
        db.execute_sql(f"UPDATE request SET {columns} WHERE id = ?", [*values.values(), request])


def fail(request: int, status: int | None, kind: str) -> None:
    """Record that a request failed, so that it is not billed. `kind` names the error, and quotes none of its text."""
    unbilled = RequestRow.update(error=kind, status=status or None, **dict.fromkeys(_COSTS, 0))
    unbilled.where(RequestRow.id == request).execute()


def _sums(table: str, column: str, session: int | None, sums: list[str]) -> tuple[float, ...]:
    where = f"{column} = {session:d}" if session else f"{column} IS NOT NULL"
    totalled = ", ".join(f"TOTAL({each})" for each in sums)
    return tuple(db.execute_sql(f"SELECT {totalled} FROM {table} WHERE {where}").fetchone())


def _lines(session: int | None, unit: str) -> Lines:
    """`unit` is what each cost is multiplied by, in SQL."""
    cost, price, reread, baseline, output = _sums("tally", "session_id", session, [f"{c} * {unit}" for c in _COSTS])
    (side,) = _sums("side_call", "session", session, [f"cost * {unit}"])
    return Lines(cost - price - reread, price, side, reread, cost + side, baseline, baseline - cost - side, output)


def _share(part: float, whole: float) -> float:
    return part / whole if whole >= 1 else 0  # running sums that should be 0 may keep a rounding error


def saving(session: int) -> float:
    lines = _lines(session, "1")
    return _share(lines.saved, lines.baseline)


def totals(session: int | None = None) -> Totals:
    """For one session, or for everything that is stored."""
    *counts, priced = map(int, _sums("tally", "session_id", session, [*_COUNTS, "requests * (dollars > 0)"]))
    mine = f"AND session_id = {session:d}" if session else ""
    causes = f"SELECT cause, COUNT(*) FROM request WHERE cause IS NOT NULL AND error IS NULL {mine} GROUP BY cause"
    tokens, dollars = _lines(session, "1"), _lines(session, "dollars")
    return Totals(
        **dict(zip(_COUNTS, counts, strict=True)),
        priced=priced,
        rebuilds=dict(db.execute_sql(causes)),
        rebuild_price=tokens.rebuilds,
        side_calls=int(_sums("side_call", "session", session, ["1"])[0]),
        side_cost=tokens.summaries,
        cost=tokens.total,
        baseline=tokens.baseline,
        saving=_share(tokens.saved, tokens.baseline),
        bill_saving=_share(tokens.saved, tokens.baseline + tokens.output),
        dollars_saved=dollars.saved,
        tokens=tokens,
        dollars=dollars,
    )


def rebuilds(session: int) -> list[RequestRow]:
    """The latest, oldest first."""
    sent = RequestRow.cause.is_null(False) & RequestRow.error.is_null()
    rows = RequestRow.select().where((RequestRow.session == session) & sent)
    return list(rows.order_by(RequestRow.id.desc()).limit(RECENT))[::-1]


def overview() -> Json:
    """`billed` counts the sessions that have made a request, and `priced` those of them with any price in dollars."""
    billed = SessionRow.select().where(SessionRow.id.in_(TallyRow.select(TallyRow.session)))
    priced = TallyRow.select(TallyRow.session).where(TallyRow.dollars > 0).distinct()
    recent = [
        {"id": row.id, "host": row.host, "directory": row.directory, "updated": row.updated, "totals": totals(row.id)}
        for row in billed.order_by(SessionRow.updated.desc()).limit(RECENT)
    ]
    counts = {"count": SessionRow.select().count(), "billed": billed.count(), "priced": priced.count()}
    return counts | {"totals": totals(), "recent": recent}
