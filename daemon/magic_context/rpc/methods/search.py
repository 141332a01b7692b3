from typing import Annotated

import msgspec

from magic_context.daemon import Client, Daemon
from magic_context.errors import UserError
from magic_context.projects import Projects
from magic_context.rpc.table import method
from magic_context.search.hits import Results
from magic_context.search.lookup import Searchable, lookup


class Search(msgspec.Struct):
    query: str
    directory: str = ""
    limit: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 10
    sources: list[Searchable] = []
    width: Annotated[int, msgspec.Meta(ge=40, le=20_000)] = 2000  # characters of a message or commit


@method("search.query")
async def query(daemon: Daemon, client: Client, params: Search) -> Results:
    """Search the project around `directory`. Each hit's `why` holds what each signal added to its score."""
    directory = params.directory or client.directory
    if not directory:
        raise UserError("Name the project to search in `directory`.")
    if daemon.config.excludes(directory):
        raise UserError(f"{directory} is left alone because of exclude_projects, so there is nothing to search.")
    project, memory = await daemon.get(Projects).at(directory), daemon.config.get(directory).memory.enabled
    return await lookup(daemon, project, params.query, params.sources, params.limit, memory=memory, width=params.width)
