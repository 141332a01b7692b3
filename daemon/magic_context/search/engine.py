"""The one search behind ctx_search, get_context, the command line and the dashboard."""

import contextlib
import itertools
from collections.abc import Collection, Iterable, Sequence
from typing import Literal

from magic_context.daemon import Daemon
from magic_context.projects import Project
from magic_context.search import candidates, exact, excerpts, index, ranking, verbatim
from magic_context.search.commits import Commits
from magic_context.search.embeddings import Embeddings
from magic_context.search.hits import Document, Hit, Results, Sight, Source
from magic_context.search.indexer import Indexer
from magic_context.search.query import parse
from magic_context.store.faults import StoreError

RENEWAL_PATIENCE = 3.0  # seconds
_RENEWING = "The index is being renewed after an upgrade, so older messages may be missed for a few minutes."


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

    Messages in `sight` are left out, credentials from any other session are masked, and no message or commit is
    shown longer than `width` characters.
    """
    shelved, renewed = set(sources), True
    if "message" in shelved:
        with contextlib.suppress(StoreError):  # on a full disk, what is indexed can still be found
            await daemon.get(Indexer).catch_up()
            renewed = await daemon.get(Indexer).renew(RENEWAL_PATIENCE)
    if "git_commit" in shelved and not await daemon.get(Commits).refresh(project):
        shelved.remove("git_commit")
    embeddings = daemon.get(Embeddings)
    meaning, notice = await embeddings.understand(query, [document.text for document in documents])

    def find() -> list[Hit]:
        parsed = parse(query, daemon.clock())
        shelves = [shelf for shelf in index.shelves(project.id) if shelf.source in shelved]
        seen = candidates.in_view(sight)
        pool = candidates.gather(parsed, shelves, documents, seen, meaning, limit)

        def shown(found: Iterable[ranking.Ranked]) -> list[Hit]:
            return list(itertools.islice(excerpts.hits(found, parsed, pool.weights, sight, width), limit))

        best = shown(exact.first(parsed, ranking.rank(parsed, *pool), limit))
        if not any("words" in hit.why for hit in best) and verbatim.applies(parsed.text):
            return shown(verbatim.scan(parsed.text, shelves, documents, seen)) or best
        return best

    faults: dict[Literal["semantic", "index"], str] = {"semantic": notice, "index": "" if renewed else _RENEWING}
    degraded = tuple(part for part, fault in faults.items() if fault)
    hits, bar = await daemon.store.read(find), embeddings.bar if meaning else None
    return Results(hits, meaning is not None, bar, " ".join(faults[part] for part in degraded), degraded)
