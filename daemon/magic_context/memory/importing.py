"""Brings a Markdown or JSON file of memories into the store."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from magic_context.daemon import Client, Daemon
from magic_context.errors import UserError
from magic_context.memory import archive, changes, markdown, workspaces
from magic_context.memory.versions import Stamp
from magic_context.projects import Project, Where, resolve
from magic_context.store.database import db
from magic_context.store.tables.sessions import ProjectRow

BATCH = 10  # items in one transaction: live requests wait behind it


class Import(Where):
    markdown: str | None = None
    archive: Any = None  # what memory.export gave, or a plain list of memories
    prune: bool = False  # for Markdown: archive the memories that the file does not have
    gather: bool = False  # put all of an archive's projects into the named one
    trusted: bool = False  # the archive is the user's own store on this machine, not a file that anyone could write


class _Project(msgspec.Struct):
    id: str = ""
    root: str = ""
    memories: list[Any] = []
    notes: list[Any] = []
    primers: list[Any] = []


class _Workspace(msgspec.Struct):
    name: str
    categories: list[str]
    projects: list[_Project] = []


class _Archive(msgspec.Struct):
    projects: list[_Project]
    workspaces: list[_Workspace] = []
    magic_context_memory: int = archive.FORMAT


class Report(msgspec.Struct):
    counts: dict[str, int] = msgspec.field(default_factory=lambda: {"added": 0, "updated": 0, "unchanged": 0})
    projects: list[str] = []
    refused: list[str] = []
    remarks: list[str] = []


async def _each(daemon: Daemon, report: Report, steps: Sequence[tuple[str, Callable[[], str | None]]]) -> None:
    """Run the steps in small transactions. One that is refused is reported by its place, and stops no other."""

    def run(start: int) -> None:
        for place, step in steps[start : start + BATCH]:
            try:
                with db.atomic():
                    if outcome := step():
                        report.counts[outcome] += 1
            except UserError as error:
                report.refused.append(f"{place}: {error}")

    for start in range(0, len(steps), BATCH):
        await daemon.store.write(run, start)


async def _import_markdown(daemon: Daemon, project: Project, params: Import, stamp: Stamp, report: Report) -> None:
    entries, report.remarks = markdown.read(params.markdown or "")
    if not entries:
        raise UserError('There are no memories in it. Write each as a bullet: "- The tests need Docker".')
    known, kept = await daemon.store.read(markdown.wordings, project.id), set[int]()

    def apply(entry: markdown.Entry) -> str:
        outcome, number = markdown.apply(project.id, entry, known, stamp)
        kept.add(number)
        return outcome

    await _each(daemon, report, [(f"line {entry.line}", partial(apply, entry)) for entry in entries])
    report.projects.append(project.root)
    if params.prune and not report.refused:
        report.counts["archived"] = await daemon.store.write(markdown.prune, project.id, kept, stamp)


def _decode(value: Any) -> _Archive:
    if isinstance(value, list):
        value = {"memories": value}
    if isinstance(value, dict) and "projects" not in value and value.keys() & set(archive.SECTIONS.values()):
        value = {"projects": [value]}
    try:
        decoded = msgspec.convert(value, _Archive, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"This is not what `magic-context memory export` writes: {error}.") from error
    if decoded.magic_context_memory > archive.FORMAT:
        raise UserError("A newer Magic Context wrote this file. Upgrade, and import it again.")
    return decoded


async def _home(daemon: Daemon, client: Client, given: _Project) -> Project:
    """Where one of an archive's several projects is on this machine. It may not have been cloned yet."""
    if Path(given.root).is_absolute() and Path(given.root).is_dir():
        return await resolve(daemon, client, Where(directory=given.root))
    if not given.id:
        raise UserError("A project in the file has no id. Choose one for it with --project.")
    await daemon.store.write(ProjectRow.insert(id=given.id, root=given.root).on_conflict_ignore().execute)
    return Project(given.id, given.root)


def _rejoin(workspace: _Workspace, ids: dict[str, str]) -> None:
    """A file may only link its own projects, and only in a new workspace: it must not open others to each other."""
    if all(existing["name"] != workspace.name.strip() for existing in workspaces.describe()):
        workspaces.create(workspace.name, workspace.categories)
        for member in workspace.projects:
            if member.id in ids:
                workspaces.join(workspace.name, ids[member.id])


async def _import_archive(daemon: Daemon, client: Client, params: Import, stamp: Stamp, report: Report) -> None:
    decoded, ids = _decode(params.archive), {}
    named = bool(params.project or params.directory or client.directory)
    for given in decoded.projects:
        here = params.gather or (len(decoded.projects) == 1 and named)
        project = await (resolve(daemon, client, params) if here else _home(daemon, client, given))
        ids[given.id], loader = project.id, archive.Loader(project, stamp, params.trusted)
        for kind, section in archive.SECTIONS.items():
            items = enumerate(getattr(given, section))
            await _each(daemon, report, [(f"{section}[{at}]", partial(loader.load, kind, item)) for at, item in items])
        await _each(daemon, report, [("a link", partial(loader.link, *link)) for link in loader.links])
        report.projects += [] if project.root in report.projects else [project.root]
    await _each(daemon, report, [(f"workspace {w.name}", partial(_rejoin, w, ids)) for w in decoded.workspaces])


async def run(daemon: Daemon, client: Client, params: Import) -> Report:
    changes.require_enabled(daemon)
    report, stamp = Report(), changes.stamp(daemon, client, "imported from a file")
    try:
        if params.markdown is not None:
            await _import_markdown(daemon, await resolve(daemon, client, params), params, stamp, report)
        elif params.prune:
            raise UserError("Pruning is for Markdown files. In JSON, set a memory's status to archived.")
        else:
            await _import_archive(daemon, client, params, stamp, report)
    finally:
        daemon.changed("memory")
    return report
