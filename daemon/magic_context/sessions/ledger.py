"""What each request cost, and what it would have cost without us. Costs are in input-equivalent tokens."""

from msgspec import Struct
from msgspec.structs import replace
from peewee import SQL, fn

from magic_context.planner.price import baseline
from magic_context.planner.situation import Decision, Situation, Terms
from magic_context.store.database import db
from magic_context.store.tables.sessions import RequestRow, SessionRow
from magic_context.store.tables.spending import SideCallRow
from magic_context.store.tables.tallies import TallyRow
from magic_context.transcript.message import Json, Usage
from magic_context.transcript.steps import Timeline

SIDE_OUTPUT_PRICE = 5  # side calls are priced like the session's own model
RECENT = 5


class Costs(Struct, frozen=True, omit_defaults=True):
    """A session's running estimates, for the status line."""

    unmanaged: int = 0  # what the history would hold without us
    spent: float = 0.0
    baseline: float = 0.0


class Totals(Struct):
    requests: int = 0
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
    dollars_saved: float = 0  # on models with known prices


def with_side_call(costs: Costs, usage: Usage) -> Costs:
    return replace(costs, spent=costs.spent + usage.prompt + SIDE_OUTPUT_PRICE * usage.output)


def entry(
    timeline: Timeline, last_head: int, before: Costs, decision: Decision, situation: Situation, overhead: int
) -> tuple[Json, Costs]:
    """The row for a planned request, and the estimates with it."""
    terms = situation.terms
    since = last_head if before.unmanaged else 0
    added = sum(step.tokens for step in timeline.steps[timeline.index_after(since) :])
    fixed = max(0, situation.fixed_tokens - overhead)
    unmanaged, without = baseline.unmanaged(
        before.unmanaged, round(added * terms.scale), round(fixed * terms.scale), terms, decision.cold
    )
    size, rewritten = round(decision.size * terms.scale), round(decision.rewritten * terms.scale)
    cost = baseline.cost(size, rewritten, terms)
    if not before.unmanaged and not decision.cold:
        without = cost  # after a move in the tree, nothing says what the host's cache would have held
    row = {
        "time": situation.now,
        "head": timeline.head,
        "model": terms.name,
        "window": terms.window,
        "size": size,
        "rewritten": rewritten,
        "unmanaged": unmanaged + round(fixed * terms.scale),
        "cost": cost,
        "baseline": without,
        "dollars": terms.dollars,
        "cause": decision.cause,
        "price": decision.price * terms.scale,
    }
    return row, Costs(unmanaged, before.spent + cost, before.baseline + without)


def settle(request: int, usage: Usage, terms: Terms) -> None:
    """Put the provider's figures in place of our estimate, and correct the baseline by as much as we miscounted."""
    cost = usage.input + usage.cache_read * terms.read + usage.cache_write * terms.write
    # A hit where we expected none, as on a system prompt that another session had sent, is none of our doing.
    luck = 1 - usage.cache_read / usage.prompt * (1 - terms.read / terms.write)
    db.execute_sql(
        """UPDATE request SET input=?, cache_read=?, cache_write=?, output=?, cost=?,
           baseline = baseline * ? / MAX(size, 1) * CASE WHEN rewritten >= size THEN ? ELSE 1 END WHERE id=?""",
        (usage.input, usage.cache_read, usage.cache_write, usage.output, cost, usage.prompt, luck, request),
    )


def fail(request: int, status: int | None, kind: str) -> None:
    """Record that a request failed, so that it is not billed. `kind` names the error, and quotes none of its text."""
    unbilled = RequestRow.update(error=kind, status=status or None, cost=0, baseline=0, price=0, reread=0)
    unbilled.where(RequestRow.id == request).execute()


def totals(session: int | None = None) -> Totals:
    """For one session, or for everything that is stored."""
    mine = SQL("session_id = ?", [session]) if session else SQL("1")
    columns = [TallyRow.requests, TallyRow.dollars * TallyRow.requests, TallyRow.input, TallyRow.cache_read]
    columns += [TallyRow.cache_write, TallyRow.output, TallyRow.cost, TallyRow.baseline, TallyRow.price]
    columns += [(TallyRow.baseline - TallyRow.cost) * TallyRow.dollars]
    query = TallyRow.select(*map(fn.TOTAL, columns)).where(mine)
    count, dollars, *usage, cost, without, price, dollars_saved = query.scalar(as_tuple=True)
    rebuilt = RequestRow.select(RequestRow.cause, fn.COUNT(SQL("*"))).where(mine & SQL("cause IS NOT NULL"))
    causes = db.execute(rebuilt.group_by(RequestRow.cause))
    ours = SideCallRow.session == session if session else SideCallRow.session.is_null(False)
    spending = SideCallRow.select(fn.COUNT(SideCallRow.id), fn.TOTAL(SideCallRow.input), fn.TOTAL(SideCallRow.output))
    calls, side_input, side_output = spending.where(ours).scalar(as_tuple=True)
    side = side_input + SIDE_OUTPUT_PRICE * side_output
    plain, read, written, output = map(int, usage)
    return Totals(
        requests=int(count),
        input=plain,
        cache_read=read,
        cache_write=written,
        output=output,
        rebuilds=dict(causes),
        rebuild_price=price,
        side_calls=calls,
        side_cost=side,
        cost=cost + side,
        baseline=without,
        saving=1 - (cost + side) / without if without else 0,
        dollars_saved=dollars_saved - side * dollars / max(count, 1),
    )


def rebuilds(session: int) -> list[RequestRow]:
    """The latest, oldest first."""
    rows = RequestRow.select().where((RequestRow.session == session) & RequestRow.cause.is_null(False))
    return list(rows.order_by(RequestRow.id.desc()).limit(RECENT))[::-1]


def overview() -> Json:
    live = SessionRow.select().where(SessionRow.id.in_(TallyRow.select(TallyRow.session)))
    recent = [
        {"id": row.id, "host": row.host, "directory": row.directory, "updated": row.updated, "totals": totals(row.id)}
        for row in live.order_by(SessionRow.updated.desc()).limit(RECENT)
    ]
    return {"count": SessionRow.select().count(), "totals": totals(), "recent": recent}
