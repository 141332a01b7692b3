"""Joins stored results to their calls, and keeps track of which failed checks have passed since."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from magic_context import adapter
from magic_context.search.hits import Mended
from magic_context.store.database import db
from magic_context.transcript.activity import ToolUse
from magic_context.transcript.message import Entry, Message
from magic_context.transcript.steps import Timeline
from magic_context.transcript.tool_call import ToolCall
from magic_context.transcript.verdicts import Check

_MOST_RESULTS = 64  # messages that answer one reply
_BACK_TO_REPLY = f"""WITH RECURSIVE step(id, session, parent, role, depth) AS (
        SELECT id, session_id, parent, role, 0 FROM message WHERE id = ?1 UNION ALL
        SELECT message.id, session_id, message.parent, message.role, depth + 1 FROM step
        JOIN message ON session_id = session AND ordinal = step.parent
        WHERE step.role = 'tool' AND depth < {_MOST_RESULTS}
    ) SELECT host, body FROM step JOIN message USING (id) JOIN session ON session.id = session_id
    WHERE step.role = 'assistant' OR step.id = ?1 ORDER BY depth DESC"""
_message, _check = msgspec.json.Decoder(Message), msgspec.json.Decoder(Check)


class Run(NamedTuple):
    message: int  # the row id of the message with its result
    call_id: str
    time: float
    check: Check
    passed: bool | None


@functools.cache
def _tools(host: str) -> Mapping[str, ToolUse]:
    try:
        return adapter.load(host).tools
    except Exception:  # an adapter that is gone or broken must not stop the index
        return {}


def answered(message: int) -> dict[str, ToolCall]:
    """The calls whose results a stored message holds, by call id. Some hosts name the tool only in the call."""
    rows = db.execute_sql(_BACK_TO_REPLY, (message,)).fetchall()
    timeline = Timeline(_tools(rows[0][0]))
    for ordinal, (_, body) in enumerate(rows, 1):
        timeline.append(Entry(ordinal, "", _message.decode(body)))
    return {call.call.call_id: call for _, call in timeline.items() if call.result}


def result_of(session: int, ordinal: int, call_id: str) -> int | None:
    """The ordinal of the message that holds a call's result."""
    sql = "SELECT ordinal, body FROM message WHERE session_id = ? AND ordinal BETWEEN ? AND ? ORDER BY ordinal"
    for found, body in db.execute_sql(sql, (session, ordinal, ordinal + _MOST_RESULTS)):
        if any(part.kind == "result" and part.call_id == call_id for part in _message.decode(body).parts):
            return int(found)
    return None


def save(project: str, runs: list[Run]) -> None:
    # Selecting from the message skips one that has been deleted since it was read.
    sql = """INSERT OR REPLACE INTO check_run (message_id, call_id, project, time, program, "check", passed)
        SELECT id, ?, ?, ?, ?, ?, ? FROM message WHERE id = ?"""
    for message, call_id, time, check, passed in runs:
        stored = msgspec.json.encode(check, order="deterministic").decode()
        db.execute_sql(sql, (call_id, project, time, check.text.partition(" ")[0], stored, passed, message))


def mended(message: int, call_id: str) -> Mended | None:
    """For the result of a check that failed: the latest run since, in any session, that covers it and did not fail."""
    sql = """SELECT "check", project, program, time FROM check_run
        WHERE message_id = ? AND call_id = ? AND NOT passed"""
    if (failure := db.execute_sql(sql, (message, call_id)).fetchone()) is None:
        return None
    sql = """SELECT "check", passed, session_id, ordinal FROM (
            SELECT "check", passed, max(time) latest, message_id FROM check_run
            WHERE project = ? AND program = ? AND (time, message_id) > (?, ?) GROUP BY 1, 2
        ) JOIN message ON message.id = message_id ORDER BY latest DESC, message_id DESC"""
    check, failed_again = _check.decode(failure[0]), False
    for later, passed, session, ordinal in db.execute_sql(sql, (*failure[1:], message)):
        if _check.decode(later).covers(check):
            if passed != 0:
                return Mended(session, ordinal, bool(passed), failed_again)
            failed_again = True
    return None
