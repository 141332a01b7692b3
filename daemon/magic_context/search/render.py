"""Names a hit in one line, the same way for an agent and for a person."""

from datetime import date

from magic_context.search.hits import Hit, Mended


def day(time: float) -> str:
    try:
        return date.fromtimestamp(time).isoformat() if time > 0 else ""
    except (OverflowError, OSError, ValueError):
        return ""


def _place(session: int | None, ordinals: str, own_session: int | None) -> str:
    return ordinals if session == own_session else f"session {session} {ordinals}"


def mended(run: Mended, own_session: int | None = None) -> str:
    outcome = "passed" if run.passed else "reported no failure"
    place = _place(run.session, f"ordinal {run.ordinal}", own_session)
    return f"this check {outcome} later, at {place}" + ", but has failed again since" * run.failed_again


def heading(hit: Hit, own_session: int | None = None) -> str:
    if hit.source == "message":
        ordinals = f"ordinals {hit.ordinal}-{hit.end}" if hit.end else f"ordinal {hit.ordinal}"
        name = _place(hit.session, ordinals, own_session)
    elif hit.source == "git_commit":
        name = f"commit {str(hit.id)[:10]}"
    else:
        name = f"{hit.source} #{hit.id}"
    facts = [hit.detail, day(hit.time), "" if hit.matched else "beside a match"]
    facts += [mended(hit.mended, own_session)] if hit.mended else []
    return f"{name} ({', '.join(filter(None, facts))})"


def expand(hit: Hit, own_session: int | None) -> str:
    """The call that opens a message. For a tool call that is its output, as the hit has shown the call itself."""
    session = "" if hit.session == own_session else f"session={hit.session}, "
    which = f"start={hit.ordinal}, end={hit.end}" if hit.end else f"message={hit.output or hit.ordinal}"
    return f"ctx_expand({session}{which})"
