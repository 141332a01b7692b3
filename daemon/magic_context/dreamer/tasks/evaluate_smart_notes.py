"""Compiles each smart note's condition once, checks it without a model, and surfaces the note when it holds."""

import json
from collections.abc import Iterable

import msgspec

from magic_context.base import secrets
from magic_context.dreamer.checks import language
from magic_context.dreamer.checks.compiler import compile_condition
from magic_context.dreamer.checks.evaluate import evaluate
from magic_context.dreamer.checks.look import Limited, Look, Uncheckable
from magic_context.dreamer.job import Confused, Job, Task
from magic_context.errors import UserError
from magic_context.memory import notes
from magic_context.models.side_calls import Failed, Interrupted
from magic_context.store.tables.dreamer import CheckRow
from magic_context.store.tables.memory import NoteRow
from magic_context.transcript.text import clean, shorten

_COMPILE_RUNS = 3
_LONGEST_PAUSE = 6 * 3600  # between attempts to compile with a model that fails
_REMOTE_INTERVAL = 3300  # hourly, with slack for a tick that comes late
_LONGEST_LIMIT = 86_400
_FAILURES, _FAILING_FOR = 5, 3 * 86_400  # both, so that neither a weekend offline nor a long sleep gives a note up


def _projects() -> Iterable[str]:
    return (row.project for row in NoteRow.select(NoteRow.project).where(NoteRow.status == "pending").distinct())


def _pending(project: str) -> list[CheckRow]:
    found = []
    for note in NoteRow.select().where(NoteRow.project == project, NoteRow.status == "pending"):
        state = CheckRow.get_or_none(CheckRow.note == note.id, CheckRow.condition == note.condition)
        found.append(state or CheckRow(note=note.id, condition=note.condition, since=note.updated))
    return found


def _is_due(state: CheckRow, job: Job) -> bool:
    now = job.daemon.clock()
    if 0 < state.not_before - now <= _LONGEST_LIMIT and (state.check or not job.manual):
        return False
    recent = state.checked is not None and 0 <= now - state.checked < _REMOTE_INTERVAL
    return job.manual or not (recent and state.check and language.is_remote(language.parse(state.check)))


async def _due(job: Job) -> list[CheckRow]:
    return [state for state in await job.daemon.store.read(_pending, job.project.id) if _is_due(state, job)]


async def _survey(job: Job) -> list[str]:
    return [
        f"{'check' if state.check else 'compile and check'} note #{state.note_id}: {shorten(state.condition, 100)}"
        for state in await _due(job)
    ]


async def _record(job: Job, state: CheckRow, result: str, evidence: str | None = None) -> None:
    """Save how a check came out. With evidence, the note surfaces."""
    state.result, state.checked = shorten(secrets.mask(clean(result)), 500), job.daemon.clock()

    def save() -> None:
        note = NoteRow.get_or_none(NoteRow.id == state.note_id, NoteRow.condition == state.condition)
        if note is None:  # it was given another condition while we looked
            return
        CheckRow.replace(**state.__data__).execute()
        if evidence:
            notes.surface(note, evidence.format(state.result), job.stamp(evidence.format(state.result)))

    await (job.change if evidence else job.daemon.store.write)(save)
    if not evidence and job.manual:
        job.remarks.append(f"Note #{state.note_id} is pending: {state.result.rstrip('.')}.")


async def _give_up(job: Job, state: CheckRow, why: str) -> None:
    state.check, state.failures, state.failing_since = None, 0, None  # an undo then starts afresh
    advice = "The condition is NOT known to be met, and cannot be checked: {}. Give the note another, or dismiss it."
    await _record(job, state, why.rstrip("."), advice)


async def _check(job: Job, state: CheckRow) -> None:
    now = job.daemon.clock()
    try:
        look = Look(job.project.root, now, state.since, job.settings, state.baselines)
        outcome = await evaluate(language.parse(state.check), look)
    except Uncheckable as error:
        await _give_up(job, state, str(error))
    except Limited as error:
        state.not_before = min(error.until, now + _LONGEST_LIMIT)
        await _record(job, state, str(error))
    except UserError as error:
        state.failures, state.failing_since = state.failures + 1, min(state.failing_since or now, now)
        if state.failures >= _FAILURES and now - state.failing_since >= _FAILING_FOR:
            await _give_up(job, state, f"it has failed for days. {error}")
        else:
            await _record(job, state, str(error))
    else:
        state.failures, state.failing_since = 0, None
        await _record(job, state, outcome.evidence, "{}" if outcome.met else None)


async def _compile(job: Job, state: CheckRow) -> None:
    try:
        check = await compile_condition(job, state.condition, state.since)
    except Confused:
        state.failures += 1
        if state.failures >= _COMPILE_RUNS:
            return await _give_up(job, state, "the model could not turn it into a check")
        await _record(job, state, "its condition is not compiled yet")
        raise
    except Failed as error:
        if not isinstance(error, Interrupted):
            # A failed call may be billed all the same, and this task comes round every few minutes.
            now = job.daemon.clock()
            state.failing_since = min(state.failing_since or now, now)
            state.not_before = now + min(now - state.failing_since, _LONGEST_PAUSE)
            await _record(job, state, "its condition is not compiled yet")
        raise
    state.check = json.loads(msgspec.json.encode(check))
    state.failures, state.failing_since, state.not_before = 0, None, 0
    return await _check(job, state)


async def _perform(job: Job) -> None:
    due = await _due(job)
    uncompiled = [state for state in due if not state.check]
    # These need no model, so they must not wait behind the ones that do.
    for state in due:
        if state.check:
            await _check(job, state)
    await job.each(sorted(uncompiled, key=lambda state: state.failures), lambda state: _compile(job, state))


TASK = Task(
    "evaluate-smart-notes",
    "Surface the smart notes whose condition is met",
    "*/15 * * * *",
    "smart_notes",
    _projects,
    _survey,
    _perform,
)
