"""What an agent has in front of it, in the form that search takes."""

from magic_context.planner.view import Briefing
from magic_context.search.hits import Sight
from magic_context.sessions.session import Session


def sight_of(session: Session, briefing: Briefing | None = None) -> Sight:
    """`briefing` is the one that it is about to be shown, if that is not yet in its view."""
    view = session.view
    entries = (entry for step in session.steps_in_view() for entry in step.entries)
    whole = (
        entry.ordinal
        for entry in entries
        if not any(part.kind != "call" and part.tag in view.stand_ins for part in entry.message.parts)
    )
    told = frozenset(key for lines in (briefing or view.briefing_with_updates).values() for key in lines)
    return Sight(session.id, session.timeline.head, frozenset(whole), told, view.without_reasoning)
