"""What left the view at the last rebuild, and why, in words for the user."""

from magic_context.planner.stand_ins import WHY, Reason
from magic_context.sessions.session import Session
from magic_context.transcript.text import compact


def described(session: Session) -> list[str]:
    by_reason: dict[Reason, list[str]] = {}
    for left in session.view.left:
        by_reason.setdefault(left.reason, []).append(f"{left.what} ({compact(left.tokens * session.scale)})")
    lines = [f"  Because {WHY[reason]}: {', '.join(names)}" for reason, names in by_reason.items()]
    return ["What left at the last rebuild (/ctx-pin FILE brings a file back):", *lines] if lines else []
