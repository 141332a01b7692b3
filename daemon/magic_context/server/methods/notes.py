"""Notes and primers, for the dashboard."""

from typing import Literal

from magic_context.daemon import Client, Daemon
from magic_context.memory import browse, changes, notes, primers, versions
from magic_context.projects import Where, resolve
from magic_context.rpc.table import method
from magic_context.server.methods.memory import Change
from magic_context.transcript.message import Json


class NewNote(Where):
    content: str
    condition: str = ""


class NoteEdit(Change):
    content: str | None = None
    condition: str | None = None


class NewPrimer(Where):
    question: str
    answer: str


class PrimerEdit(Change):
    question: str | None = None
    answer: str | None = None
    status: Literal["active", "archived"] | None = None


def _allow(daemon: Daemon, condition: str | None) -> None:
    if condition:
        settings = daemon.config.get()
        notes.allow_condition(settings.smart_notes.enabled, settings)


@method("note.list")
async def list_notes(daemon: Daemon, client: Client, params: browse.NotePage) -> Json:
    """A page of `notes`, newest first, and their `total`."""
    project = None if params.all_projects else await resolve(daemon, client, params)
    return await daemon.store.read(browse.notes, project, params)


@method("note.add")
async def add_note(daemon: Daemon, client: Client, params: NewNote) -> Json:
    """Save a note for the whole project. With a `condition` it is a smart note. `new` is false if it was there."""
    project, stamp = await resolve(daemon, client, params), changes.stamp(daemon, client)
    _allow(daemon, params.condition)

    def add() -> Json:
        twin = notes.twin(project.id, params.content, params.condition)
        return versions.columns(twin or notes.add(project.id, params.content, stamp, params.condition)) | {
            "new": not twin
        }

    return await changes.commit(daemon, add)


@method("note.edit")
async def edit_note(daemon: Daemon, client: Client, params: NoteEdit) -> Json:
    """Change a note. A new `condition` makes it wait again."""
    project, stamp = await resolve(daemon, client, params), changes.stamp(daemon, client, params.reason)

    def edit() -> Json:
        row = notes.own(project.id, params.id)
        _allow(daemon, params.condition if params.condition != row.condition else None)
        return versions.columns(
            notes.edit(row, stamp, params.version, content=params.content, condition=params.condition)
        )

    return await changes.commit(daemon, edit)


@method("note.dismiss")
async def dismiss_note(daemon: Daemon, client: Client, params: Change) -> Json:
    """Close a note. It stays readable."""
    project, stamp = await resolve(daemon, client, params), changes.stamp(daemon, client, params.reason)
    row = await changes.commit(daemon, lambda: notes.dismiss(notes.own(project.id, params.id), stamp, params.version))
    return versions.columns(row)


@method("note.restore")
async def restore_note(daemon: Daemon, client: Client, params: Change) -> Json:
    """Open a dismissed note again."""
    project, stamp = await resolve(daemon, client, params), changes.stamp(daemon, client, params.reason)
    row = await changes.commit(daemon, lambda: notes.restore(notes.own(project.id, params.id), stamp, params.version))
    return versions.columns(row)


@method("primer.list")
async def list_primers(daemon: Daemon, client: Client, params: browse.PrimerPage) -> Json:
    """A page of `primers`, newest first, and their `total`."""
    project = None if params.all_projects else await resolve(daemon, client, params)
    return await daemon.store.read(browse.primers, project, params)


@method("primer.add")
async def add_primer(daemon: Daemon, client: Client, params: NewPrimer) -> Json:
    """Save a standing answer to a question. `new` is false if it was there."""
    project, stamp = await resolve(daemon, client, params), changes.stamp(daemon, client)

    def add() -> Json:
        twin = primers.twin(project.id, params.question, params.answer)
        return versions.columns(twin or primers.add(project.id, params.question, params.answer, stamp)) | {
            "new": not twin
        }

    return await changes.commit(daemon, add)


@method("primer.edit")
async def edit_primer(daemon: Daemon, client: Client, params: PrimerEdit) -> Json:
    """Change a primer's text, or archive or restore it through `status`."""
    project, stamp = await resolve(daemon, client, params), changes.stamp(daemon, client, params.reason)
    given: Json = {"question": params.question, "answer": params.answer, "status": params.status}
    row = await changes.commit(
        daemon, lambda: primers.edit(primers.own(project.id, params.id), stamp, params.version, **given)
    )
    return versions.columns(row)
