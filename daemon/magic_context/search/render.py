"""Names a hit in one line, the same way for an agent and for a person."""

from datetime import date

from magic_context.search.hits import Hit


def day(time: float) -> str:
    try:
        return date.fromtimestamp(time).isoformat() if time > 0 else ""
    except (OverflowError, OSError, ValueError):
        return ""


def heading(hit: Hit, own_session: int | None = None) -> str:
    if hit.source == "message":
        name = (
            f"ordinal {hit.ordinal}" if hit.session == own_session else f"session {hit.session} ordinal {hit.ordinal}"
        )
    elif hit.source == "git_commit":
        name = f"commit {str(hit.id)[:10]}"
    else:
        name = f"{hit.source} #{hit.id}"
    facts = (hit.detail, day(hit.time), "" if hit.matched else "beside a match")
    return f"{name} ({', '.join(filter(None, facts))})"
