"""A search of every project. Only people can ask for it: an agent stays within its own."""

from collections.abc import Sequence

from msgspec.structs import replace

from magic_context.daemon import Daemon
from magic_context.memory.lookup import Searchable, lookup
from magic_context.projects import Project
from magic_context.search.hits import Hit, Results
from magic_context.store.tables.memory import MemoryRow
from magic_context.store.tables.sessions import ProjectRow


def _projects() -> dict[str, Project]:
    return {row.id: Project(row.id, row.root) for row in ProjectRow.select()}


def _owners(memories: list[int]) -> dict[object, str]:
    return {row.id: row.project for row in MemoryRow.select().where(MemoryRow.id.in_(memories))}


async def search(daemon: Daemon, query: str, sources: Sequence[Searchable], limit: int, width: int) -> Results:
    """Each project is searched by itself. Scores can be compared, since each is a share of the query."""
    projects, found = await daemon.store.read(_projects), []
    best: dict[object, Hit] = {}  # several projects can see one memory
    for project in projects.values():
        if not daemon.config.excludes(project.root):
            memory = daemon.config.get(project.root).memory.enabled
            found.append(results := await lookup(daemon, project, query, sources, limit, memory=memory, width=width))
            for hit in results.hits:
                key = (hit.source, hit.id, hit.session, hit.ordinal, hit.end)
                if key not in best or hit.score > best[key].score:
                    best[key] = replace(hit, project=project.id, directory=project.root)
    if not found:
        return Results([])
    hits = sorted(best.values(), key=lambda hit: ("exact" not in hit.why, -hit.score, -hit.time))[:limit]
    owners = await daemon.store.read(_owners, [int(hit.id or 0) for hit in hits if hit.source == "memory"])
    for at, hit in enumerate(hits):
        if hit.source == "memory" and (owner := projects.get(owners.get(hit.id, ""))):
            hits[at] = replace(hit, project=owner.id, directory=owner.root)
    # What one project lacks, such as an exact match, another may have.
    return replace(min(found, key=lambda results: len(results.notice)), hits=hits)
