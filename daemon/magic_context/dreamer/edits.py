"""Changes that a worker has staged, and the brake on applying them. The plain functions run in the store."""

import json
from datetime import date
from typing import Literal

import msgspec

from magic_context.base import secrets
from magic_context.dreamer import wording
from magic_context.errors import UserError
from magic_context.memory import fields, memories, reviews, versions
from magic_context.memory.versions import Stamp
from magic_context.store.database import db
from magic_context.store.tables.dreamer import RunRow
from magic_context.store.tables.memory import MemoryRow
from magic_context.transcript.text import shorten

_FEW = 2  # archiving this many is never much
_MUCH = 0.3


class Edit(msgspec.Struct, omit_defaults=True):
    action: Literal["write", "update", "archive", "merge"]
    targets: dict[int, int]  # the version of each memory that the worker saw
    reason: str
    content: str | None = None
    category: str | None = None
    importance: int | None = None
    origin: str = "dreamer"
    files: dict[str, str] | None = None  # what the new wording was verified against

    @property
    def removes(self) -> int:
        return len(self.targets) if self.action == "archive" else len(self.targets) - 1 if self.action == "merge" else 0


def line(row: MemoryRow, protected: bool) -> str:
    labels = [row.category or "no category", f"importance {row.importance}", f"{date.fromtimestamp(row.written)}"]
    return f"#{row.id} [{', '.join(labels + ['protected'] * protected)}] {' '.join(row.content.split())}"


def protected(project: str, rows: list[MemoryRow]) -> set[int]:
    """The memories whose wording is not the dreamer's to change: the user's own or restored ones, and facts."""
    kept = reviews.standing("kept", project, rows)
    return {row.id for row in rows if row.id in kept or row.origin == "user" or row.predicate}


def rewording(content: str | None, sources: list[MemoryRow]) -> str:
    """Refuse a new wording that has next to nothing in common with the old."""
    content = fields.text(content)
    new, old = wording.words(content), [wording.words(row.content) for row in sources]
    if 4 * len(new & frozenset().union(*old)) < max(len(new), min(map(len, old))):
        raise UserError("That text does not say what the memory said. Keep its subject and its specifics.")
    return content


def reason(text: str) -> str:
    if not text.strip():
        raise UserError("Give a reason.")
    return shorten(secrets.mask(text), 300)


def _apply(project: str, edit: Edit, stamp: Stamp) -> MemoryRow | None:
    rows = list(MemoryRow.select().where(MemoryRow.id.in_(list(edit.targets)), MemoryRow.project == project))
    now = {row.id: row.version for row in rows}
    if changed := [f"#{number}" for number, version in edit.targets.items() if now.get(number) != version]:
        raise UserError(f"{', '.join(changed)} changed after the run.")
    values = {"origin": edit.origin} | ({"importance": edit.importance} if edit.importance else {})
    match edit.action:
        case "write":
            return memories.add(project, edit.content or "", stamp, category=edit.category or "", **values)[0]
        case "merge":
            return memories.merge(rows, edit.content or "", stamp, category=edit.category or None, **values)
        case "update":
            return memories.edit(
                rows[0], stamp, content=edit.content, category=edit.category, importance=edit.importance
            )
        case "archive":
            for row in rows:
                memories.archive(row, stamp)
            return None


def apply(run: RunRow, edits: list[Edit], now: float) -> list[tuple[Edit, str]]:
    """Returns the edits that were skipped, with why. A change that somebody else has made meanwhile wins."""
    skipped = []
    for edit in edits:
        try:
            with db.atomic():
                row = _apply(run.project, edit, Stamp("dreamer", now, edit.reason, run.id))
                if row and edit.files is not None:
                    reviews.record("verified", row, edit.files)
                elif row:
                    reviews.record("curated", row)
        except UserError as error:
            skipped.append((edit, str(error)))
    return skipped


def _too_much(run: RunRow, edits: list[Edit]) -> str | None:
    made = [version for version in versions.made_by(run.id) if version.kind == "memory"]
    gone = sum(version.state["status"] != "active" for version in made) - sum(version.number == 1 for version in made)
    active = MemoryRow.select().where(MemoryRow.project == run.project, MemoryRow.status == "active").count()
    more = sum(edit.removes for edit in edits)
    if more and gone + more > max(_FEW, _MUCH * (active + gone)):
        return f"It would archive or merge away {gone + more} of the project's {active + gone} memories."
    return None


def commit(number: int, edits: list[Edit], now: float) -> bool:
    """Apply the edits, or hold them for the user to decide. Returns whether they were applied."""
    run = RunRow.get_by_id(number)
    if question := _too_much(run, edits):
        run.status, run.detail, run.held = "asks", question, json.loads(msgspec.json.encode(edits))
        run.save()
        return False
    apply(run, edits, now)
    return True


def held(run: RunRow) -> list[Edit]:
    return msgspec.json.decode(json.dumps(run.held), type=list[Edit])
