"""Merges duplicates, tightens, resolves contradictions and sets importance."""

import asyncio
import heapq
from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec

from magic_context.dreamer import edits, wording, worker
from magic_context.dreamer.job import Job, Task, batches
from magic_context.errors import UserError
from magic_context.memory import fields, reviews, visibility
from magic_context.store.tables.memory import MemoryRow
from magic_context.tools.arguments import parse
from magic_context.transcript.message import Json
from magic_context.transcript.text import shorten

_BATCH, _NEIGHBOURS, _WRITES, _LISTED = 25, 2, 3, 100
_RULES = "PROJECT_RULES"
ROLE = """\
You curate the memories that a coding agent keeps about a project. Each should be one true, self-contained fact.
- Merge those that say the same thing, keeping every specific.
- Where two contradict each other, archive the older one.
- Tighten a wordy one, keeping its names, numbers, paths and reasons.
- Archive one that only records a passing state of work.
- Set importance where it is off: 90 if ignoring it breaks things, 50 if useful, 20 if rarely needed.
Most memories need no change. When in doubt, leave one alone. Of a protected one, change only the importance."""


class _Listing(msgspec.Struct):
    category: str = ""
    limit: int = _LISTED


class _Request(msgspec.Struct):
    action: Literal["write", "update", "archive", "merge", "get"]
    ids: list[int] = []
    id: int | None = None
    content: str | None = None
    category: str | None = None
    importance: int | None = None
    reason: str = ""


class _Desk:
    """The memories as they were when the worker started, and the edits that it has staged."""

    def __init__(self, project: str) -> None:
        query = MemoryRow.select().where(visibility.within(project, visibility.PROJECT), MemoryRow.status == "active")
        rows = list(query.order_by(MemoryRow.category, MemoryRow.id))
        self.rows = {row.id: row for row in rows}
        self.protected = edits.protected(project, rows)
        reviewed = reviews.standing("curated", project, rows)
        self.fresh = [row.id for row in rows if row.id not in reviewed and not row.predicate and len(rows) > 1]
        self.staged: list[edits.Edit] = []

    def lines(self, ids: Iterable[int]) -> str:
        return "\n".join(edits.line(self.rows[number], number in self.protected) for number in ids)

    def assignment(self, batch: list[int]) -> str:
        """Blocks. Each memory comes with those most like it, among which its duplicates will be."""
        words = {number: wording.words(row.content) for number, row in self.rows.items()}
        others = [number for number in words if number not in batch]
        near = set()
        for number in batch:
            scores = ((wording.likeness(words[number], words[other]), other) for other in others)
            near |= {other for score, other in heapq.nlargest(_NEIGHBOURS, scores) if score >= 0.15}
        similar = f"\n\nSimilar ones, for comparison:\n{self.lines(sorted(near))}" if near else ""
        return worker.shown(f"Review these memories:\n{self.lines(batch)}{similar}")

    def listing(self, arguments: Json) -> str:
        asked = parse(arguments, _Listing)
        category = fields.category(asked.category)
        ids = [number for number, row in self.rows.items() if category in ("", row.category)]
        shown = ids[: max(1, min(asked.limit, _LISTED))]
        return f"{len(shown)} of {len(ids)} memories:\n{self.lines(shown)}"

    def memory(self, arguments: Json) -> str:
        asked = parse(arguments, _Request)
        ids = list(dict.fromkeys(asked.ids + ([] if asked.id is None else [asked.id])))
        if unknown := [number for number in ids if number not in self.rows]:
            raise UserError(f"Memory #{unknown[0]} is not among this project's active memories.")
        if asked.action == "get":
            return self.lines(ids[:20])
        edit = edits.Edit(
            asked.action, {number: self.rows[number].version for number in ids}, edits.reason(asked.reason)
        )
        edit.importance = None if asked.importance is None else fields.importance(asked.importance)
        edit.category = fields.category(asked.category or "") or None
        self._vet(edit, [self.rows[number] for number in ids], asked.content)
        # A later word on a memory takes the place of an earlier one.
        self.staged = [other for other in self.staged if not other.targets.keys() & edit.targets.keys()] + [edit]
        return "Staged."

    def _vet(self, edit: edits.Edit, rows: list[MemoryRow], content: str | None) -> None:
        fewest, most = {"write": (0, 0), "update": (1, 1), "archive": (1, _LISTED), "merge": (2, _BATCH)}[edit.action]
        if not fewest <= len(rows) <= most:
            raise UserError(f"{edit.action} takes from {fewest} to {most} ids.")
        if (content or edit.removes or edit.category) and (barred := self.protected & edit.targets.keys()):
            raise UserError(f"Memory #{min(barred)} is protected.")
        if edit.action == "write":
            if sum(other.action == "write" for other in self.staged) >= _WRITES or not edit.category:
                raise UserError(f"write needs a category, and may be used {_WRITES} times.")
            said = wording.words(content or "")
            rows = [max(self.rows.values(), key=lambda row: wording.likeness(said, wording.words(row.content)))]
        if edit.action == "merge":
            edit.category = edit.category or next((row.category for row in rows if row.category), None)
        if edit.category == _RULES and any(row.category != _RULES for row in rows):
            raise UserError(f"Only a rule can become a rule. Choose another category than {_RULES}.")
        if edit.action in ("write", "merge") or (edit.action == "update" and content):
            edit.content = edits.rewording(content, rows)
        if any(row.origin == "import" for row in rows):
            edit.origin = "import"  # rewording does not make it trusted

    def tools(self) -> list[worker.WorkerTool]:
        usage = (
            "action, ids, content, category, importance (1-100), reason (always). Actions: update (one id), archive, "
            "merge (two or more ids, and content), write (a part split off a memory), get."
        )
        listing = f"category ({', '.join(fields.CATEGORIES)}), limit. Both are optional."
        return [
            worker.WorkerTool("ctx_memory", usage, self.memory),
            worker.WorkerTool("ctx_memory_list", listing, self.listing, reads=True),
        ]


def projects() -> Iterable[str]:
    query = MemoryRow.select(MemoryRow.project).where(MemoryRow.status == "active").distinct()
    return (row.project for row in query)


async def _survey(job: Job) -> list[str]:
    desk = await job.daemon.store.read(_Desk, job.project.id)
    return [f"review memory #{number}: {shorten(desk.rows[number].content, 100)}" for number in desk.fresh]


async def _review(job: Job, ids: Sequence[int]) -> None:
    desk = await job.daemon.store.read(_Desk, job.project.id)
    if not (batch := [number for number in ids if number in desk.fresh]):
        return
    await worker.work(job, ROLE, await asyncio.to_thread(desk.assignment, batch), desk.tools())

    def reviewed() -> None:
        for number in batch:
            if not any(edit.content and number in edit.targets for edit in desk.staged):
                reviews.record("curated", desk.rows[number])

    await job.commit(desk.staged)
    await job.daemon.store.write(reviewed)


async def _perform(job: Job) -> None:
    desk = await job.daemon.store.read(_Desk, job.project.id)
    await job.each(batches(desk.fresh, _BATCH), lambda ids: _review(job, ids))


TASK = Task("curate", "Merge, tighten and rank new memories", "0 4 * * 0", "memory", projects, _survey, _perform)
