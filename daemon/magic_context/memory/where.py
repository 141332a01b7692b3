"""How a method's caller names a project."""

import msgspec

from magic_context.daemon import Client, Daemon
from magic_context.errors import UserError
from magic_context.projects import Project, Projects
from magic_context.store.tables.sessions import ProjectRow


class Where(msgspec.Struct, kw_only=True):
    """A project's id, or a folder in it. With neither, the folder given in `initialize`."""

    project: str = ""
    directory: str = ""


async def resolve(daemon: Daemon, client: Client, where: Where) -> Project:
    if where.project:
        row = await daemon.store.read(ProjectRow.get_or_none, ProjectRow.id == where.project)
        if row is None:
            raise UserError(f"There is no project {where.project!r}. Name its folder in `directory` instead.")
        return Project(row.id, row.root)
    directory = where.directory or client.directory
    if not directory:
        raise UserError("Say which project: give `directory` or `project`.")
    if daemon.config.excludes(directory):
        raise UserError(f"Nothing is kept for {directory}. Take it out of exclude_projects to change that.")
    return await daemon.get(Projects).at(directory)
