"""An estimate of what a request costs, with us and under a host's own compaction. In input-equivalent tokens."""

from magic_context.planner.situation import Terms

# As Pi does it: near the end of the window, a model summarises all but the newest tokens.
MARGIN, KEPT, SUMMARY = 16_384, 20_000, 2000
SUMMARISED_SHARE = 0.4  # hosts shorten tool results in what they give the summariser


def cost(size: float, rewritten: float, terms: Terms) -> float:
    return rewritten * terms.write + (size - rewritten) * terms.read


def unmanaged(history: int, added: int, fixed: int, terms: Terms, cold: bool) -> tuple[int, float]:
    """The host's history after `added` more tokens, and what the request costs. All in the provider's tokens."""
    history += added
    kept = min(KEPT, terms.window // 3)
    if fixed + history <= max(terms.window - MARGIN, terms.window // 2) or history <= kept + SUMMARY:
        return history, cost(fixed + history, fixed + history if cold else added, terms)
    summarising = min(history - kept, terms.window) * SUMMARISED_SHARE + SUMMARY * terms.output
    history = kept + SUMMARY
    return history, summarising + cost(fixed + history, history + fixed * cold, terms)
