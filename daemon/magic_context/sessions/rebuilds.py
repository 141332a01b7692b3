"""What each rebuild of a session removed, what it cost, and what it has saved since. Runs inside a transaction.

What a request saves, before the price of rebuilds, side calls and re-reads, is shared among the rebuilds before it in
proportion to what they removed. A rebuild stops earning when the host alone would have compacted that text anyway.
"""

from msgspec import Struct

from magic_context.planner.stand_ins import WHY
from magic_context.planner.view import View
from magic_context.sessions import records
from magic_context.store.database import db

_COMPACTED = 0.75  # the host's prompt has been compacted when it is under this share of the one before
_SENT = """SELECT number, time, view, cause, COALESCE(input + cache_read + cache_write, size), removed, price, dollars,
        unmanaged, baseline - cost + price + reread
    FROM (SELECT *, ROW_NUMBER() OVER (ORDER BY id) AS number FROM request WHERE session_id = ?) WHERE error IS NULL"""


class Left(Struct):
    """What one view shows and the next does not."""

    messages: tuple[int, int] | None = None  # the ordinals that history now stands for
    older_steps: list[int] = []  # steps that had stayed beside the history, by the ordinal of their first message
    results: dict[str, list[int]] = {}  # the tags that got a stand-in, by its kind
    reasoning: int = 0  # how many steps lost theirs


class Departure(Struct):
    what: str
    why: str
    tokens: int


class Rebuild(Struct):
    number: int  # of its request
    time: float
    cause: str
    size: int
    removed: int  # tokens
    price: float
    dollars: float  # the price of one input token, or 0 when unknown
    saved: float = 0  # since then, its own request included; its price is not taken off
    left: Left | None = None
    departures: list[Departure] = []  # the largest things that left; none are known of a rebuild by version 0.1.0


def departures(view: View) -> list[Departure]:
    """Of the last rebuild before this view."""
    return [Departure(each.what, WHY[each.reason], each.tokens) for each in view.left]


def _left(old: View, new: View) -> Left:
    results: dict[str, list[int]] = {}
    for tag, stand_in in sorted(new.stand_ins.items()):
        if old.stand_ins.get(tag) != stand_in:
            results.setdefault(stand_in.kind.value, []).append(tag)
    folded = (old.history_through + 1, new.history_through) if new.history_through > old.history_through else None
    gone = sorted(set(old.older_steps) - set(new.older_steps))
    return Left(folded, gone, results, len(new.without_reasoning - old.without_reasoning))


def page(session: int, limit: int, offset: int) -> list[Rebuild]:
    """Oldest first."""
    found: list[tuple[Rebuild, int, int]] = []  # each with the numbers of the views before and after it
    earning: list[tuple[Rebuild, float]] = []  # each with `per_token` as it stood when it was made
    per_token, removed_in_all, last_view, last_unmanaged = 0.0, 0, 0, 0

    def pay_out() -> None:
        for rebuild, start in earning:
            rebuild.saved = rebuild.removed * (per_token - start)
        earning.clear()

    for number, time, view, cause, size, removed, price, dollars, unmanaged, gain in db.execute_sql(_SENT, (session,)):
        if cause:
            found.append((Rebuild(number, time, cause, size, removed, price, dollars), last_view, view))
            earning.append((found[-1][0], per_token))
            removed_in_all += removed
        per_token += gain / removed_in_all if removed_in_all else 0
        if unmanaged < _COMPACTED * last_unmanaged:
            pay_out()
            removed_in_all = 0
        last_view, last_unmanaged = view, unmanaged
    pay_out()
    shown = found[offset : offset + limit]
    for rebuild, before, after in shown:
        new = records.load_view(session, after)
        rebuild.left, rebuild.departures = _left(records.load_view(session, before), new), departures(new)
    return [rebuild for rebuild, _, _ in shown]
