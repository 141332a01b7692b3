"""What is searchable in a message, and how a text is cut into passages."""

import hashlib
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import msgspec

from magic_context.base import secrets
from magic_context.search import terms
from magic_context.transcript.activity import arguments
from magic_context.transcript.message import Message, Part
from magic_context.transcript.text import clean

# The host adds reminders, attached files and the news of background work. A summary is the historian's.
# A record is a commit or a document.
Voice = Literal["user", "assistant", "call", "result", "host", "reasoning", "summary", "record"]

APART = ("host", "reasoning")  # these are shown by themselves, and not as a stretch of their message

SIZE = 1200  # characters; about what a small embedding model reads
_OVERLAP = 80  # so that a phrase is whole in at least one passage
# Their results repeat what is stored elsewhere, and their arguments repeat the query. Hosts may add a prefix.
_RECALL_TOOL = re.compile(r"(?:ctx_(?:search|expand|reduce|memory|note)|get_context|(?<![a-z])remember)$")
# Hosts also append their reminders to a tool's result.
_REMINDER, _CLOSE = re.compile(r"\n\n?(?=<system-reminder>\n)"), "</system-reminder>"
_LABEL = re.compile(r"\s*(?:\[[^\]\n]{1,40}\]\s*)?([^\s:][^:\n]{0,30}):\s")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_message = msgspec.json.Decoder(Message)
_COUNTER = 100  # characters; a shorter notice that differs only in its numbers is the same notice
ASKED = "?"


class Passage(NamedTuple):
    voice: Voice
    text: str
    tool: str = ""
    call_id: str = ""
    start: int = 0  # where it begins in its part
    time: float = 0.0  # if not its message's


class Profile(NamedTuple):
    """All that the ranker knows of a passage's text."""

    voice: Voice
    label: str  # terms of the heading that it gives itself: `TypeError: …`, `Ana: …`
    length: int  # in terms
    terms: str  # those of its statements; then, if it asks anything, ASKED and those of its questions


def profile(passage: Passage) -> Profile:
    text, asked = passage.text, ""
    heading = None if passage.start else _LABEL.match(text)
    label = terms.of(heading[1]) if heading and len(heading[1].split()) <= 3 else ""
    spoken = passage.voice in ("user", "assistant")
    if spoken and ("?" in text or "？" in text):
        sentences = _SENTENCE_END.split(text)
        asked = ASKED + terms.of(" ".join(line for line in sentences if line.endswith(("?", "？"))))
        text = " ".join(line for line in sentences if not line.endswith(("?", "？")))
    found = terms.of(text) + asked
    return Profile(passage.voice, label, found.count(" ") - 1, found)


def fingerprint(passage: Passage) -> str:
    """For a host's text, which it may repeat on every turn: a term that no query can hold, and all its copies share."""
    if passage.voice != "host":
        return ""
    text = passage.text.strip()
    text = re.sub("[0-9]+", "", text) if len(text) < _COUNTER and not passage.start else text
    return "#" + hashlib.blake2b(text.encode(), digest_size=8).hexdigest()


def _named(name: str, value: object) -> object:
    """An argument keeps its name where only that shows it to be a credential, or it could not be masked."""
    if isinstance(value, str | int) and len(str(value)) < SIZE and secrets.find(named := f'{name}: "{value}"'):
        return value if secrets.find(str(value)) else named
    return value


def _flatten(value: object) -> Iterator[str]:
    pending = [value]  # no recursion: one absurdly nested call must not stop the index for good
    while pending:
        item = pending.pop()
        if isinstance(item, dict | list):
            pending += reversed([_named(*pair) for pair in item.items()] if isinstance(item, dict) else item)
        elif item is not None:
            yield str(item)


def _call_text(call: Part) -> str:
    # Decoded, since in JSON a line break would glue an n to the next word.
    values = arguments(call)
    return clean(f"{call.tool} " + ("\n".join(_flatten(values)) if values else call.text))


def readable(body: str) -> list[Passage]:
    """The parts of a stored message that are searched, each whole."""
    message = _message.decode(body)
    if message.role in ("summary", "system"):
        return []
    found, added = [], list[str]()
    for part in message.parts:
        if part.kind == "text":
            found.append(Passage("assistant" if message.role == "assistant" else "user", part.text, time=part.time))
        elif part.kind == "call" and not is_recall(part.tool):
            found.append(Passage("call", _call_text(part), part.tool, part.call_id))
        elif part.kind == "result" and not is_recall(part.tool):
            output, *reminders = _REMINDER.split(part.text) if part.text.rstrip().endswith(_CLOSE) else [part.text]
            found.append(Passage("result", output, part.tool, part.call_id))
            added += reminders
        elif part.kind == "context":
            added.append(part.text)
    # Stored passages are known by their place in this list, so a new kind goes at its end.
    found += [Passage("host", text) for text in added]
    found += [Passage("reasoning", part.text) for part in message.parts if part.kind == "reasoning"]
    return [part for part in found if part.text.strip()]


def summary(title: str, text: str) -> Passage:
    return Passage("summary", f"{title}\n{text}")


def is_recall(tool: str) -> bool:
    return bool(_RECALL_TOOL.search(tool))


def _boundary(text: str, low: int, high: int) -> int:
    for separator in ("\n", ". ", " ", ","):
        if (at := text.rfind(separator, low, high)) >= 0:
            return at + len(separator)
    return high


def cut(parts: list[Passage]) -> Iterator[Passage]:
    for part in parts:
        text, start = part.text, 0
        while len(text) - start > SIZE:
            end = _boundary(text, start + SIZE // 2, start + SIZE)
            yield part._replace(text=text[start:end], start=start)
            start = _boundary(text, end - 2 * _OVERLAP, end - _OVERLAP)
        yield part._replace(text=text[start:], start=start)


def locate(parts: list[Passage], piece: int) -> tuple[str, int, int]:
    """The text that a passage is shown within, and where it lies there."""
    whole = "\n".join(part.text for part in parts if part.voice not in APART)
    offset = 0
    for part in parts:
        for passage in cut([part]):
            if not piece:
                text, start = (part.text, passage.start) if part.voice in APART else (whole, offset + passage.start)
                return text, start, start + len(passage.text)
            piece -= 1
        offset += len(part.text) + 1
    return whole, 0, len(whole)
