"""Stored messages, written out for an agent. Every function here runs inside a transaction of the store."""

from collections.abc import Iterator, Sequence

from magic_context.store.tables.sessions import MessageRow
from magic_context.transcript.message import Entry, Media, Part
from magic_context.transcript.text import shorten
from magic_context.transcript.tokens import estimate

RANGE_TOKENS = 15_000
_SPEAKERS = {"user": "U", "assistant": "A", "tool": "T", "summary": "S"}
_MOST_RESULTS = 200  # messages that can follow one reply with its results


def between(session: int, start: int, end: int) -> Iterator[Entry]:
    rows = MessageRow.select().where((MessageRow.session == session) & MessageRow.ordinal.between(start, end))
    return (row.entry() for row in rows.order_by(MessageRow.ordinal).iterator())


def _answers(session: int, entry: Entry, calls: set[int]) -> Iterator[Part]:
    """The results of a reply's calls, wherever the host keeps them."""
    calls = calls - {part.tag for part in entry.message.parts if part.kind == "result"}
    for later in between(session, entry.ordinal + 1, entry.ordinal + _MOST_RESULTS) if calls else ():
        for part in later.message.parts:
            if part.kind == "result" and part.tag in calls:
                calls.remove(part.tag)
                yield part
        if not calls:
            return


def tagged(session: int, tag: int) -> tuple[int, list[Part]] | None:
    """The ordinal of the message that has this tag, and the item: a text, or a call with its result."""
    rows = MessageRow.select().where((MessageRow.session == session) & (MessageRow.last_tag >= tag))
    row = rows.order_by(MessageRow.last_tag, MessageRow.ordinal).first()
    entry = row.entry() if row else None
    parts = [part for part in entry.message.parts if part.tag == tag] if entry and tag > 0 else []
    if not entry or not parts:
        return None
    return entry.ordinal, [*parts, *_answers(session, entry, {tag} if parts[0].kind == "call" else set())]


def whole(session: int, ordinal: int) -> tuple[Entry, list[Part]] | None:
    """A message with the other halves of its tool calls."""
    for entry in list(between(session, ordinal, ordinal)):
        parts = list(entry.message.parts)
        calls = {part.tag for part in parts if part.kind == "call"}
        asked = (tagged(session, part.tag) for part in parts if part.kind == "result" and part.tag not in calls)
        inputs = [part for found in asked if found for part in found[1] if part.kind == "call"]
        return entry, [*inputs, *parts, *_answers(session, entry, calls)]
    return None


def in_full(parts: Sequence[Part]) -> tuple[str, tuple[Media, ...]]:
    sections = []
    for part in parts:
        label = {
            "call": f"Input of {part.tool} ({part.call_id}):\n",
            "result": f"{'Error' if part.error else 'Output'} of {part.call_id}:\n",
            "reasoning": "Reasoning:\n",
            "media": "[attachment]",
        }
        sections.append(label.get(part.kind, "") + part.text)
    return "\n\n".join(sections), tuple(media for part in parts for media in part.media)


def _condensed(entry: Entry) -> str:
    pieces = []
    for part in entry.message.parts:
        if part.kind == "text" or (part.kind == "context" and len(entry.message.parts) == 1):
            pieces.append(shorten(part.text, 1500))
        elif part.kind == "call":
            pieces.append(f"{part.tool}({shorten(part.text, 100)})")
        elif part.kind == "result":
            pieces.append(f"{'failed' if part.error else '→'} {shorten(part.text, 160)}")
    return f"[{entry.ordinal}] {_SPEAKERS[entry.message.role]}: {' | '.join(pieces)}"


def _verbose(session: int, entry: Entry) -> str:
    parts = entry.message.parts
    answers = [*parts, *_answers(session, entry, {part.tag for part in parts if part.kind == "call"})]
    sizes = {part.tag: part.tokens for part in answers if part.kind == "result"}
    lines = [f"[{entry.ordinal}] {_SPEAKERS[entry.message.role]}:"]
    for part in parts:
        name = f"{part.kind} {part.tool}".strip() + f" (tag {part.tag})" * bool(part.tag)
        size = f" → output of {sizes[part.tag]} tokens" if part.tag in sizes and part.kind == "call" else ""
        lines.append(f"  {name}: {shorten(part.text, 200)}{size}")
    return "\n".join(lines)


def listing(session: int, start: int, end: int, only: frozenset[int] | None, verbose: bool, most_bytes: int) -> str:
    lines: list[str] = []
    room = RANGE_TOKENS
    for entry in between(session, start, end):
        if only is None or entry.ordinal in only:
            line = _verbose(session, entry) if verbose else _condensed(entry)
            room, most_bytes = room - estimate(line) - 1, most_bytes - len(line.encode()) - 1
            if lines and min(room, most_bytes) < 0:
                lines.append(f"[Cut at the size limit. Go on with start={entry.ordinal}, end={end}.]")
                break
            lines.append(line)
    return "\n".join(lines)
