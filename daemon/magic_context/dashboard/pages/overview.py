import asyncio
from datetime import datetime

from magic_context.dashboard import charts
from magic_context.dashboard.visit import Visit, page
from magic_context.errors import UserError
from magic_context.models.spending import midnight
from magic_context.transcript.message import Json

SPANS = {"day": "24 hours", "month": "30 days", "quarter": "90 days"}
_RECENT = 6


def _edges(span: str, now: float) -> list[float]:
    if span == "day":
        hour = datetime.fromtimestamp(now).replace(minute=0, second=0, microsecond=0).timestamp()
        return [hour + 3600 * offset for offset in range(-23, 2)]
    return [midnight(now, offset) for offset in range(-29 if span == "month" else -89, 2)]


@page("/", "overview.html")
async def overview(visit: Visit) -> Json:
    if (span := visit.text("span", "month")) not in SPANS:
        raise UserError(f"The span in this address must be one of: {', '.join(SPANS)}.")
    status, recent, periods = await asyncio.gather(
        visit.call("status"),
        visit.call("ledger.sessions", limit=_RECENT),
        visit.call("ledger.periods", edges=_edges(span, visit.now)),
    )
    if not visit.text("span") and not any(period["requests"] for period in periods[:-1]) and periods[-1]["requests"]:
        span = "day"  # on the first day, a month would be one bar
        periods = await visit.call("ledger.periods", edges=_edges(span, visit.now))
    highest = max(max(period["baseline"], period["cost"] + period["side_cost"]) for period in periods)
    chart = {"periods": periods, "scale": charts.scale(highest), "span": span, "spans": SPANS}
    return {"status": status, "sessions": recent["sessions"]} | chart
