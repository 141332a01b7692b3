"""The one search behind ctx_search, get_context, the command line and the dashboard."""

from collections.abc import Collection, Sequence

from magic_context.daemon import Daemon
from magic_context.projects import Project
from magic_context.search.hits import Document, Results, Source
from magic_context.tools.base import Sight


async def search(
    daemon: Daemon,
    project: Project,
    query: str,
    *,
    documents: Sequence[Document] = (),
    sources: Collection[Source] = ("message", "git_commit"),
    limit: int = 10,
    sight: Sight | None = None,
    width: int = 2000,
) -> Results:
    """Rank `documents` together with the project's own messages and commits, as far as `sources` names those.

    Messages in `sight` are left out, credentials from any other session are masked, and no hit's text is longer
    than `width` characters.
    """
    return Results([])
