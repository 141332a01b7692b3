"""Answers a primer's question again when the files behind it have changed."""

import asyncio
from collections.abc import Iterable

from magic_context.dreamer import answers
from magic_context.dreamer.job import Job, Task
from magic_context.memory import primers, reviews
from magic_context.store.tables.dreamer import ReviewRow
from magic_context.store.tables.memory import PrimerRow
from magic_context.transcript.text import shorten


def _projects() -> Iterable[str]:
    return (row.project for row in PrimerRow.select(PrimerRow.project).where(PrimerRow.status == "active").distinct())


def _linked(project: str) -> list[tuple[PrimerRow, ReviewRow]]:
    """Only those that are still in the dreamer's words. An answer that the user wrote or restored is theirs."""
    rows = list(PrimerRow.select().where(PrimerRow.project == project, PrimerRow.status == "active"))
    standing = reviews.standing("primer", project, rows)
    return [(row, standing[row.id]) for row in rows if row.id in standing]


async def _stale(job: Job) -> list[tuple[PrimerRow, list[str]]]:
    linked = await job.daemon.store.read(_linked, job.project.id)
    return await asyncio.to_thread(
        lambda: [(row, names) for row, review in linked if (names := reviews.changed(job.project.root, review))]
    )


async def _survey(job: Job) -> list[str]:
    stale = await _stale(job)
    return [f"refresh primer #{row.id} ({names[0]} changed): {shorten(row.question, 100)}" for row, names in stale]


async def _refresh(job: Job, row: PrimerRow, names: list[str]) -> None:
    changed = f"{', '.join(names[:5])} changed"
    assignment = f"Question: {row.question}\n\nThe answer so far:\n{row.answer}\n\nSince then {changed}. Answer again."
    answer = await answers.research(job, assignment)

    def save() -> None:
        current = PrimerRow.get_or_none(PrimerRow.id == row.id, PrimerRow.version == row.version)
        if current and answer:
            reviews.record("primer", primers.edit(current, job.stamp(changed), answer=answer.text), answer.files)
        elif current:
            primers.edit(current, job.stamp(f"{changed}, and the files no longer answer it"), status="archived")
            reviews.record("primer", current)  # if the user restores it, it stays

    await job.change(save)


async def _perform(job: Job) -> None:
    await job.each(await _stale(job), lambda stale: _refresh(job, *stale))


TASK = Task(
    "refresh-primers", "Renew primers whose files have changed", "45 3 * * *", "memory", _projects, _survey, _perform
)
