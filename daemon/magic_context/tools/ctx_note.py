"""ctx_note: work that the agent means to come back to."""

from collections.abc import Callable
from typing import Any, Literal

import msgspec

from magic_context.daemon import Client
from magic_context.errors import UserError
from magic_context.memory import changes, hidden, notes, provenance
from magic_context.memory.versions import Stamp
from magic_context.store.tables.memory import NoteRow
from magic_context.tools import arguments
from magic_context.tools.base import Call, Definition, Tool
from magic_context.transcript.message import Json
from magic_context.transcript.text import shorten

MAX_IDS = 50
PAGE, MAX_PAGE = 20, 100
PREVIEW = 300


class Arguments(msgspec.Struct):
    action: Literal["write", "read", "update", "dismiss"] | None = None
    content: str = ""
    surface_condition: str = ""
    note_ids: list[int] = []
    note_id: int | None = None  # not in the schema, but models send it
    filter: Literal["all", "active", "pending", "ready", "dismissed"] | None = None
    limit: int = PAGE
    offset: int = 0


def define(client: Client) -> Definition:
    condition: Json = {
        "type": "string",
        "description": "Hide the note until this is true. Must be checkable in files, git, GitHub or the web.",
    }
    smart = client.switches.smart_notes
    return Definition(
        "Park work you intend to return to, with its findings. Not for facts or current todos. Dismiss when done or "
        "abandoned. note_ids: 1 for update, 1-50 for dismiss or to read in full.",
        {
            "action": {"type": "string", "enum": ["write", "read", "update", "dismiss"]},
            "content": {"type": "string"},
            **({"surface_condition": condition} if smart else {}),
            "note_ids": {"type": "array", "items": {"type": "integer"}},
            "filter": {"type": "string", "enum": ["all", "active", "pending", "ready", "dismissed"]},
            "limit": {"type": "integer"},
            "offset": {"type": "integer"},
        },
        ("action",),
        "Park later work with ctx_note" + ("; surface_condition makes it wait for an outside event." if smart else "."),
    )


def _write(call: Call, given: Arguments, stamp: Stamp) -> str:
    row = notes.add(call.project.id, given.content, stamp, given.surface_condition, **call.anchor)
    return f"Smart note #{row.id} saved (pending)." if row.condition else f"Note #{row.id} saved."


def _update(call: Call, given: Arguments, stamp: Stamp) -> str:
    if len(given.note_ids) != 1:
        raise UserError("update needs exactly one id in note_ids.")
    content = None if given.surface_condition and not given.content else given.content
    row = notes.own(call.project.id, given.note_ids[0])
    notes.edit(row, stamp, content=content, condition=given.surface_condition)
    return f"Note #{row.id} updated ({row.status})."


def _dismiss(call: Call, given: Arguments, stamp: Stamp) -> str:
    def dismiss(row: NoteRow) -> str:
        return f"Note #{notes.dismiss(row, stamp).id} dismissed."

    return _each(call, given.note_ids, dismiss)


def _each(call: Call, ids: list[int], line: Callable[[NoteRow], str]) -> str:
    if not 1 <= len(ids) <= MAX_IDS:
        raise UserError(f"note_ids needs 1 to {MAX_IDS} ids.")
    rows = notes.lookup(call.project.id, ids)
    return "\n".join(line(rows[number]) if number in rows else f"Note #{number} not found." for number in ids)


def _show(call: Call, row: NoteRow, whole: bool) -> str:
    content = hidden.label(row.content)
    if not whole and len(content) > PREVIEW:
        content = f"{shorten(content, PREVIEW)} (read its id for the rest)"
    anchor = notes.anchor(row, call.sight.session if call.sight else None)
    lines = [
        f"#{row.id} [{row.status}, {provenance.day(row.created)}] {content}",
        row.condition and f"  condition: {row.condition}",
        row.evidence and f"  evidence: {row.evidence}",
        anchor and f"  ↳ {anchor}",
    ]
    return "\n".join(filter(None, lines))


def _read(call: Call, given: Arguments) -> str:
    if given.note_ids:
        return _each(call, given.note_ids, lambda row: _show(call, row, whole=True))
    if given.limit < 0 or not 0 <= given.offset < 2**31:
        raise UserError("limit and offset must be small positive numbers.")
    in_project = NoteRow.select().where(NoteRow.project == call.project.id)
    query = in_project
    if given.filter != "all":
        query = query.where(NoteRow.status == given.filter if given.filter else NoteRow.status != "dismissed")
    elsewhere = 0
    if call.sight and given.filter in (None, "active"):
        # Smart notes belong to the project. So do notes that were written outside any session.
        here: Any = (NoteRow.session == call.sight.session) | NoteRow.session.is_null() | (NoteRow.status != "active")
        query, elsewhere = query.where(here), in_project.where(~here).count()
    rows = list(query.order_by(NoteRow.id.desc()).limit(min(given.limit or PAGE, MAX_PAGE)).offset(given.offset))
    lines = [_show(call, row, whole=False) for row in rows] or ["No notes."]
    if (more := query.count() - given.offset - len(rows)) > 0:
        lines.append(f"{more} older: read again with offset={given.offset + len(rows)}.")
    if elsewhere:
        lines.append(f'{elsewhere} open in other sessions: filter="all" lists them.')
    return "\n".join(lines)


_CHANGES = {"write": _write, "update": _update, "dismiss": _dismiss}


async def run(call: Call) -> str:
    given = arguments.parse(call.arguments, Arguments)
    given.note_ids = list(dict.fromkeys(given.note_ids or ([given.note_id] if given.note_id else [])))
    action = given.action or ("write" if given.content and not given.note_ids else "read")
    if action == "read":
        return await call.daemon.store.read(_read, call, given)
    if given.surface_condition and action != "dismiss":
        notes.allow_condition(call.client.switches.smart_notes, call.settings)
    stamp = changes.stamp(call.daemon, call.client)
    return await changes.commit(call.daemon, lambda: _CHANGES[action](call, given, stamp))


TOOL = Tool("ctx_note", define, run)
