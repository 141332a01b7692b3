"""What is due, waiting or failed, and why. These functions run in the store."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from magic_context.config.background import Dreamer
from magic_context.dreamer import cron, runs
from magic_context.dreamer.job import DISABLED, Task
from magic_context.store.tables.dreamer import CheckRow
from magic_context.store.tables.memory import NoteRow
from magic_context.transcript.message import Json

State = Literal["running", "asks", "failed", "waiting", "due", "scheduled", "off"]
_URGENCY: tuple[State, ...] = ("running", "asks", "failed", "waiting", "due")
_OLD_FAILURE = 8 * 86_400  # by then a weekly task has run again, unless its work has gone away


class TaskState(Struct):
    name: str
    description: str
    schedule: str
    state: State
    reason: str
    next: float | None


class NoteCheck(Struct):
    note: int
    check: Json | None  # None until it is compiled
    result: str
    checked: float | None


def question(run: runs.Run) -> str:
    return (
        f"Run {run.id} of {run.task} in {Path(run.root).name} has stopped to ask. {run.detail} "
        f"See `magic-context dream show {run.id}`, then approve or reject it."
    )


def _state(task: Task, settings: Dreamer, last: float, unfinished: list[runs.Run], now: float) -> TaskState:
    schedule = task.schedule(settings)
    due = None if settings.disable else cron.following(schedule, last)
    found = TaskState(task.name, task.description, schedule, "scheduled", "", due)
    own = [run for run in unfinished if run.task == task.name]
    if settings.disable:
        found.state, found.reason = "off", DISABLED
    elif own:
        found.state, run = next((state, run) for state in _URGENCY for run in own if run.status == state)
        found.reason = f"Run {run.id} in {Path(run.root).name}" + (f": {run.detail}" if run.detail else "")
    elif due is None:
        found.state, found.reason = "off", "It has no schedule."
    elif due <= now:
        found.state, found.reason = "due", "Its time has come."
    return found


def status(tasks: list[Task], settings: Dreamer, ticks: dict[str, float], now: float) -> Json:
    names = set() if settings.disable else {task.name for task in tasks}
    rows = (run for run in runs.unfinished() if run.status != "failed" or now - run.updated < _OLD_FAILURE)
    unfinished = [runs.view(run) for run in rows if run.task in names]
    states = [_state(task, settings, ticks.get(task.name, now), unfinished, now) for task in tasks]
    attention = [question(run) for run in unfinished if run.status == "asks"]
    attention += [f"The dreamer's {task.name} failed. {task.reason}" for task in states if task.state == "failed"]
    return {"dreamer": {"disabled": settings.disable, "tasks": states}, "attention": attention}


def checks(project: str) -> list[NoteCheck]:
    """A check of an earlier wording of its note is left out."""
    rows = CheckRow.select().join(NoteRow).where(NoteRow.project == project, NoteRow.condition == CheckRow.condition)
    return [NoteCheck(row.note_id, row.check, row.result, row.checked) for row in rows]
