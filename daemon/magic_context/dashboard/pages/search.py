import re

from magic_context.dashboard import charts
from magic_context.dashboard.visit import Visit, page
from magic_context.transcript.message import Json

SOURCES = {"message": "Messages", "memory": "Memories", "note": "Notes", "primer": "Primers", "git_commit": "Commits"}
_HITS = 25


def _marked(text: str, query: str) -> list[str]:
    """The text in pieces. Every second one is a word of the query."""
    words = sorted(re.findall(r"\w{2,}", query)[:20], key=len, reverse=True)
    return re.split(f"(?i)({'|'.join(words)})", text) if words else [text]


@page("/search", "search.html")
async def search(visit: Visit) -> Json:
    await visit.choose_project()
    query, source = visit.text("q"), visit.text("source")
    if not (query and visit.project):
        return {"sources": SOURCES, "results": None}
    results = await visit.call(
        "search.query",
        query=query,
        directory=visit.project["root"],
        sources=[source] if source else [],
        limit=_HITS,
        width=420,
    )
    best = max((hit["score"] for hit in results["hits"]), default=0)
    for hit in results["hits"]:
        hit["pieces"] = _marked(hit["text"], query)
        hit["bar"] = charts.shares({"score": max(hit["score"], 0)}, best)
    return {"sources": SOURCES, "results": results}
