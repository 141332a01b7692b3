"""What the dreamer has reviewed, and the files that it rested on."""

import asyncio
from collections.abc import Iterable
from typing import Literal

from magic_context.base import project_files
from magic_context.daemon import Daemon
from magic_context.memory import fields
from magic_context.projects import Project
from magic_context.store.tables.dreamer import ReviewRow
from magic_context.store.tables.memory import MemoryRow, PrimerRow

Kind = Literal[
    "verified",
    "curated",
    "kept",  # the user undid or rejected a change to this memory, so it is not made again
    "primer",
]


def _basis(row: MemoryRow | PrimerRow) -> str:
    return row.digest if isinstance(row, MemoryRow) else fields.digest(row.answer)


def record(
    kind: Kind, row: MemoryRow | PrimerRow, digests: dict[str, str] | None = None, checked: bool = True, doubt: str = ""
) -> None:
    ReviewRow.replace(
        kind=kind,
        item=row.id,
        project=row.project,
        basis=_basis(row),
        files=digests or {},
        checked=checked,
        doubt=doubt,
    ).execute()


def keep(row: MemoryRow) -> None:
    """The user stands by this memory."""
    record("kept", row)
    ReviewRow.update(doubt="").where(ReviewRow.kind == "verified", ReviewRow.item == row.id).execute()


def recorded(kind: Kind, project: str) -> dict[int, ReviewRow]:
    return {row.item: row for row in ReviewRow.select().where(ReviewRow.project == project, ReviewRow.kind == kind)}


def standing(kind: Kind, project: str, rows: Iterable[MemoryRow | PrimerRow]) -> dict[int, ReviewRow]:
    """The reviews of those that have not been reworded since."""
    known = recorded(kind, project)
    return {row.id: known[row.id] for row in rows if row.id in known and known[row.id].basis == _basis(row)}


def changed(root: str, review: ReviewRow) -> list[str]:
    """Blocks."""
    return [name for name, digest in review.files.items() if project_files.digest(root, name) != digest]


def _mark(root: str, review: ReviewRow) -> str:
    if names := changed(root, review):
        more = f" and {len(names) - 2} more" if len(names) > 2 else ""
        return f"[{', '.join(names[:2])}{more} changed since this was checked]"
    return f"[may be outdated: {review.doubt}]" if review.doubt else ""


async def stale(daemon: Daemon, project: Project, ids: Iterable[int]) -> dict[int, str]:
    """A warning for each of these memories whose files have changed. No model is called."""
    query = (
        ReviewRow.select()
        .join(MemoryRow, on=(MemoryRow.id == ReviewRow.item) & (MemoryRow.digest == ReviewRow.basis))
        .where(ReviewRow.kind == "verified", ReviewRow.item.in_(list(ids)), MemoryRow.status == "active")
    )
    found = await daemon.store.read(lambda: [review for review in query if review.project == project.id])
    if not found:
        return {}
    return await asyncio.to_thread(lambda: {row.item: mark for row in found if (mark := _mark(project.root, row))})
