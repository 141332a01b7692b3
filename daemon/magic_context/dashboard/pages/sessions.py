"""The list of sessions, and one session: its chart, what the model saw, its compartments and its originals."""

from collections import Counter

from magic_context.dashboard import charts
from magic_context.dashboard.visit import PAGE_SIZE, Visit, page
from magic_context.errors import UserError
from magic_context.rpc.table import REFUSED, RpcError
from magic_context.search.query import parse
from magic_context.transcript.message import Json

CHARTED = 500  # requests at a time
_BEFORE = 3  # messages that are shown before the chosen ones
FATES = ("kept", "shortened", "summarised", "dropped", "injected")


@page("/sessions", "sessions.html")
async def listing(visit: Visit) -> Json:
    project = "" if visit.everywhere else visit.project_id
    found: Json = await visit.call("ledger.sessions", project=project, query=visit.text("q"), **visit.paging())
    return found


async def _session(visit: Visit) -> Json:
    session = await visit.call("ledger.session", id=visit.number("id"))
    visit.follow(session["project"])
    return {"session": session}


async def _charted(visit: Visit, around: int = 0) -> Json:
    """The session with the stretch of its requests that holds this one, or with the latest stretch."""
    session = (await _session(visit))["session"]
    count = session["totals"]["requests"]
    last = count - (count - min(around or count, count)) // CHARTED * CHARTED
    offset = max(0, last - CHARTED)
    series = await visit.call("ledger.series", id=session["id"], offset=offset, limit=last - offset)
    return {
        "session": session,
        "first": offset + 1,
        "last": last,
        "rebuilds": series.pop("rebuilds"),
        "failures": series.pop("failures"),
        "series": series,
        "cached": [size - rewritten for size, rewritten in zip(series["size"], series["rewritten"], strict=True)],
        "scale": charts.scale(max(series["size"] + series["unmanaged"], default=0)),
        "numbers": charts.round_numbers(offset + 1, last),
    }


@page("/sessions/{id}", "session.html")
async def summary(visit: Visit) -> Json:
    values = await _charted(visit, visit.number("around"))
    return values | {"compartments": await visit.call("ledger.compartments", id=visit.number("id"), limit=5)}


@page("/sessions/{id}/seen", "seen.html")
async def seen(visit: Visit) -> Json:
    values = await _charted(visit, visit.number("request"))
    session = values["session"]
    number = visit.number("request", session["totals"]["requests"])
    if not number:
        raise UserError("There is no such request. They count from 1, and an imported session has none.")
    values |= await visit.call("ledger.seen", id=session["id"], request=number)
    sizes, originals = Counter[str](), Counter[str]()
    for piece in values["pieces"]:
        sizes[piece["fate"]] += piece["tokens"] * session["scale"]
        originals[piece["fate"]] += piece["original_tokens"] * session["scale"]
    fixed = {"fixed": max(0, values["request"]["size"] - sizes.total())}
    return values | {
        "shares": charts.shares(fixed | {fate: sizes[fate] for fate in FATES}),
        "originals": originals,
        "counts": Counter(piece["fate"] for piece in values["pieces"]),
    }


@page("/sessions/{id}/requests", "requests.html")
async def ledger(visit: Visit) -> Json:
    return await _session(visit) | {
        "rows": await visit.call("ledger.requests", id=visit.number("id"), **visit.paging())
    }


@page("/sessions/{id}/rebuilds", "rebuilds.html")
async def rebuilds(visit: Visit) -> Json:
    return await _session(visit) | {
        "rebuilds": await visit.call("ledger.rebuilds", id=visit.number("id"), **visit.paging())
    }


async def handoff(visit: Visit, **which: str) -> Json:
    """Where the work of a session or a project stopped, or why there is no such record."""
    try:
        return {"record": (await visit.call("work.handoff", recent=True, **which))["markdown"], "absent": ""}
    except RpcError as error:
        if error.code != REFUSED:
            raise
        return {"record": "", "absent": str(error)}


@page("/sessions/{id}/handoff", "handoff.html")
async def where_it_stopped(visit: Visit) -> Json:
    return await _session(visit) | await handoff(visit, session=str(visit.number("id")))


@page("/sessions/{id}/compartments", "compartments.html")
async def compartments(visit: Visit) -> Json:
    found = await visit.call("ledger.compartments", id=visit.number("id"), **visit.paging())
    return await _session(visit) | {"compartments": found}


@page("/sessions/{id}/messages", "messages.html")
async def originals(visit: Visit) -> Json:
    """A stretch of the conversation. It begins at `from`, or just before the chosen messages `start` to `end`."""
    values, start = await _session(visit), visit.number("start")
    first = visit.number("from") or max(1, start - _BEFORE) + visit.paging()["offset"]
    last = min(first + PAGE_SIZE - 1, values["session"]["messages"])
    return values | {
        "entries": await visit.call("ledger.messages", id=visit.number("id"), start=first, end=max(last, 1)),
        "first": first,
        "last": last,
        "chosen": range(start, visit.number("end", start) + 1),
        "query": parse(visit.text("q"), visit.now) if visit.text("q") else None,
    }
