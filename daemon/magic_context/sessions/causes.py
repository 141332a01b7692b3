"""Why a request was rebuilt, in words for people. /ctx-status and the dashboard both use them."""

from magic_context.planner.situation import Cause

SENTENCES: dict[str, str] = {
    Cause.FIRST_CONTACT: "Magic Context took over a session that was already under way.",
    Cause.MODEL_SWITCH: "The model changed, so nothing was cached anyway.",
    Cause.FIXED_PROMPT_CHANGED: "The system prompt or the tools changed, so the cache was lost anyway.",
    Cause.REASONING_REFUSED: "The provider refused the model's earlier reasoning.",
    Cause.HISTORY_CHANGED: "The host changed earlier messages, or went back to one.",
    Cause.CACHE_EXPIRED: "The provider's cache had expired during a pause, so nothing more was lost.",
    Cause.RENT: "Sending old content again and again had cost as much as removing it would.",
    Cause.PRESSURE: "The context window was filling up.",
    Cause.OVERFLOW: "The provider refused the request as too long.",
    Cause.IMAGES: "The request held more or larger images than the provider takes.",
    Cause.MOLT: "The agent wrote itself a handoff note and started afresh.",
    Cause.DROP: "The agent dropped content that it no longer needed.",
    Cause.AGENT_REBUILD: "The agent asked for a rebuild.",
    Cause.FLUSH: "You ran /ctx-flush.",
    Cause.RECOMP: "You ran /ctx-recomp.",
    Cause.MANUAL_COMPACTION: "You asked the host to compact.",
}


def explain(cause: str) -> str:
    """Of a cause as the ledger stores it. One from another version is shown as it is."""
    return SENTENCES.get(cause, cause)
