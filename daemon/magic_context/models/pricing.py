"""The one place where tokens become a cost. Costs are in input-equivalent tokens: one is the price of plain input."""

from magic_context.planner.situation import Terms
from magic_context.transcript.message import Prices, Tier, Usage

LONG_CACHE_WRITE = 2.0  # for an entry that is kept an hour
_BASE = Tier(0, 1.0, 1.0)


def tier(prompt: float, terms: Terms) -> Tier:
    """The factors by which a prompt of this size, and its reply, are dearer than a short one."""
    return max((each for each in terms.tiers if prompt > each.above), key=lambda each: each.above, default=_BASE)


def uncached_price(usage: Usage, terms: Terms) -> float:
    """Of a token that the cache did not have, below the first tier. Some are written to it, and some are not."""
    long_lived = min(usage.cache_write_long or 0, usage.cache_write)
    written = (usage.cache_write - long_lived) * terms.write + long_lived * max(terms.write, LONG_CACHE_WRITE)
    uncached = usage.input + usage.cache_write
    return (usage.input + written) / uncached if uncached else terms.write


def prompt_cost(size: float, cached: float, uncached_price: float, terms: Terms) -> float:
    return (cached * terms.read + (size - cached) * uncached_price) * tier(size, terms).input


def input_cost(usage: Usage, terms: Terms) -> float:
    return prompt_cost(usage.prompt, usage.cache_read, uncached_price(usage, terms), terms)


def output_cost(usage: Usage, terms: Terms) -> float:
    return usage.output * terms.output * tier(usage.prompt, terms).output


def side_call_cost(usage: Usage, terms: Terms, prices: Prices | None = None) -> float:
    """`terms` are the session's. They stand in for the prices of the model that answered, unless both are known."""
    if prices and prices.input > 0 and terms.dollars:
        return _dollars(usage, prices) / terms.dollars
    return input_cost(usage, terms) + output_cost(usage, terms)


def _dollars(usage: Usage, prices: Prices) -> float:
    read, write = prices.cache_read or prices.input, max(prices.cache_write, prices.input)
    prompt = usage.input * prices.input + usage.cache_read * read + usage.cache_write * write
    return (prompt + usage.output * prices.output) / 1e6
