"""Looking at stored sessions. `id` is our number for a session, and costs are in input-equivalent tokens."""

from typing import Annotated

from msgspec import Meta, Struct

from magic_context.daemon import Client, Daemon
from magic_context.rpc.table import method
from magic_context.sessions import browse, rebuilds
from magic_context.transcript.message import Json

MOST_MESSAGES = 200

Number = Annotated[int, Meta(ge=1, le=2**53)]


class Paged(Struct, kw_only=True):
    limit: Annotated[int, Meta(ge=0, le=5000)] = 50
    offset: Annotated[int, Meta(ge=0, le=2**53)] = 0


class SessionPage(Paged):
    project: str = ""
    query: str = ""  # part of the title, or a number such as #16


class Numbered(Struct):
    id: Number


class PageOf(Paged):
    id: Number


class OneRequest(Numbered):
    request: Number


class Span(Numbered):
    start: Number
    end: Number


class Edges(Struct):
    edges: Annotated[list[float], Meta(max_length=1000)]


@method("ledger.sessions")
async def list_sessions(daemon: Daemon, client: Client, params: SessionPage) -> Json:
    """A page of stored `sessions` with their totals, latest first, and their `total`."""
    return await daemon.store.read(browse.sessions, params.project, params.query, params.limit, params.offset)


@method("ledger.session")
async def get_session(daemon: Daemon, client: Client, params: Numbered) -> Json:
    """One stored session with its `totals` and its latest `pins`. `scale` is the provider's tokens per token of ours.

    In the totals, `tokens` and `dollars` each give the bill line by line: `requests`, `rebuilds`, `summaries` and
    `rereads` add up to `total`, beside `baseline`, `saved` and `output`. `dollars` covers only the `priced` requests.
    """
    return await daemon.store.read(browse.session, params.id)


@method("ledger.requests")
async def list_requests(daemon: Daemon, client: Client, params: PageOf) -> list[browse.Request]:
    """A page of a session's requests, oldest first: size, uncached part, cost, and a rebuild's `cause` and `price`.

    One that failed has the kind of `error` and the HTTP `status`, if that is known, and cost nothing.
    """
    return await daemon.store.read(browse.requests, params.id, params.limit, params.offset)


@method("ledger.series")
async def get_series(daemon: Daemon, client: Client, params: PageOf) -> browse.Series:
    """The same page for a chart: `size`, `rewritten` and `unmanaged` as lists, with `rebuilds` and `failures`."""
    return await daemon.store.read(browse.series, params.id, params.limit, params.offset)


@method("ledger.rebuilds")
async def list_rebuilds(daemon: Daemon, client: Client, params: PageOf) -> list[rebuilds.Rebuild]:
    """A page of a session's rebuilds, oldest first: the tokens `removed`, the `price`, and what each has `saved` since.

    `left` says what left the view: a span of `messages`, `older_steps`, `results` by what stands in, and `reasoning`.
    `departures` names the largest things among them, each with `why` and its `tokens`.
    """
    return await daemon.store.read(rebuilds.page, params.id, params.limit, params.offset)


@method("ledger.seen")
async def get_seen(daemon: Daemon, client: Client, params: OneRequest) -> Json:
    """What the model saw in a `request`, as `pieces` in order: kept, dropped, shortened, summarised or injected.

    A piece that was changed says `why`, and by which request's `rebuild`. `pins` are those in force, and `departures`
    are what left, if this request was a rebuild.
    """
    return await daemon.store.read(browse.one_request, params.id, params.request)


@method("ledger.compartments")
async def list_compartments(daemon: Daemon, client: Client, params: PageOf) -> list[Json]:
    """A page of the summaries that a model wrote of a session, latest first, each with its `start` and `end`."""
    return await daemon.store.read(browse.compartments, params.id, params.limit, params.offset)


@method("ledger.messages")
async def list_messages(daemon: Daemon, client: Client, params: Span) -> list[Json]:
    """The original messages with ordinals from `start` to `end`, of every branch, and at most 200."""
    end = min(params.end, params.start + MOST_MESSAGES - 1)
    return await daemon.store.read(browse.messages, params.id, params.start, end)


@method("ledger.periods")
async def list_periods(daemon: Daemon, client: Client, params: Edges) -> list[browse.Period]:
    """Between each two `edges`, which should be quarter hours: `cost`, `side_cost` of summaries, and `baseline`."""
    return await daemon.store.read(browse.periods, params.edges)
