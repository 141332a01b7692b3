"""Stored messages, written out for an agent. Every function here runs inside a transaction of the store."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from magic_context.base.secrets import mask
from magic_context.store.tables.sessions import MessageRow
from magic_context.transcript.message import Entry, Media, Part
from magic_context.transcript.text import shorten
from magic_context.transcript.tokens import estimate

RANGE_TOKENS = 15_000
_SPEAKERS = {"user": "U", "assistant": "A", "tool": "T", "summary": "S"}


def between(session: int, start: int, end: int) -> Iterator[Entry]:
    rows = MessageRow.select().where((MessageRow.session == session) & MessageRow.ordinal.between(start, end))
    return (row.entry() for row in rows.order_by(MessageRow.ordinal).iterator())


def _following(session: int, ordinal: int) -> Iterator[Entry]:
    """The messages between a reply and the next, on every branch."""
    reached = {ordinal}
    later = (MessageRow.session == session) & (MessageRow.ordinal > ordinal) & (MessageRow.role != "assistant")
    links = MessageRow.select(MessageRow.ordinal, MessageRow.parent).where(later).order_by(MessageRow.ordinal)
    for child, parent in links.tuples().iterator():
        if parent in reached:
            reached.add(child)
            yield from between(session, child, child)


def _answers(session: int, entry: Entry, calls: set[int]) -> Iterator[Part]:
    """The results of a reply's calls, wherever the host keeps them."""
    calls = calls - {part.tag for part in entry.message.parts if part.kind == "result"}
    for later in _following(session, entry.ordinal) if calls else ():
        for part in later.message.parts:
            if part.kind == "result" and part.tag in calls:
                calls.remove(part.tag)
                yield part
        if not calls:
            return


def _holder(session: int, tag: int) -> tuple[Entry, list[Part]] | None:
    """The first message that has this tag, and its parts that do."""
    rows = MessageRow.select().where((MessageRow.session == session) & (MessageRow.last_tag >= tag))
    row = rows.order_by(MessageRow.last_tag, MessageRow.ordinal).first()
    entry = row.entry() if row else None
    parts = [part for part in entry.message.parts if part.tag == tag] if entry and tag > 0 else []
    return (entry, parts) if entry and parts else None


def tagged(session: int, tag: int) -> tuple[int, list[Part]] | None:
    """The ordinal of the message that has this tag, and the item: a text, or a call with its result."""
    if not (found := _holder(session, tag)):
        return None
    entry, parts = found
    return entry.ordinal, [*parts, *_answers(session, entry, {tag} if parts[0].kind == "call" else set())]


def whole(session: int, ordinal: int) -> tuple[Entry, list[Part]] | None:
    """A message with the other halves of its tool calls."""
    for entry in list(between(session, ordinal, ordinal)):
        parts = list(entry.message.parts)
        calls = {part.tag for part in parts if part.kind == "call"}
        asked = (_holder(session, part.tag) for part in parts if part.kind == "result" and part.tag not in calls)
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


def _masked(entry: Entry) -> Entry:
    parts = tuple(replace(part, text=mask(part.text)) for part in entry.message.parts)
    return replace(entry, message=replace(entry.message, parts=parts))


def listing(
    session: int, start: int, end: int, only: frozenset[int] | None, verbose: bool, masked: bool, most_bytes: int
) -> str:
    lines: list[str] = []
    room = RANGE_TOKENS
    for entry in between(session, start, end):
        if only is None or entry.ordinal in only:
            shown = _masked(entry) if masked else entry  # before it is cut: half a key is not recognised
            line = _verbose(session, shown) if verbose else _condensed(shown)
            room, most_bytes = room - estimate(line) - 1, most_bytes - len(line.encode()) - 1
            if lines and min(room, most_bytes) < 0:
                lines.append(f"[Cut at the size limit. Go on with start={entry.ordinal}, end={end}.]")
                break
            lines.append(line)
    return "\n".join(lines)
