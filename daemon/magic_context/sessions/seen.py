"""What the model saw in one request, from its head and its view. Runs inside a transaction of the store.

Only the messages that the view shows are loaded, so the cost does not grow with the session.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from magic_context.planner.edits import edits
from magic_context.planner.layout import part_size
from magic_context.planner.stand_ins import Kind
from magic_context.planner.view import View
from magic_context.sessions import records
from magic_context.store.database import db
from magic_context.transcript.edits import Cut, Insert, PartEdit, Prefix, Remove, Replace, Suffix
from magic_context.transcript.message import Entry, Message, Part
from magic_context.transcript.steps import Timeline
from magic_context.transcript.tokens import rough

Fate = Literal["kept", "dropped", "shortened", "summarised", "injected"]

_message = msgspec.json.Decoder(Message)


class Piece(Struct, kw_only=True):
    """One part of a request, or one that was left out of it."""

    fate: Fate
    role: str
    kind: str  # a part's kind, "briefing", "history", or "notice", which is the end of the piece before it
    text: str  # exactly as it was sent
    tokens: int
    sent: bool = True
    start: int = 0  # the messages that it is from, or stands for
    end: int = 0
    tag: int = 0
    tool: str = ""
    call_id: str = ""
    error: bool = False
    media: tuple[str, ...] = ()  # MIME types
    original_tokens: int = 0


def _entry(ordinal: int, body: str) -> Entry:
    return Entry(ordinal, "", _message.decode(body))


def _unfolded(session: int, head: int, folded: int) -> list[Entry]:
    rows = db.execute_sql(
        """WITH RECURSIVE path(ordinal, parent, body) AS (
             SELECT ordinal, parent, body FROM message WHERE session_id = :session AND ordinal = :head
             UNION ALL SELECT message.ordinal, message.parent, message.body FROM message, path
             WHERE session_id = :session AND message.ordinal = path.parent AND path.parent > :folded)
           SELECT ordinal, body FROM path WHERE ordinal > :folded""",
        {"session": session, "head": head, "folded": folded},
    )
    entries = [_entry(*row) for row in rows][::-1]
    return list(itertools.dropwhile(lambda entry: folded and entry.message.role == "tool", entries))


def _step(session: int, ordinal: int, before: int) -> Iterator[Entry]:
    """A message and the results that follow it. Other branches may lie in between."""
    rows = db.execute_sql(
        """SELECT ordinal, parent, role, body FROM message
           WHERE session_id = ? AND ordinal >= ? AND ordinal < ? ORDER BY ordinal""",
        (session, ordinal, before),
    )
    last, unanswered = 0, set[int]()
    for number, parent, role, body in rows:
        if not last or (parent == last and role == "tool"):
            yield (entry := _entry(number, body))
            last = number
            unanswered |= {part.tag for part in entry.message.parts if part.kind == "call"}
            unanswered -= {part.tag for part in entry.message.parts if part.kind == "result"}
        elif not unanswered:
            break
    rows.close()


def _inserted(text: str, view: View) -> Piece:
    if block := next((block for block in view.blocks if block.text == text), None):
        start, end, tokens = block.start, block.end, block.tokens
        return Piece(fate="summarised", role="user", kind="history", text=text, tokens=tokens, start=start, end=end)
    return Piece(fate="injected", role="user", kind="briefing", text=text, tokens=rough(text))


def _edited(entry: Entry, part: Part, changes: Sequence[PartEdit], view: View) -> Iterator[Piece]:
    role, ordinal = entry.message.role, entry.ordinal
    piece = Piece(
        fate="kept",
        role=role,
        kind=part.kind,
        text=part.text,
        tokens=part.tokens,
        start=ordinal,
        end=ordinal,
        tag=part.tag,
        tool=part.tool,
        call_id=part.call_id,
        error=part.error,
        media=tuple(media.type for media in part.media),
        original_tokens=part.tokens,
    )
    for change in changes:
        if isinstance(change, Prefix):
            piece.text, piece.tokens = change.text + piece.text, part_size(part, view)
        elif isinstance(change, Replace):
            piece.fate = "dropped" if view.kind_of(part.tag) == Kind.HIDDEN else "shortened"
            piece.text, piece.tokens, piece.media = change.text, part_size(part, view), ()
        elif isinstance(change, Remove):
            piece.fate, piece.text, piece.tokens, piece.sent = "dropped", "", 0, False
    yield piece
    for text in (change.text for change in changes if isinstance(change, Suffix)):
        yield Piece(fate="injected", role=role, kind="notice", text=text, tokens=rough(text))


def pieces(session: int, head: int, number: int) -> list[Piece]:
    """The request that ended with the message `head`, under the view with this number."""
    view = records.load_view(session, number)
    tail = _unfolded(session, head, view.history_through)
    before = tail[0].ordinal if tail else head + 1
    timeline = Timeline({})
    for entry in (*(entry for ordinal in view.older_steps for entry in _step(session, ordinal, before)), *tail):
        timeline.append(entry)
    entries = timeline.entries
    inserts: defaultdict[int, list[Piece]] = defaultdict(list)
    changes: defaultdict[tuple[int, int], list[PartEdit]] = defaultdict(list)
    for edit in edits(timeline, view, {entry.ordinal: at for at, entry in enumerate(entries)}, len(entries)):
        if isinstance(edit, Insert):
            inserts[edit.message].append(_inserted(edit.text, view))
        elif isinstance(edit, Cut):
            for at in range(edit.message, edit.end):
                changes |= {(at, index): [Remove(at, index)] for index in range(len(entries[at].message.parts))}
        else:
            changes[edit.message, edit.part].append(edit)
    found: list[Piece] = []
    for at, entry in enumerate(entries):
        found += inserts[at]
        for index, part in enumerate(entry.message.parts):
            found += _edited(entry, part, changes.get((at, index), ()), view)
    return found + inserts[len(entries)]
