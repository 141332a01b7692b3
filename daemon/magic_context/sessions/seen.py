"""What the model saw in one request, from its head and its view. Runs inside a transaction of the store.

Only the messages that the view shows are loaded, so the cost hardly grows with the session.
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from magic_context.planner.edits import edits
from magic_context.planner.layout import part_size
from magic_context.planner.stand_ins import WHY, Kind, Reason, StandIn
from magic_context.planner.view import Block, View
from magic_context.sessions.blame import Blame
from magic_context.store.database import db
from magic_context.transcript.edits import Cut, Insert, PartEdit, Prefix, Remove, Replace, Suffix
from magic_context.transcript.files import matches
from magic_context.transcript.message import Entry, Message, Part
from magic_context.transcript.steps import Timeline
from magic_context.transcript.tokens import rough

Fate = Literal["kept", "dropped", "shortened", "summarised", "injected"]

_REASON_IN_FORMAT_1 = {  # which stored none
    Kind.SPILLED: Reason.TOO_LARGE,
    Kind.CLIPPED: Reason.TOO_LARGE,
    Kind.MERGED: Reason.MOVED,
    Kind.SUMMARY: Reason.AGENT,
}
_DONE = {
    Kind.HIDDEN: "Hidden",
    Kind.SUMMARY: "Replaced by a summary",
    Kind.CLIPPED: "Cut short",
    Kind.SPILLED: "Written to a file, and only previewed",
    Kind.TIDIED: "Tidied",
    Kind.MERGED: "Replaced by the file's text",
    Kind.OVERTAKEN: "Marked as out of date",
}
_IN_PLACE_OF_MESSAGES = {
    "history": "Stands for older messages, which left the request.",
    "files": "Quotes the results of calls that were too large to send as they were.",
}
_ADDED = {
    "history": "What the user said in messages that left the request, quoted.",
    "outlines": "Outlines of the files whose text left the request.",
    "files": "Files that the agent still needs, each shown once with its edits applied.",
}
_message = msgspec.json.Decoder(Message)


class Piece(Struct, kw_only=True):
    """One part of a request, or one that was left out of it."""

    fate: Fate
    role: str
    kind: str  # a part's kind, a block's, "briefing", or "notice", which is the end of the piece before it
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
    why: str = ""  # a sentence, unless it was sent as it was recorded
    rebuild: int = 0  # the number of the request whose rebuild did that, if one did
    files: tuple[str, ...] = ()  # the paths of those whose text it holds
    pinned: bool = False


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


@functools.lru_cache(maxsize=1000)
def _sum_tokens(session: int, start: int, end: int, chain: str) -> int:
    """Kept, since it reads every message. `chain` is the digest of them all, so the answer cannot go out of date."""
    statement = """WITH RECURSIVE path(id, parent) AS (
          SELECT id, parent FROM message WHERE session_id = ?1 AND ordinal = ?3
          UNION ALL SELECT message.id, message.parent FROM message, path
          WHERE session_id = ?1 AND ordinal = path.parent AND path.parent >= ?2)
        SELECT TOTAL(json_extract(part.value, '$.tokens'))
        FROM path JOIN message USING (id), json_each(body, '$.parts') AS part"""
    return int(db.execute_sql(statement, (session, start, end)).fetchone()[0])


def _original_tokens(session: int, block: Block) -> int:
    last = db.execute_sql("SELECT chain FROM message WHERE session_id = ? AND ordinal = ?", (session, block.end))
    return sum(_sum_tokens(session, block.start, block.end, chain) for (chain,) in last.fetchall())


def _inserted(session: int, text: str, view: View, blame: Blame) -> Piece:
    block = next((block for block in view.blocks if block.text == text), None)
    if block is None:
        return Piece(fate="injected", role="user", kind="briefing", text=text, tokens=rough(text))
    piece = Piece(fate="injected", role="user", kind=block.kind, text=text, tokens=block.tokens)
    if 0 < block.start <= block.end:
        piece.fate, piece.start, piece.end = "summarised", block.start, block.end
        piece.why, piece.original_tokens = _IN_PLACE_OF_MESSAGES[block.kind], _original_tokens(session, block)
        piece.rebuild = blame.first(block.end, lambda each: each.history_through >= block.end)
    else:
        piece.why, piece.files = _ADDED[block.kind], tuple(block.files)
        piece.pinned = any(matches(path, pin) for path in block.files for pin in view.pinned_files)
        piece.rebuild = blame.first(max(block.end, block.before - 1), lambda each: block in each.blocks)
    return piece


def _explain(piece: Piece, stand_in: StandIn, blame: Blame) -> None:
    reason = stand_in.reason or _REASON_IN_FORMAT_1.get(stand_in.kind, Reason.UNKNOWN)
    piece.why = f"{_DONE[stand_in.kind]} because {WHY[reason]}."
    if stand_in.since or not stand_in.reason:  # any other stood in from the start
        piece.rebuild = blame.first(
            stand_in.since or piece.start, lambda each: each.stand_ins.get(piece.tag) == stand_in
        )


def _edited(entry: Entry, part: Part, changes: Sequence[PartEdit], view: View, blame: Blame) -> Iterator[Piece]:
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
        pinned=part.tag in view.pinned_tags,
    )
    for change in changes:
        if isinstance(change, Prefix):
            piece.text, piece.tokens = change.text + piece.text, part_size(part, view)
        elif isinstance(change, Replace):
            piece.fate = "dropped" if view.kind_of(part.tag) == Kind.HIDDEN else "shortened"
            piece.text, piece.tokens, piece.media = change.text, part_size(part, view), ()
            _explain(piece, view.stand_ins[part.tag], blame)
        elif isinstance(change, Remove):
            piece.fate, piece.text, piece.tokens, piece.sent = "dropped", "", 0, False
            piece.why = f"Left out because {WHY[Reason.REASONING]}."
            piece.rebuild = blame.first(ordinal, lambda each: ordinal in each.without_reasoning)
    yield piece
    for text in (change.text for change in changes if isinstance(change, Suffix)):
        yield Piece(fate="injected", role=role, kind="notice", text=text, tokens=rough(text))


def pieces(session: int, request: int, head: int, view: View) -> list[Piece]:
    """The request with this number, which ended with the message `head`."""
    blame = Blame(session, request)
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
            inserts[edit.message].append(_inserted(session, edit.text, view, blame))
        elif isinstance(edit, Cut):
            for at in range(edit.message, edit.end):
                changes |= {(at, index): [Remove(at, index)] for index in range(len(entries[at].message.parts))}
        else:
            changes[edit.message, edit.part].append(edit)
    found: list[Piece] = []
    for at, entry in enumerate(entries):
        found += inserts[at]
        for index, part in enumerate(entry.message.parts):
            found += _edited(entry, part, changes.get((at, index), ()), view, blame)
    return found + inserts[len(entries)]
