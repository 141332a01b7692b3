"""One request's costs, from what we knew before it was sent and what the provider reported."""

from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from magic_context.adapter import Compaction
from magic_context.models import pricing
from magic_context.planner.situation import Cause
from magic_context.sessions.accounting import bare_host
from magic_context.sessions.accounting.forecast import Forecast
from magic_context.transcript.message import Usage


class Books(Struct, frozen=True, omit_defaults=True):
    """Where the last request that was billed left off. Empty at first, and after a move to another branch."""

    prompt: int = 0  # its size, in the provider's tokens
    gap: float = 0.0  # how much larger the host's own would have been
    history: int = 0  # its messages, in our tokens
    fixed: int = 0  # its system prompt and tools, in our tokens
    no_cache: bool = False  # the provider seems to cache nothing


class Entry(Struct, frozen=True):
    """A request's figures in the ledger, under the names of their columns."""

    cost: float
    baseline: float
    price: float  # the part of `cost` that a rebuild added
    reread: float  # the part of `cost` that went on fetching again what we hid
    output_cost: float
    unmanaged: int  # the size of the host's own prompt
    removed: int  # the tokens that a rebuild took out


@dataclass(frozen=True)
class Bill:
    """Sizes that it works out are in the provider's tokens."""

    request: Forecast
    usage: Usage
    before: Books
    habit: Compaction

    def entry(self) -> Entry:
        request, usage, terms = self.request, self.usage, self.request.terms
        cost, tier = pricing.input_cost(usage, terms), pricing.tier(usage.prompt, terms)
        price, removed = 0.0, 0.0
        if request.cause:
            removed = max(0, self._host_whole - usage.prompt - self.before.gap)
        if request.cause and not self._host_is_cold:
            price = max(0, self._uncached - self._new) * max(0, self._unit - terms.read) * tier.input
        reread = cost - price
        if not request.asking:
            reread = min(reread, request.refetched * self._scale * self._unit * tier.input)
        # The call that asked for it was output of the last request. It moves from that line of the bill to this one.
        asking = request.asking * self._scale * terms.output * tier.output
        return Entry(
            cost=cost + asking + request.pause.refreshes * self._refresh_cost(self.before.prompt),
            baseline=self._baseline(),
            price=price,
            reread=reread + asking,
            output_cost=pricing.output_cost(usage, terms) - asking,
            unmanaged=round(self._host_size),
            removed=round(removed),
        )

    def books(self) -> Books:
        request, usage = self.request, self.usage
        no_cache = not usage.cache_read and (self.before.no_cache or not (request.cold or request.cause))
        history = request.size - request.fixed
        return Books(usage.prompt, self._host_size - usage.prompt, history, request.fixed, no_cache)

    @cached_property
    def found_history(self) -> bool:
        """Whether the cache held at least half of the messages that had been sent before."""
        fixed = self.request.fixed * self._scale
        return self.usage.cache_read > (fixed + self.usage.prompt - self._new) / 2

    @cached_property
    def _scale(self) -> float:
        return self.usage.prompt / max(self.request.size, 1)

    @cached_property
    def _uncached(self) -> int:
        return self.usage.prompt - self.usage.cache_read

    @cached_property
    def _unit(self) -> float:
        return pricing.uncached_price(self.usage, self.request.terms)

    @cached_property
    def _grown(self) -> float:
        """How much longer our messages are than in the last request."""
        return (self.request.size - self.request.fixed - self.before.history) * self._scale

    @cached_property
    def _new(self) -> float:
        """What a warm cache would lack even without a rebuild."""
        request = self.request
        if request.cause:
            return min(request.added, request.rewritten) * self._scale
        return max(0, self._grown) if request.cold else request.rewritten * self._scale

    @cached_property
    def _host_fixed(self) -> float:
        return (self.request.fixed - self.request.overhead) * self._scale

    @cached_property
    def _host_whole(self) -> float:
        """The size of the host's own prompt, before any compaction that is due now."""
        request, before = self.request, self.before
        if request.host_steps is not None:
            steps = [tokens * self._scale for tokens in request.host_steps]
            if not request.host_compacts:
                return self._host_fixed + sum(steps)
            return bare_host.size_after(steps, self._host_fixed, request.terms, self.habit)
        if request.cause and self._grown < self._new:  # something left, and the report says how much
            return before.prompt + before.gap + (request.host_added + request.fixed - before.fixed) * self._scale
        ours_added = self._grown if request.cause else self._new
        return self.usage.prompt + before.gap + request.host_added * self._scale - ours_added

    @cached_property
    def _host_size(self) -> float:
        if not self.request.host_compacts:
            return self._host_whole
        asked = self.request.cause == Cause.MANUAL_COMPACTION
        return bare_host.compacted(self._host_whole, self._host_fixed, self.request.terms, self.habit, asked)

    @cached_property
    def _host_refreshes(self) -> int:
        """Those that only the host's own, larger prompt would have got."""
        return self.request.pause.refreshes_without_us(self.before.prompt + self.before.gap, self.request.terms.ttl)

    @cached_property
    def _host_is_cold(self) -> bool:
        if self.found_history or self._host_refreshes:
            return False
        # After a rebuild, a miss counts as our doing unless we have other evidence.
        return not self.request.cause or self.request.cold or (self.before.no_cache and not self.usage.cache_read)

    def _host_cached(self) -> float:
        request = self.request
        if self._host_is_cold:  # the system prompt may still be there, from another session
            return self.usage.cache_read - request.overhead * self._scale
        unexpected_miss = 0 if request.cause or self._host_refreshes else self._uncached - self._new
        return self._host_whole - request.host_added * self._scale - unexpected_miss

    def _baseline(self) -> float:
        request, terms, size, cached = self.request, self.request.terms, self._host_size, self._host_cached()
        refreshes = request.pause.refreshes + self._host_refreshes
        cost = refreshes * self._refresh_cost(self.before.prompt + self.before.gap)
        if size < self._host_whole:
            cached = min(cached, self._host_fixed)
            cost += bare_host.summary_cost(self._host_whole, self._host_fixed, terms, self.habit)
        if not request.host_skips:
            cost += pricing.prompt_cost(size, min(max(cached, 0), size), self._unit, terms)
        return cost

    def _refresh_cost(self, size: float) -> float:
        return pricing.prompt_cost(size, size, self._unit, self.request.terms)
