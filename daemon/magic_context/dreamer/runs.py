"""The record of runs, and what a user can do with one. These functions run in the store."""

from typing import Literal, cast

from msgspec import Struct
from msgspec.structs import replace
from peewee import fn

from magic_context.base.phrases import plural
from magic_context.dreamer import edits
from magic_context.errors import UserError
from magic_context.memory import reviews, versions, visibility
from magic_context.memory.versions import Stamp
from magic_context.models import spending
from magic_context.store.tables.dreamer import RunRow
from magic_context.store.tables.memory import MemoryRow, VersionRow
from magic_context.store.tables.sessions import ProjectRow
from magic_context.store.tables.spending import SideCallRow
from magic_context.transcript.message import Json

Status = Literal["due", "running", "waiting", "asks", "done", "failed", "rejected", "undone"]
_NONE = "none"
QUEUED = ("due", "running", "waiting")


class Change(Struct):
    kind: str  # memory, note or primer
    item: int | None  # None for one that is yet to be added
    action: str
    reason: str
    before: str
    after: str
    also: list[str] = []  # other fields that change with it, such as "importance 50 → 80"


class Run(Struct):
    id: int | None  # None if it found nothing worth a record
    task: str
    project: str
    root: str
    status: Status
    detail: str
    manual: bool
    started: float
    updated: float
    tokens: int
    changed: int
    changes: list[Change] = []
    held: list[Change] = []  # what it asks about
    partly: bool = False  # in the answer to an approval or undo: `detail` names something that was left as it is


def tokens(run: int) -> int:
    return SideCallRow.select(spending.TOKENS).where(SideCallRow.run == run).scalar() or 0


def get(number: int) -> RunRow:
    run: RunRow | None = RunRow.get_or_none(RunRow.id == number) if 0 < number <= visibility.MAX_ID else None
    if run is None:
        raise UserError(f"There is no run {number}. `magic-context dream runs` lists them.")
    return run


def _latest(task: str, project: str) -> list[RunRow]:
    query = RunRow.select().where(RunRow.task == task, RunRow.project == project)
    return list(query.order_by(RunRow.id.desc()).limit(2))


def _traceless(run: RunRow) -> bool:
    return not tokens(run.id) and not versions.made_by(run.id)


def enqueue(task: str, project: str, now: float, manual: bool) -> RunRow:
    """A task has one open run in a project, so ticks that pile up behind it come to one."""
    run = next(iter(_latest(task, project)), None)
    if run and run.status in ("asks", "running"):
        return run
    if not run or not (run.status in QUEUED or (run.status == "failed" and _traceless(run))):
        run = RunRow(task=task, project=project, started=now)
    run.status, run.updated, run.manual = "due", now, manual
    run.save()
    return run


def mark(number: int, status: Status, detail: str, now: float, retry: float | None = None) -> Run:
    run = get(number)
    if run.status != "asks":
        run.status, run.detail, run.updated, run.retry = status, detail, now, retry
        run.save()
    result = view(run, full=True)
    # Checks come round every few minutes. A run that did nothing is kept only to show that a failure is over.
    mends = any(other.status == "failed" for other in _latest(run.task, run.project))
    if run.status == "done" and _traceless(run) and not mends:
        run.delete_instance()
        result.id = None
    return result


def queued() -> list[RunRow]:
    return list(RunRow.select().where(RunRow.status.in_(QUEUED)).order_by(RunRow.id))


def unfinished() -> list[RunRow]:
    """The last run of each task in each project, where it has not ended well."""
    last = RunRow.select(fn.MAX(RunRow.id)).group_by(RunRow.task, RunRow.project)
    query = RunRow.select().where(RunRow.id.in_(last), RunRow.status.in_((*QUEUED, "asks", "failed")))
    return list(query.order_by(RunRow.id.desc()))


def _differences(old: Json, new: Json) -> list[str]:
    given = [name for name in ("category", "importance") if new.get(name) is not None and new[name] != old.get(name)]
    return [f"{name} {f'{old[name] or _NONE} → ' if old else ''}{new[name] or _NONE}" for name in given]


