"""Notes and primers, for the dashboard."""

from typing import Any, Literal

from magic_context.daemon import Client, Daemon
from magic_context.errors import UserError
from magic_context.memory import changes, notes, primers, versions, visibility
from magic_context.projects import Where, resolve
from magic_context.rpc.table import method
from magic_context.server.methods.memory import Change, Count
from magic_context.store.tables.memory import NoteRow, PrimerRow
from magic_context.transcript.message import Json


class Page(Where):
    all_projects: bool = False
    limit: Count = 50
    offset: Count = 0


class NotePage(Page):
    status: Literal["open", "active", "pending", "ready", "dismissed"] | None = None  # open: any but dismissed
    smart: bool | None = None


class NewNote(Where):
    content: str
    condition: str = ""


class NoteEdit(Change):
    content: str | None = None
    condition: str | None = None


class PrimerPage(Page):
    status: Literal["active", "archived"] | None = None


class NewPrimer(Where):
    question: str
    answer: str


class PrimerEdit(Change):
    question: str | None = None
    answer: str | None = None
    status: Literal["active", "archived"] | None = None


async def _page(daemon: Daemon, client: Client, params: Page, name: str, query: Any) -> Json:
    table = query.model
    if not params.all_projects:
        query = query.where(table.project == (await resolve(daemon, client, params)).id)
    page = query.order_by(table.id.desc()).limit(params.limit).offset(params.offset)
    return await daemon.store.read(lambda: {"total": query.count(), name: [versions.columns(row) for row in page]})


def _allow(daemon: Daemon, condition: str | None) -> None:
    if condition:
        settings = daemon.config.get()
        notes.allow_condition(settings.smart_notes.enabled, settings)


@method("note.list")
async def list_notes(daemon: Daemon, client: Client, params: NotePage) -> Json:
    """A page of `notes`, newest first, and their `total`."""
    query = NoteRow.select()
    if params.status:
        query = query.where(
            NoteRow.status != "dismissed" if params.status == "open" else NoteRow.status == params.status
        )
    if params.smart is not None:
        query = query.where(NoteRow.condition.is_null(not params.smart))
    return await _page(daemon, client, params, "notes", query)


@method("note.add")
async def add_note(daemon: Daemon, client: Client, params: NewNote) -> Json:
    """Save a note for the whole project. With a `condition` it is a smart note."""
    project, stamp = await resolve(daemon, client, params), changes.stamp(daemon, client)
    _allow(daemon, params.condition)
    row = await changes.commit(daemon, lambda: notes.add(project.id, params.content, stamp, params.condition))
    return versions.columns(row)


@method("note.edit")
async def edit_note(daemon: Daemon, client: Client, params: NoteEdit) -> Json:
    """Change a note. A new `condition` makes it wait again."""
    project, stamp = await resolve(daemon, client, params), changes.stamp(daemon, client, params.reason)

    def edit() -> NoteRow:
        row = notes.own(project.id, params.id)
        _allow(daemon, params.condition if params.condition != row.condition else None)
        return notes.edit(row, stamp, params.version, content=params.content, condition=params.condition)

    return versions.columns(await changes.commit(daemon, edit))


@method("note.dismiss")
async def dismiss_note(daemon: Daemon, client: Client, params: Change) -> Json:
    """Close a note. It stays readable."""
    project, stamp = await resolve(daemon, client, params), changes.stamp(daemon, client, params.reason)
    row = await changes.commit(daemon, lambda: notes.dismiss(notes.own(project.id, params.id), stamp, params.version))
    return versions.columns(row)


@method("primer.list")
async def list_primers(daemon: Daemon, client: Client, params: PrimerPage) -> Json:
    """A page of `primers`, newest first, and their `total`."""
    query = PrimerRow.select().where(PrimerRow.status == params.status) if params.status else PrimerRow.select()
    return await _page(daemon, client, params, "primers", query)


@method("primer.add")
async def add_primer(daemon: Daemon, client: Client, params: NewPrimer) -> Json:
    """Save a standing answer to a question."""
    project, stamp = await resolve(daemon, client, params), changes.stamp(daemon, client)
    row = await changes.commit(daemon, lambda: primers.add(project.id, params.question, params.answer, stamp))
    return versions.columns(row)


@method("primer.edit")
async def edit_primer(daemon: Daemon, client: Client, params: PrimerEdit) -> Json:
    """Change a primer's text, or archive or restore it through `status`."""
    project, stamp = await resolve(daemon, client, params), changes.stamp(daemon, client, params.reason)
    given: Json = {"question": params.question, "answer": params.answer, "status": params.status}

    def edit() -> PrimerRow:
        row = PrimerRow.get_or_none(PrimerRow.id == params.id) if 0 < params.id <= visibility.MAX_ID else None
        if row is None or row.project != project.id:
            raise UserError(f"Primer #{params.id} was not found.")
        return primers.edit(row, stamp, params.version, **given)

    return versions.columns(await changes.commit(daemon, edit))
