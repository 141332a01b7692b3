"""Links memories to the files behind them, and rechecks those whose files have changed."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec

from magic_context.base import project_files
from magic_context.dreamer import edits, worker
from magic_context.dreamer.job import Job, Task, batches
from magic_context.dreamer.reader import Reader
from magic_context.dreamer.tasks.curate import projects
from magic_context.errors import UserError
from magic_context.memory import reviews, visibility
from magic_context.store.tables.dreamer import ReviewRow
from magic_context.store.tables.memory import MemoryRow
from magic_context.tools.arguments import parse
from magic_context.transcript.message import Json
from magic_context.transcript.text import shorten

_BATCH = 8
ROLE = """\
You check a coding agent's memories against the project's files as they are now.
Read the files behind each memory, searching for them if none is named, then give one verdict for each:
- holds: the files agree with it.
- outdated: they show that a detail has changed. Give content: the same memory, with only that detail corrected.
- obsolete: what it describes is gone altogether.
- unrelated: no file could confirm it, as with a preference or a fact about the outside world.
Finding no evidence does not make a memory obsolete."""


class _Verdict(msgspec.Struct):
    id: int
    verdict: Literal["holds", "outdated", "obsolete", "unrelated"]
    files: list[str] = []
    content: str | None = None
    reason: str = ""


@dataclass
class _Case:
    row: MemoryRow
    review: ReviewRow | None
    protected: bool
    changed: list[str]

    @property
    def linked(self) -> list[str]:
        return list(self.review.files) if self.review else []


def _cases(project: str) -> list[_Case]:
    query = MemoryRow.select().where(MemoryRow.project == project, MemoryRow.status == "active")
    rows = list(query.where(MemoryRow.scope != visibility.GLOBAL).order_by(MemoryRow.importance.desc(), MemoryRow.id))
    known, protected = reviews.standing("verified", project, rows), edits.protected(project, rows)
    # What a file says must never rewrite a rule.
    return [_Case(row, known.get(row.id), row.id in protected or row.category == "PROJECT_RULES", []) for row in rows]


async def _open_cases(job: Job) -> list[_Case]:
    """Those with changed files first, since they are the likeliest to mislead."""
    cases = await job.daemon.store.read(_cases, job.project.id)

    def compare() -> None:
        for case in cases:
            case.changed = reviews.changed(job.project.root, case.review) if case.review else []

    await asyncio.to_thread(compare)
    wanted = (case for case in cases if case.changed or not case.review or not case.review.checked)
    return sorted(wanted, key=lambda case: not case.changed)


async def _survey(job: Job) -> list[str]:
    return [
        f"check memory #{case.row.id} ({f'{case.changed[0]} changed' if case.changed else 'never checked'}): "
        + shorten(case.row.content, 100)
        for case in await _open_cases(job)
    ]


class _Bench:
    def __init__(self, root: str, cases: Sequence[_Case]) -> None:
        self.reader, self.cases = Reader(root), {case.row.id: case for case in cases}
        self.staged: dict[int, edits.Edit] = {}
        self.findings: dict[int, tuple[dict[str, str], str]] = {}  # files and doubt

    def assignment(self) -> str:
        lines = []
        for case in self.cases.values():
            lines.append(edits.line(case.row, False))
            for name in case.linked:
                gone = project_files.digest(self.reader.root, name) == project_files.MISSING
                lines.append(f"  file: {name}{' (deleted)' if gone else ' (changed)' * (name in case.changed)}")
        return worker.shown("Check these memories:\n" + "\n".join(lines))

    def judge(self, arguments: Json) -> str:
        given = parse(arguments, _Verdict)
        if (case := self.cases.get(given.id)) is None:
            raise UserError(f"Memory #{given.id} is not one of those that you were given.")
        gone = {
            name: project_files.MISSING
            for name in case.linked
            if project_files.digest(self.reader.root, name) == project_files.MISSING
        }
        seen = [name for name in case.linked if name in self.reader.seen]
        evidence = gone | self.reader.evidence(name for name in given.files + seen if name not in gone)
        if not evidence and (given.verdict != "unrelated" or case.linked):
            raise UserError("Read the files behind it first, and name them in files.")
        wrong = given.verdict in ("outdated", "obsolete")
        reason = edits.reason(given.reason) if wrong else ""
        if wrong and not case.protected:
            edit = edits.Edit("archive", {case.row.id: case.row.version}, reason, files=evidence)
            if given.verdict == "outdated":
                edit.action, edit.content = "update", edits.rewording(given.content, [case.row])
            self.staged[given.id] = edit
        else:
            self.staged.pop(given.id, None)
        self.findings[given.id] = ({} if given.verdict == "unrelated" else evidence, shorten(reason, 160))
        return "Noted."

    def pass_over(self) -> list[int]:
        """Blocks. Those without a verdict rest until their files change again, or they would be paid for nightly."""
        skipped = [number for number in self.cases if number not in self.findings]
        for number in skipped:
            review = self.cases[number].review
            before, doubt = (review.files, review.doubt) if review else ({}, "")
            now = {name: project_files.digest(self.reader.root, name) for name in before}
            changed = (f"{name} changed since this was checked" for name in now if now[name] != before[name])
            self.findings[number] = (now, next(changed, doubt))
        return skipped

    def record(self) -> None:
        # A memory that is about to be changed keeps the doubt only if the change does not happen.
        for number, (digests, doubt) in self.findings.items():
            reviews.record("verified", self.cases[number].row, digests, doubt=doubt)


async def _check(job: Job, cases: Sequence[_Case]) -> None:
    bench = _Bench(job.project.root, cases)
    usage = "id, verdict, files (the paths that show it), reason, content (only if outdated)."
    verdict = worker.WorkerTool("verdict", usage, bench.judge)
    await worker.work(job, ROLE, await asyncio.to_thread(bench.assignment), [*bench.reader.tools(), verdict])
    if skipped := await asyncio.to_thread(bench.pass_over):
        job.remarks.append(f"The model gave no verdict on {', '.join(f'#{number}' for number in skipped)}.")
    await job.change(bench.record)
    await job.commit(list(bench.staged.values()))


async def _link(job: Job) -> None:
    """Link memories to the files that they name. This needs no model, so stale marks work without one."""
    reader = Reader(job.project.root)

    def named(rows: Sequence[MemoryRow]) -> list[tuple[MemoryRow, dict[str, str]]]:
        return [(row, reader.named_in(row.content)) for row in rows]

    def record(found: list[tuple[MemoryRow, dict[str, str]]]) -> None:
        for row, digests in found:
            reviews.record("verified", row, digests, checked=False)

    unlinked = [case.row for case in await job.daemon.store.read(_cases, job.project.id) if not case.review]
    for rows in batches(unlinked, 50):
        await job.daemon.store.write(record, await asyncio.to_thread(named, rows))


async def _perform(job: Job) -> None:
    await _link(job)
    await job.each(batches(await _open_cases(job), _BATCH), lambda cases: _check(job, cases))


TASK = Task(
    "verify", "Check memories against the files behind them", "0 3 * * *", "memory", projects, _survey, _perform
)
