"""A message's identity, and its tags."""

import hashlib
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from magic_context.transcript import tokens
from magic_context.transcript.message import Message, Part
from magic_context.transcript.text import clean, untag

IMAGE_TOKENS = 1600
PART_TOKENS = 3  # a provider's framing around each part
LARGE_CONTEXT = 1000  # characters; less is not worth a tag


def identity(message: Message) -> str:
    """What stays the same when a host renews ids, re-renders its reminders, or prunes an old result."""
    marks = []
    for part in message.parts:
        if part.kind == "text":
            marks.append(untag(part.text).partition("\n\n<system-reminder>")[0])
        elif part.kind == "call":
            marks.append(f"{part.call_id} {part.tool} {part.text}")
    answered = sorted(part.call_id for part in message.parts if part.kind == "result" and message.role != "assistant")
    marks += answered
    if not marks:
        marks = [part.text + "".join(media.data for media in part.media) for part in message.parts]
    return "\0".join([message.role, *marks])


def retold(message: Message, stored: Message) -> str:
    """The results and images of a message that has a stored one's identity and yet is another, or nothing.

    That follows an undo, where call ids repeat. A host that prunes an old result leaves its time as it was.
    """
    if message.time and message.time == stored.time:
        return ""

    # Without both times the results say nothing: a host may add a reminder to the one that it sends.
    timed = message.time and stored.time

    def content(given: Message) -> str:
        results = [part.text for part in given.parts if part.kind == "result" and timed]
        return "\0".join(results + [media.data for part in given.parts for media in part.media])

    return new if (new := content(message)) != content(stored) else ""


def link(chain: str, message: Message) -> str:
    """The chain of a message that follows `chain`."""
    return hashlib.blake2b(f"{chain}\0{identity(message)}".encode(errors="replace"), digest_size=12).hexdigest()


def _measured(part: Part, tag: int) -> Part:
    size = max(part.tokens, tokens.estimate(part.text)) + IMAGE_TOKENS * len(part.media) + PART_TOKENS
    return replace(part, text=clean(part.text), tag=tag, tokens=size)


def _is_large_context(part: Part) -> bool:
    return part.replaceable and len(part.text) > LARGE_CONTEXT


def number(message: Message, fresh: Iterator[int], calls: Mapping[str, int]) -> Message:
    """Tag and count a new message. `calls` has the tags of the calls that it may answer."""
    known, parts = dict(calls), []
    for part in message.parts:
        tag = 0
        if part.kind == "call":
            tag = known[part.call_id] = next(fresh)
        elif part.kind == "result":
            tag = known.get(part.call_id) or next(fresh)
        elif part.kind in ("text", "media") or _is_large_context(part):
            tag = next(fresh)
        parts.append(_measured(part, tag))
    return replace(message, parts=tuple(parts))


def renumber(message: Message, stored: Message) -> Message:
    """A message as the host gives it now, with the tags that it got when it was recorded."""
    twins: dict[tuple[str, str, bool], list[Part]] = {}
    for part in reversed(stored.parts):
        twins.setdefault((part.kind, part.call_id, _is_large_context(part)), []).append(part)
    parts = []
    for part in message.parts:
        # A host may reorder its reminders, and a tag must not pass to one that cannot be replaced.
        waiting = twins.get((part.kind, part.call_id, _is_large_context(part)))
        twin = waiting.pop() if waiting else Part(part.kind)
        same = twin.tokens and twin.text == part.text and twin.media == part.media
        parts.append(replace(twin, label=part.label) if same else _measured(part, twin.tag))
    return replace(message, parts=tuple(parts))
