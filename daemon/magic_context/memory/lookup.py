"""A search as a person or an agent asks for it: over every source, or by a list of memory ids."""

import re
from collections.abc import Sequence
from typing import Literal, get_args

from msgspec.structs import replace

from magic_context.daemon import Daemon
from magic_context.errors import UserError
from magic_context.memory import documents
from magic_context.projects import Project
from magic_context.search import engine, exact
from magic_context.search.hits import Hit, Results, Sight

Searchable = Literal["memory", "message", "git_commit", "note", "primer"]

_ID_LIST = re.compile(r"[\s,]*#?[0-9]{1,15}(?:[\s,]+#?[0-9]{1,15})*[\s,]*")


async def _by_ids(daemon: Daemon, project: Project, query: str) -> Results | None:
    ids = list(dict.fromkeys(map(int, re.findall("[0-9]+", query))))[:100]
    found = await documents.by_ids(daemon, project, ids)
    if not found and "#" not in query:
        return None  # then it is a port, a status or a year
    hits = [
        Hit(source="memory", id=each.id, text=each.text, detail=each.detail, time=each.time, score=1, why={"id": 1})
        for each in found
    ]
    missing = ", ".join(f"#{id}" for id in ids if id not in {each.id for each in found})
    return Results(hits, notice=f"No such memory: {missing}." if missing else "")


async def lookup(
    daemon: Daemon,
    project: Project,
    query: str,
    sources: Sequence[Searchable],
    limit: int,
    *,
    memory: bool,
    sight: Sight | None = None,
    width: int = 2000,
) -> Results:
    """No `sources` means all of them. With `memory` off, memories are not among them."""
    if not query.strip():
        raise UserError("The query is empty. Give words to search for, or memory ids such as #12.")
    wanted = [source for source in sources or get_args(Searchable) if memory or source != "memory"]
    if not wanted:
        raise UserError("Memories are switched off (memory.enabled). Search the other sources.")
    if "memory" in wanted and _ID_LIST.fullmatch(query) and (results := await _by_ids(daemon, project, query)):
        return results
    saved = await documents.visible(daemon, project, wanted, sight)
    results = await engine.search(
        daemon, project, query, documents=saved, sources=wanted, limit=limit, sight=sight, width=width
    )
    hits = await documents.described(daemon, project, results.hits)
    hits = [replace(hit, source="memory") if hit.source == "fact" else hit for hit in hits]
    if missing := exact.missing(query, hits):
        warning = f"No match holds {' or '.join(missing)} as written. These share only some words with the query."
        results = replace(results, notice=f"{warning} {results.notice}".strip())
    return replace(results, hits=hits)
