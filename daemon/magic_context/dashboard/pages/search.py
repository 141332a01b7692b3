from magic_context.base import words
from magic_context.dashboard import charts
from magic_context.dashboard.visit import Visit, page
from magic_context.search import terms
from magic_context.search.query import Query, parse
from magic_context.transcript.message import Json

SOURCES = {"message": "Messages", "memory": "Memories", "note": "Notes", "primer": "Primers", "git_commit": "Commits"}
_HITS = 25


def _matches(word: str, query: Query) -> bool:
    found = terms.of(word)
    return any(found in term.exact if words.unspaced(word) else term.start in found for term in query.terms)


def _marked(text: str, query: Query) -> list[str]:
    """The text in pieces. Every second one is a word that the ranker counts as a match."""
    matching = {word for word in set(words.WORD.findall(text)) if _matches(word, query)}
    edges = [edge for word in words.WORD.finditer(text) if word[0] in matching for edge in word.span()]
    return [text[start:end] for start, end in zip([0, *edges], [*edges, len(text)], strict=True)]


@page("/search", "search.html")
async def search(visit: Visit) -> Json:
    await visit.choose_project()
    query, source = visit.text("q"), visit.text("source")
    if not (query and visit.project):
        return {"sources": SOURCES, "results": None}
    results = await visit.call(
        "search.query",
        query=query,
        project=visit.project["id"],
        sources=[source] if source else [],
        limit=_HITS,
        width=420,
    )
    best = max((hit["score"] for hit in results["hits"]), default=0)
    parsed = parse(query, visit.now)
    for hit in results["hits"]:
        hit["pieces"] = _marked(hit["text"], parsed)
        hit["bar"] = charts.shares({"score": max(hit["score"], 0)}, best)
    return {"sources": SOURCES, "results": results}
