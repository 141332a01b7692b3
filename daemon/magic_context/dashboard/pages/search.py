from magic_context.dashboard import charts
from magic_context.dashboard.visit import Visit, page
from magic_context.search.query import parse
from magic_context.transcript.message import Json

SOURCES = {"message": "Messages", "memory": "Memories", "note": "Notes", "primer": "Primers", "git_commit": "Commits"}
_HITS = 25


@page("/search", "search.html")
async def search(visit: Visit) -> Json:
    query, source = visit.text("q"), visit.text("source")
    if not query:
        return {"sources": SOURCES, "results": None}
    results = await visit.call(
        "search.query",
        query=query,
        project=visit.project_id,
        all_projects=visit.everywhere,
        sources=[source] if source else [],
        limit=_HITS,
        width=420,
    )
    best = max((hit["score"] for hit in results["hits"]), default=0)
    for hit in results["hits"]:
        hit["bar"] = charts.shares({"score": max(hit["score"], 0)}, best)
    return {"sources": SOURCES, "results": results, "query": parse(query, visit.now)}
