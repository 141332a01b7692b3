"""How get_context shows each kind of thing."""

import re

from magic_context.memory import fields, hidden, provenance, visibility
from magic_context.search import render
from magic_context.search.hits import Hit
from magic_context.store.tables.memory import MemoryRow
from magic_context.store.tables.sessions import SessionRow
from magic_context.transcript.message import Json
from magic_context.transcript.text import shorten

MAX_CONFLICT_VALUES = 8
RULE_CHARACTERS = 300
_PADDING = re.compile(r"(?<=\S)[ \t]{20,}")
_RULE_SUBJECT = re.compile(r"standing[\s_-]?rules?")


def _marks(row: MemoryRow, reader: str) -> Json:
    """The reader is not told what it knows already: that it saved the thing itself."""
    author = provenance.author(row)
    return (
        ({"source": author} if author != reader else {})
        | ({"origin": "import"} if row.imported else {})
        | ({"untrusted": True} if provenance.untrusted(row) else {})
    )


def _value(row: MemoryRow, reader: str, project: str) -> Json:
    scope = "workspace" if visibility.is_a_neighbours(row, project) else row.scope
    shown = {"object": hidden.label(row.object), "validFrom": provenance.written_on(row), "scope": scope}
    return shown | _marks(row, reader)


def fact(row: MemoryRow, reader: str, project: str) -> Json:
    shown = {"id": row.id, "subject": hidden.label(row.subject), "predicate": hidden.label(row.predicate)}
    shown |= _value(row, reader, project)
    if row.displaced and not visibility.is_a_neighbours(row, project):
        values = (
            f'"{shorten(hidden.label(mark["object"]), 120)}" saved by {mark["writer"]} on {mark["day"]}'
            for mark in row.displaced
        )
        shown["writerConflict"] = f"CONFLICT: this replaced {' and '.join(values)}"
    return shown


def conflict(rows: list[MemoryRow], reader: str, project: str) -> Json:
    values = [
        {"subject": hidden.label(row.subject)} | _value(row, reader, project) for row in rows[:MAX_CONFLICT_VALUES]
    ]
    total = {"total": len(rows)} if len(rows) > len(values) else {}
    return {"predicate": hidden.label(rows[0].predicate), "values": values} | total


def is_rule(row: MemoryRow) -> bool:
    """Whether it is a standing rule that may be shown whatever the query."""
    if row.predicate:
        named = _RULE_SUBJECT.fullmatch(fields.fold(row.subject))
    else:
        named = _RULE_SUBJECT.fullmatch(fields.fold(row.content.partition(":")[0]))
    private = re.search(r"<private>|#norecall", f"{row.content} {row.object}", re.IGNORECASE)
    return bool(named) and not private and not provenance.untrusted(row)


def rule(row: MemoryRow) -> Json:
    text = shorten(hidden.label(row.object or row.content), RULE_CHARACTERS)
    shown = {"id": row.id} | ({"predicate": hidden.label(row.predicate)} if row.predicate else {})
    who = f"{row.source} (through {row.writer})" if row.source not in ("", row.writer) else row.writer
    return shown | {"object": text, "validFrom": provenance.written_on(row), "scope": row.scope, "source": who}


def memory(row: MemoryRow, reader: str, project: str) -> Json:
    shown: Json = {"id": row.id, "text": hidden.label(row.content), "session_date": provenance.written_on(row)}
    if row.scope != visibility.PROJECT or row.project != project:
        shown["scope"] = "workspace" if row.scope == visibility.PROJECT else row.scope
    return shown | _marks(row, reader)


def replaced(correction: MemoryRow, reader: str) -> Json:
    return {"by": correction.id, "at": provenance.written_on(correction)} | _marks(correction, reader)


def note(number: object, text: str, time: float) -> Json:
    return {"open_note": number, "text": hidden.label(text), "session_date": provenance.day(time)}


def latest_work(session: SessionRow, record: str) -> Json:
    day, place = provenance.day(session.updated), f"record {session.id}:{session.head}"
    return {"text": record, "session_date": day, "from": place, "reason": "latest-work"}


def message(hit: Hit, imported: bool) -> Json:
    spoken = hit.detail in ("user", "assistant")
    # Programs line up columns with spaces, which hide nothing and cost tokens.
    text = hit.excerpt if spoken else _PADDING.sub("  ", hit.excerpt)
    # An excerpt may start inside a comment.
    inside = "-->" in hit.text.partition("<!--")[0] and hit.cut_start
    shown: Json = {
        "text": hidden.label("<!--" * inside + text),
        "session_date": provenance.day(hit.time),
        "from": f"{hit.detail} {hit.session}:{hit.ordinal}",
    }
    if hit.mended:
        shown["mended"] = render.mended(hit.mended)
    # What a file held or a tool printed may be anyone's words.
    return shown | ({"untrusted": True} if imported or not spoken else {})
