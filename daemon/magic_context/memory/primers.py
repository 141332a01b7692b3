"""The ways in which a primer changes."""

from magic_context.errors import UserError
from magic_context.memory import fields, versions, visibility
from magic_context.memory.versions import Stamp
from magic_context.store.tables.memory import PrimerRow
from magic_context.transcript.message import Json


def _checked(**texts: str | None) -> Json:
    return {name: fields.text(text, name) for name, text in texts.items() if text is not None}


def own(project: str, number: int) -> PrimerRow:
    row: PrimerRow | None = PrimerRow.get_or_none(PrimerRow.id == number) if 0 < number <= visibility.MAX_ID else None
    if row is None or row.project != project:
        raise UserError(f"Primer #{number} was not found.")
    return row


def twin(project: str, question: str, answer: str) -> PrimerRow | None:
    """An active primer that says the same."""
    row: PrimerRow | None = PrimerRow.get_or_none(
        project=project, status="active", **_checked(question=question, answer=answer)
    )
    return row


def add(project: str, question: str, answer: str, stamp: Stamp) -> PrimerRow:
    return versions.create(PrimerRow, stamp, project=project, **_checked(question=question, answer=answer))


def edit(
    row: PrimerRow,
    stamp: Stamp,
    expected: int | None = None,
    *,
    question: str | None = None,
    answer: str | None = None,
    status: str | None = None,
) -> PrimerRow:
    changes = _checked(question=question, answer=answer) | ({"status": status} if status else {})
    return versions.revise(row, stamp, expected, **changes)
