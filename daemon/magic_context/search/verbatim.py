"""The last resort, for what the index has no term for: bare punctuation such as `?.[`, or the middle of a word."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Sequence

import msgspec

from magic_context.search import passages
from magic_context.search.hits import Document
from magic_context.search.passages import Passage
from magic_context.search.ranking import Candidate, Ranked
from magic_context.store.database import db
from magic_context.store.tables.search import ShelfRow

_NEWEST = 20_000  # passages; this reads every one, so it does not go back for ever
_SCORE = 0.5
_SQL = """SELECT passage.id, message.id, message.time, session_id, message.ordinal, body FROM passage
    CROSS JOIN message ON message.id = message_id
    WHERE passage.id BETWEEN ? AND ? AND piece = 0 AND body LIKE ? ESCAPE '\\' ORDER BY passage.id DESC"""


def applies(text: str) -> bool:
    """Not to a phrase, whose words the index would have found, nor to a letter or two, which are in every text."""
    return len(text.split()) == 1 and len(text) >= 4 if any(map(str.isalnum, text)) else bool(text)


def _first(parts: list[Passage], text: str) -> Iterator[tuple[int, Passage]]:
    cut = enumerate(passages.cut(parts))
    return itertools.islice(((at, each) for at, each in cut if each.voice != "host" and text in each.text.lower()), 1)


def _candidates(
    text: str, shelves: Sequence[ShelfRow], documents: Sequence[Document], seen: set[int]
) -> Iterator[Candidate]:
    for document in documents:
        for piece, passage in _first([Passage("record", document.text)], text.lower()):
            yield Candidate(passages.profile(passage), document.time, document, piece)
    pattern = "%" + re.sub(r"[%_\\]", r"\\\g<0>", msgspec.json.encode(text).decode()[1:-1]) + "%"
    for shelf in shelves:
        newest = shelf.span[0] + shelf.issued
        with contextlib.closing(db.execute_sql(_SQL, (max(newest - _NEWEST, shelf.span[0]), newest, pattern))) as rows:
            for first, id, time, session, ordinal, body in rows:
                for piece, passage in _first([] if first in seen else passages.readable(body), text.lower()):
                    yield Candidate(passages.profile(passage), time, ("message", id), piece, session, ordinal)


def scan(text: str, shelves: Sequence[ShelfRow], documents: Sequence[Document], seen: set[int]) -> Iterator[Ranked]:
    """Documents, then messages from the newest back. `seen` holds the ids of passages to leave out."""
    for candidate in _candidates(text, shelves, documents, seen):
        yield Ranked(candidate, True, 1.0, {"verbatim": _SCORE}, _SCORE)
