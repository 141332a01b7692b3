"""The ways in which a note changes."""

from typing import Any

from magic_context.base import secrets
from magic_context.config.settings import Settings
from magic_context.errors import UserError
from magic_context.memory import fields, versions, visibility
from magic_context.memory.versions import Stamp
from magic_context.store.tables.memory import NoteRow
from magic_context.transcript.message import Json

MAX_CHARACTERS = 16_000  # a note carries its findings with it


def allow_condition(smart_notes: bool, settings: Settings) -> None:
    """Refuse a condition that nothing would ever check."""
    if not smart_notes or settings.dreamer.disable:
        cause = "dreamer.disable is true" if smart_notes else "smart_notes.enabled is false"
        raise UserError(
            f"Nothing was saved: smart notes are disabled ({cause}), so the condition would never be checked. "
            "Leave out surface_condition to save a plain note."
        )


def lookup(project: str, ids: list[int]) -> dict[int, NoteRow]:
    possible = [number for number in ids if 0 < number <= visibility.MAX_ID]
    return {row.id: row for row in NoteRow.select().where(NoteRow.id.in_(possible), NoteRow.project == project)}


def own(project: str, number: int) -> NoteRow:
    if row := lookup(project, [number]).get(number):
        return row
    raise UserError(f"Note #{number} was not found. Read the notes to see their ids.")


def _waiting_for(condition: str) -> Json:
    return {"condition": fields.text(condition, "condition", 1000), "status": "pending", "evidence": ""}


def twin(project: str, content: str, condition: str) -> NoteRow | None:
    """An open note of the whole project that says the same."""
    same = NoteRow.select().where(
        NoteRow.project == project, NoteRow.content == fields.text(content, limit=MAX_CHARACTERS)
    )
    candidates = same.where(NoteRow.status != "dismissed", NoteRow.session.is_null())
    return next((row for row in candidates if (row.condition or "") == condition.strip()), None)


def add(project: str, content: str, stamp: Stamp, condition: str | None = None, **values: Any) -> NoteRow:
    values = (_waiting_for(condition) if condition else {}) | values
    content = fields.text(content, limit=MAX_CHARACTERS)
    return versions.create(NoteRow, stamp, project=project, content=content, **values)


def edit(
    row: NoteRow, stamp: Stamp, expected: int | None = None, *, content: str | None = None, condition: str | None = None
) -> NoteRow:
    """A new condition makes the note wait again."""
    if row.status == "dismissed":
        raise UserError(f"Note #{row.id} is dismissed. Write a new note instead.")
    changes = _waiting_for(condition) if condition and condition.strip() != row.condition else {}
    if content is not None:
        changes["content"] = fields.text(content, limit=MAX_CHARACTERS)
    return versions.revise(row, stamp, expected, **changes)


def surface(row: NoteRow, evidence: str, stamp: Stamp, expected: int | None = None) -> NoteRow:
    """Show a pending note in the project's sessions."""
    if row.status != "pending":
        return row
    return versions.revise(row, stamp, expected, status="ready", evidence=secrets.mask(evidence))


def dismiss(row: NoteRow, stamp: Stamp, expected: int | None = None) -> NoteRow:
    return versions.revise(row, stamp, expected, status="dismissed")


def restore(row: NoteRow, stamp: Stamp, expected: int | None = None) -> NoteRow:
    """Open a dismissed note again, in the state that it had."""
    states = (version.state["status"] for version in versions.history("note", row.id))
    unknown = "pending" if row.condition else "active"  # it was imported as dismissed
    return versions.revise(row, stamp, expected, status=next((s for s in states if s != "dismissed"), unknown))


def anchor(row: NoteRow, session: int | None) -> str:
    """Empty in any other session, where the number would point into the wrong conversation."""
    return f"@msg {row.ordinal}" if row.ordinal and session is not None and row.session == session else ""
