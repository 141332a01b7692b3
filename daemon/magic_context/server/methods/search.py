from typing import Annotated

import msgspec

from magic_context.daemon import Client, Daemon
from magic_context.memory import everywhere
from magic_context.memory.lookup import Searchable, lookup
from magic_context.projects import Where, resolve
from magic_context.rpc.table import method
from magic_context.search.hits import Results


class Search(Where):
    query: str
    all_projects: bool = False
    limit: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 10
    sources: tuple[Searchable, ...] = ()
    width: Annotated[int, msgspec.Meta(ge=40, le=20_000)] = 2000  # characters of a message or commit


@method("search.query")
async def query(daemon: Daemon, client: Client, params: Search) -> Results:
    """Search one project. Each hit's `why` holds what each signal added to its score.

    With `all_projects`, each hit also has its `project` and `directory`.
    """
    if params.all_projects:
        return await everywhere.search(daemon, params.query, params.sources, params.limit, params.width)
    project = await resolve(daemon, client, params)
    memory = daemon.config.get(project.root).memory.enabled
    return await lookup(daemon, project, params.query, params.sources, params.limit, memory=memory, width=params.width)
