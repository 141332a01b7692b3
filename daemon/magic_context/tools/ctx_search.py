"""ctx_search: project recall, without what the agent already sees."""

from typing import Literal, get_args

import msgspec

from magic_context.daemon import Client
from magic_context.errors import UserError
from magic_context.memory.lookup import Searchable, lookup
from magic_context.search import render
from magic_context.search.hits import Hit
from magic_context.tools import arguments
from magic_context.tools.base import Call, Definition, Tool
from magic_context.transcript.text import escape, untag

HITS, MAX_HITS = 10, 50
WIDTH = 400


class Arguments(msgspec.Struct):
    query: str
    limit: int = 0  # strict function calling fills in every field, so 0 counts as left out
    sources: list[Literal[Searchable, "all"]] = []


def define(client: Client) -> Definition:
    sources = [source for source in get_args(Searchable) if client.switches.memory or source != "memory"]
    return Definition(
        "Search this project's past sessions, hidden history, tool output and the sources below, skipping what you "
        "see. Use for past decisions and familiar errors." + ' Query "#12, 34" gets memories.' * client.switches.memory,
        {
            "query": {"type": "string"},
            "limit": {"type": "integer", "default": HITS},
            "sources": {"type": "array", "items": {"type": "string", "enum": sources}},
        },
        required=("query",),
    )


def _line(hit: Hit, own_session: int | None) -> str:
    # On one line, so that stored text cannot pass for another hit.
    return " ".join(f"{render.heading(hit, own_session)}: {untag(hit.excerpt)}".split())


async def run(call: Call) -> str:
    given = arguments.parse(call.arguments, Arguments)
    if given.limit < 0:
        raise UserError("limit must be at least 1.")
    limit, memory, sight = min(given.limit or HITS, MAX_HITS), call.client.switches.memory, call.sight
    sources = [] if "all" in given.sources else [source for source in given.sources if source != "all"]
    results = await lookup(
        call.daemon, call.project, given.query, sources, limit, memory=memory, sight=sight, width=WIDTH
    )
    own = sight.session if sight else None
    lines = [_line(hit, own) for hit in results.hits]
    if not lines:
        lines.append("No matches outside what you already see." if sight else "No matches.")
    if first := next((hit for hit in results.hits if hit.source == "message"), None):
        lines.append(f"Read one in full with {render.expand(first, own)}.")
    return escape("\n".join(filter(None, (*lines, results.notice))))


TOOL = Tool("ctx_search", define, run)
