"""Memory out to a file and back in."""

from typing import Literal

from magic_context.daemon import Client, Daemon
from magic_context.errors import UserError
from magic_context.memory import archive, importing, markdown
from magic_context.projects import Where, resolve
from magic_context.rpc.table import method
from magic_context.transcript.message import Json


class Export(Where):
    format: Literal["json", "markdown"] = "json"
    all_projects: bool = False


@method("memory.export")
async def export(daemon: Daemon, client: Client, params: Export) -> Json | str:
    """A project's memories, notes and primers with all their versions; or its current memories as Markdown text."""
    if params.all_projects and params.format == "markdown":
        raise UserError("A Markdown file holds one project. Export all of them as JSON.")
    project = None if params.all_projects else await resolve(daemon, client, params)
    if project and params.format == "markdown":
        return await daemon.store.read(markdown.write, project.id)
    return await daemon.store.read(archive.dump, project)


@method("memory.import")
async def import_memories(daemon: Daemon, client: Client, params: importing.Import) -> importing.Report:
    """Read `markdown` or an `archive`. Safe to repeat. Answers `counts`, and what was `refused` and why."""
    return await importing.run(daemon, client, params)
