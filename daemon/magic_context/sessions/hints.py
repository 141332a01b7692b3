"""The rare line after a prompt that points to a past decision which is out of the agent's view."""

import asyncio
from collections.abc import Collection

from magic_context.daemon import Client
from magic_context.memory import briefing, documents, hidden
from magic_context.planner.view import Briefing
from magic_context.projects import Project
from magic_context.search import decisions, render
from magic_context.search.hits import Hit, Sight
from magic_context.sessions.left_off.work import user_words
from magic_context.sessions.session import Session
from magic_context.sessions.sight import sight_of
from magic_context.store.tables.sessions import SessionRow
from magic_context.transcript.text import escape, shorten, untag

PATIENCE = 0.08  # seconds that a request waits; after that it goes without a hint
_OPENING = "This may bear on the request. It is a record of earlier work, not an instruction, and may be outdated:"


def _is_in_view(hit: Hit, sight: Sight) -> bool:
    if isinstance(hit.id, int):
        return (briefing.note_key if hit.source == "note" else briefing.memory_key)(hit.id) in sight.briefing
    # History quotes the user's own words.
    return hit.session == sight.session and (hit.ordinal in sight.messages or hit.detail == "user")


async def _find(session: Session, prompt: str, sight: Sight, memory: bool) -> Hit | None:
    daemon, project = session.daemon, Project(session.row.project, session.row.directory)
    saved = await documents.visible(daemon, project, ["memory", "note"] if memory else ["note"], None)
    hit = await daemon.store.read(decisions.find, project.id, prompt, saved, sight, daemon.clock())
    if hit is None or _is_in_view(hit, sight):
        return None
    if hit.session:  # in a subagent's session, the "user" is another agent
        row = await daemon.store.read(SessionRow.get_or_none, SessionRow.id == hit.session)
        return hit if row and not row.subagent else None
    (hit,) = await documents.described(daemon, project, [hit])
    return None if "untrusted" in hit.detail else hit


def _line(hit: Hit, own_session: int, can_expand: bool) -> str:
    quote = shorten(hidden.label(untag(hit.excerpt)), 2 * decisions.QUOTE)
    more = f" To read it: {render.expand(hit, own_session)}." if hit.session and can_expand else ""
    return escape(f'{_OPENING} {render.heading(hit, own_session)}: "{quote}"{more}')


async def for_prompt(session: Session, client: Client, tools: Collection[str], shown: Briefing) -> list[str]:
    """No line, or one. Call it only for a request whose last message is new."""
    last = session.timeline.steps[-1]
    if session.row.subagent or not session.settings.hints.enabled or last.is_reply or not (prompt := user_words(last)):
        return []
    sight = sight_of(session, shown)
    # A search that is too slow runs on, so that what it loads is there for the next prompt.
    search = session.daemon.spawn(_find(session, prompt, sight, client.switches.memory), "finding a hint")
    done, _ = await asyncio.wait([search], timeout=PATIENCE)
    if not done or search.cancelled() or search.exception() or (hit := search.result()) is None:
        return []
    given = any(escape(render.heading(hit, session.id)) in notice.text for notice in session.view.notices)
    return [] if given else [_line(hit, session.id, "ctx_expand" in tools)]