def _change(version: VersionRow) -> Change:
    earlier = VersionRow.get_or_none(kind=version.kind, item=version.item, number=version.number - 1)
    old, new = earlier.state if earlier else {}, version.state
    before, after = (state.get("content") or state.get("answer", "") for state in (old, new))
    if not old:
        action = "added"
    elif new["status"] != old["status"]:
        action = f"merged into #{new['replaced_by']}" if new["status"] == "replaced" else new["status"]
    elif before != after:
        action = "reworded"
    else:
        action = ", ".join(f"{name} {old.get(name)} → {new[name]}" for name in new if old.get(name) != new[name])
    also = [each for each in _differences(old, new) if each.partition(" ")[0] not in action]
    return Change(version.kind, version.item, action, version.reason, before, after, also)


def _proposed(edit: edits.Edit) -> list[Change]:
    rows = MemoryRow.select().where(MemoryRow.id.in_(list(edit.targets)))
    new = {"category": edit.category, "importance": edit.importance}

    def change(item: int | None, old: Json) -> Change:
        before = old.get("content", "")
        return Change("memory", item, edit.action, edit.reason, before, edit.content or before, _differences(old, new))

    return [change(row.id, versions.columns(row)) for row in rows] or [change(None, {})]


def view(run: RunRow, full: bool = False) -> Run:
    made, project = versions.made_by(run.id), ProjectRow.get_or_none(ProjectRow.id == run.project)
    return Run(
        id=run.id,
        task=run.task,
        project=run.project,
        root=project.root if project else "",
        status=cast(Status, run.status),
        detail=run.detail,
        manual=run.manual,
        started=run.started,
        updated=run.updated,
        tokens=tokens(run.id),
        changed=len(made),
        changes=[_change(version) for version in made if full],
        held=[change for edit in edits.held(run) if full for change in _proposed(edit)],
    )


def show(number: int) -> Run:
    return view(get(number), full=True)


def listing(project: str | None, limit: int, offset: int) -> list[Run]:
    query = RunRow.select().where(RunRow.project == project) if project else RunRow.select()
    return [view(run) for run in query.order_by(RunRow.id.desc()).limit(limit).offset(offset)]


def _keep(ids: list[int]) -> None:
    for row in MemoryRow.select().where(MemoryRow.id.in_(ids), MemoryRow.status == "active"):
        reviews.keep(row)


def _close(run: RunRow, status: Status, detail: str, now: float, partly: bool = False) -> Run:
    run.status, run.detail, run.held, run.updated = status, detail, [], now
    run.save()
    return replace(view(run, full=True), partly=partly)


def decide(number: int, approve: bool, now: float) -> Run:
    run = get(number)
    if run.status != "asks":
        raise UserError(f"Run {number} is {run.status}, and asks nothing.")
    held = edits.held(run)
    if approve:
        skipped = [
            f" Skipped the {edit.action} of {', '.join(f'#{id}' for id in edit.targets) or 'a new memory'}: {why}"
            for edit, why in edits.apply(run, held, now)
        ]
        applied = f" Applied {len(held) - len(skipped)} of {plural(len(held), 'step')}." if skipped else ""
        return _close(run, "done", f"You approved it.{applied}{''.join(skipped)}", now, bool(skipped))
    _keep([item for edit in held if edit.removes for item in edit.targets])
    return _close(run, "rejected", "The memories that it would have archived are left alone from now on.", now)


def undo(number: int, now: float) -> Run:
    run = get(number)
    if run.status == "running":
        raise UserError(f"Run {number} is still running. Undo it when it has ended.")
    if run.status == "undone" or not (made := versions.made_by(number)):
        raise UserError(f"Run {number} {'is already undone' if run.status == 'undone' else 'changed nothing'}.")
    reverted, left = versions.undo(number, Stamp("user", now, f"undo of run {number}"))
    _keep([version.item for version in made if version.kind == "memory" and f"memory #{version.item}" in reverted])
    detail = f"Reverted {', '.join(reverted) or 'nothing'}."
    detail += f" Changed since, and so left: {', '.join(left)}." if left else ""
    return _close(run, "undone", detail, now, bool(left))
