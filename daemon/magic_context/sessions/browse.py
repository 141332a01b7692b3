"""Stored sessions and their ledger, a page at a time. Every function here runs inside a transaction of the store."""

import itertools
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from magic_context.errors import UserError
from magic_context.planner.view import View
from magic_context.sessions import ledger, rebuilds, records, seen
from magic_context.sessions.sizing import Sizing
from magic_context.store.database import db
from magic_context.store.tables.sessions import MessageRow, SessionRow
from magic_context.transcript.message import Json

# The provider's figures where it reported them, and ours otherwise.
_REPORTED = "COALESCE(input + cache_read + cache_write, 0) > 0"
_SIZE = f"IIF({_REPORTED}, input + cache_read + cache_write, size)"
# No part of a request that failed was read from the cache.
_REWRITTEN = f"IIF({_REPORTED}, input + cache_write, IIF(error IS NULL, rewritten, size))"
_REQUEST = f"""time, head, view, model, {_SIZE}, {_REWRITTEN}, unmanaged, cost, dollars, cause, price, {_REPORTED},
    baseline, reread, removed, error, status"""
_PAGE = "FROM request WHERE session_id = ? ORDER BY id LIMIT ? OFFSET ?"
_SESSIONS = """SELECT id, host, key, project, directory, title, subagent, created, updated,
    (SELECT COALESCE(MAX(ordinal), 0) FROM message WHERE session_id = session.id) AS messages FROM session"""


class Request(Struct):
    number: int  # counts from 1 within the session
    time: float
    head: int
    view: int
    model: str
    size: int
    rewritten: int
    unmanaged: int
    cost: float
    dollars: float
    cause: str | None
    price: float
    reported: int  # 1 if the sizes are the provider's
    baseline: float
    reread: float  # like `price`, a part of `cost`
    removed: int  # the tokens that a rebuild took out
    error: str | None  # the kind of error, if it failed; then it cost nothing
    status: int | None


class Rebuild(Struct):
    number: int
    size: int
    cause: str
    price: float
    dollars: float


class Failure(Struct):
    number: int
    error: str
    status: int | None


class Series(Struct):
    size: list[int]
    rewritten: list[int]
    unmanaged: list[int]
    rebuilds: list[Rebuild]
    failures: list[Failure]


class Period(Struct):
    start: float
    requests: int
    cost: float
    baseline: float
    side_cost: float
    rebuild_price: float  # this and the next are parts of `cost`
    reread_cost: float


def _rows(statement: str, *values: Any) -> list[Json]:
    cursor = db.execute_sql(statement, values)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor]


def _count(statement: str, *values: Any) -> int:
    return int(db.execute_sql(statement, values).fetchone()[0])


def projects() -> list[Json]:
    found = _rows(
        """SELECT id, root, (SELECT COUNT(*) FROM session WHERE project = project.id) AS sessions,
             (SELECT COUNT(*) FROM memory WHERE project = project.id AND status = 'active') AS memories,
             (SELECT MAX(updated) FROM session WHERE project = project.id) AS updated
           FROM project ORDER BY updated DESC, root"""
    )
    folders: dict[str, list[Json]] = {}
    for folder in _rows("SELECT project, root, origin FROM folder GROUP BY project, root ORDER BY root"):
        folders.setdefault(folder.pop("project"), []).append(folder)
    for project in found:
        project["folders"] = folders.get(project["id"], [{"root": project["root"], "origin": project["root"]}])
    return found


def sessions(project: str, query: str, limit: int, offset: int) -> Json:
    where = "WHERE ?1 IN ('', project) AND (?2 IN ('', '#' || id) OR instr(folded(title), folded(?2)))"
    page = _rows(f"{_SESSIONS} {where} ORDER BY updated DESC LIMIT ?3 OFFSET ?4", project, query, limit, offset)
    return {
        "total": _count(f"SELECT COUNT(*) FROM session {where}", project, query),
        "sessions": [row | {"totals": ledger.totals(row["id"])} for row in page],
    }


def _pins(view: View) -> Json:
    return {"files": view.pinned_files, "tags": sorted(view.pinned_tags), "paused": view.paused}


def session(number: int) -> Json:
    found = _rows(f"{_SESSIONS} WHERE id = ?", number)
    if not found:
        raise UserError(f"There is no session {number}. It may have been forgotten.")
    compartments = _count("SELECT COUNT(*) FROM compartment WHERE session_id = ?", number)
    scale = msgspec.json.decode(SessionRow.get_by_id(number).meter, type=Sizing).scale or 1
    latest = db.execute_sql(
        "SELECT view FROM request WHERE session_id = ? ORDER BY id DESC LIMIT 1", (number,)
    ).fetchone()
    pins = _pins(records.load_view(number, latest[0] if latest else 0))
    return found[0] | {"totals": ledger.totals(number), "compartments": compartments, "scale": scale, "pins": pins}


def requests(session: int, limit: int, offset: int) -> list[Request]:
    rows = db.execute_sql(f"SELECT {_REQUEST} {_PAGE}", (session, limit, offset))
    return [Request(number, *row) for number, row in enumerate(rows, offset + 1)]


def one_request(session: int, number: int) -> Json:
    for request in requests(session, 1, number - 1):
        view = records.load_view(session, request.view)
        return {
            "request": request,
            "pieces": seen.pieces(session, number, request.head, view),
            "pins": _pins(view),
            "departures": rebuilds.departures(view) if request.cause else [],
        }
    raise UserError(f"Session {session} has no request {number}.")


def series(session: int, limit: int, offset: int) -> Series:
    statement = f"SELECT {_SIZE}, {_REWRITTEN}, unmanaged, cause, price, dollars, error, status {_PAGE}"
    rows = db.execute_sql(statement, (session, limit, offset)).fetchall()
    size, rewritten, unmanaged = ([row[column] for row in rows] for column in range(3))
    numbered = list(enumerate(rows, offset + 1))
    rebuilt = [Rebuild(number, row[0], *row[3:6]) for number, row in numbered if row[3] and not row[6]]
    failures = [Failure(number, *row[6:]) for number, row in numbered if row[6]]
    return Series(size, rewritten, unmanaged, rebuilt, failures)


def compartments(session: int, limit: int, offset: int) -> list[Json]:
    statement = """SELECT start, "end", title, summary, created FROM compartment
                   WHERE session_id = ? ORDER BY "end" DESC LIMIT ? OFFSET ?"""
    return _rows(statement, session, limit, offset)


def messages(session: int, start: int, end: int) -> list[Json]:
    rows = MessageRow.select().where(MessageRow.session == session, MessageRow.ordinal.between(start, end))
    return [
        {"ordinal": row.ordinal, "parent": row.parent, "time": row.time, "message": row.entry().message}
        for row in rows.order_by(MessageRow.ordinal)
    ]


def periods(edges: Sequence[float]) -> list[Period]:
    statement = """SELECT ?1, COALESCE(SUM(requests), 0), TOTAL(cost), TOTAL(baseline),
        (SELECT TOTAL(cost) FROM side_call WHERE time >= ?1 AND time < ?2 AND session IS NOT NULL),
        TOTAL(price), TOTAL(reread) FROM tally WHERE time >= ?1 AND time < ?2"""
    return [Period(*db.execute_sql(statement, span).fetchone()) for span in itertools.pairwise(edges)]
