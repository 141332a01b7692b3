"""Turns a ranked passage into a hit: fetches its text, masks it, and cuts it to size."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from magic_context.base import secrets
from magic_context.search import passages, terms, tool_calls
from magic_context.search.candidates import COPIES
from magic_context.search.hits import Document, Hit, Sight
from magic_context.search.passages import Passage
from magic_context.search.query import Query
from magic_context.search.ranking import Candidate, Ranked
from magic_context.store.database import db
from magic_context.store.tables.search import CommitRow
from magic_context.store.tables.sessions import CompartmentRow

_LONGEST_SECRET = 4000  # but for a private key, which is found by its first line
_LONGEST_KEY = 100_000
_WHOLE_DOCUMENT = 2000  # a rule that is cut short may say the opposite


def _window(text: str, low: int, high: int, width: int, query: Query, weights: Sequence[float]) -> tuple[int, int]:
    """The `width` characters that match best around text[low:high], without half words at either end."""

    def worth(start: int) -> float:
        stretch = text[start : start + width]
        found = terms.of(stretch)
        words = sum(weight for term, weight in zip(query.terms, weights, strict=True) if term.start in found)
        return words + bool(query.phrase and query.phrase in found) + (query.text.lower() in stretch.lower())

    last = max(len(text) - width, 0)
    if high - low <= width:
        start = min(max((low + high - width) // 2, 0), last)
    else:
        scores = {at: worth(at) for at in [*range(low, high - width, max(width // 4, 1)), high - width]}
        top = max(scores.values())
        start = next(at for at in scores if scores[at] == top)
        if start > low:  # the match has only just come in at the end, so move it toward the middle
            run = list(itertools.takewhile(lambda at: scores[at] == top, (at for at in scores if at >= start)))
            start = run[len(run) // 2]
    end = start + width
    if start and (space := text.find(" ", start - 1, start + 15)) >= 0:
        start = space + 1
    if end < len(text) and (space := text.rfind(" ", max(end - 15, start + 1), end + 1)) >= 0:
        end = space
    return start, end


def _text(
    parts: list[Passage], piece: int, masked: bool, width: int, query: Query, weights: Sequence[float]
) -> tuple[str, bool, bool]:
    """The text to show, and whether there is more before it and after it."""
    text, low, high = passages.locate(parts, piece)
    if len(text) <= width:
        text = secrets.mask(text) if masked else text
        return text[:width], False, len(text) > width
    start, end = _window(text, low, high, width, query, weights)
    reach = max(start - _LONGEST_SECRET, 0)
    key = text.rfind("-----BEGIN ", max(start - _LONGEST_KEY, 0), reach + len("-----BEGIN "))
    around = text[reach if key < 0 else key : end + _LONGEST_SECRET]
    if masked and secrets.mask(around) != around:
        # Cutting first could leave half a secret that is no longer recognised.
        length, text = len(text), secrets.mask(text)
        slack = abs(length - len(text))
        start, end = _window(text, max(low - slack, 0), min(high + slack, len(text)), width, query, weights)
    return text[start:end], start > 0, end < len(text)


def parts_of(origin: Document | tuple[str, int]) -> list[Passage]:
    match origin:
        case ("message", id):
            return passages.readable(db.execute_sql("SELECT body FROM message WHERE id = ?", (id,)).fetchone()[0])
        case ("summary", id):
            summary = CompartmentRow.get_by_id(id)
            return [passages.summary(summary.title, summary.summary)]
        case (_, id):
            return [Passage("record", CommitRow.get_by_id(id).text)]
    return [Passage("record", origin.text)]


def _piece(parts: list[Passage], piece: int) -> Passage:
    return next(itertools.islice(passages.cut(parts), piece, None))


def passage_of(candidate: Candidate) -> Passage:
    return _piece(parts_of(candidate.origin), candidate.piece)


def _distinct(best_first: Iterable[Ranked]) -> Iterator[tuple[Ranked, list[Passage]]]:
    """A session repeats a text when it branches or reads a file again, and a fork repeats its parent's summaries."""
    seen, copies = set[tuple[int, str]](), Counter[tuple[int, str]]()
    for ranked in best_first:
        candidate = ranked.candidate
        if copies[words := (candidate.session, candidate.profile.terms)] < COPIES:
            parts = parts_of(candidate.origin)
            text = (candidate.session, _piece(parts, candidate.piece).text)
            if text in seen and candidate.profile.voice != "record":
                copies[words] += 1
            else:
                seen.add(text)
                yield ranked, parts


def _of_message(id: int, candidate: Candidate, passage: Passage, sight: Sight | None) -> dict[str, Any]:
    session, ordinal = candidate.session, candidate.ordinal
    sql = "SELECT ordinal FROM message WHERE chain = (SELECT chain FROM message WHERE id = ?) AND +session_id = ?"
    if sight and (own := db.execute_sql(sql, (id, sight.session)).fetchone()):
        session, ordinal = sight.session, own[0]
    found = {"source": "message", "session": session, "ordinal": ordinal, "detail": passage.voice}
    if passage.voice == "call":
        found |= {"detail": f"tool {passage.tool}", "output": tool_calls.result_of(session, ordinal, passage.call_id)}
    elif passage.voice == "result":
        tool = passage.tool or tool_calls.answered(id)[passage.call_id].call.tool
        found |= {"detail": f"tool {tool}".strip(), "mended": tool_calls.mended(id, passage.call_id)}
    return found


def _identity(candidate: Candidate, parts: list[Passage], sight: Sight | None) -> dict[str, Any]:
    """The fields of a hit that say what it is and where it is."""
    match origin := candidate.origin:
        case ("message", id):
            return _of_message(id, candidate, _piece(parts, candidate.piece), sight)
        case ("summary", id):
            row = CompartmentRow.get_by_id(id)
            place = {"session": row.session.id, "ordinal": row.start, "end": row.end}
            return {"source": "message", "detail": "summary"} | place
        case (_, id):
            commit = CommitRow.get_by_id(id)
            return {"source": "git_commit", "id": commit.hash, "detail": commit.author}
    return {"source": origin.source, "id": origin.id, "detail": origin.detail}


def _hit(
    ranked: Ranked, parts: list[Passage], query: Query, weights: Sequence[float], sight: Sight | None, width: int
) -> Hit:
    candidate = ranked.candidate
    identity = _identity(candidate, parts, sight)
    masked = not (sight and identity.get("session") == sight.session)
    if isinstance(candidate.origin, Document):
        masked, width = False, max(width, _WHOLE_DOCUMENT)
    text, cut_start, cut_end = _text(parts, candidate.piece, masked, width, query, weights)
    return Hit(
        **identity,
        text=text,
        cut_start=cut_start,
        cut_end=cut_end,
        score=round(ranked.score, 4),
        why={signal: round(amount, 4) for signal, amount in ranked.why.items()},
        time=candidate.time,
        matched=ranked.matched,
        coverage=round(ranked.coverage, 3),
        similarity=None if candidate.similarity is None else round(candidate.similarity, 3),
    )


def hits(
    best_first: Iterable[Ranked], query: Query, weights: Sequence[float], sight: Sight | None, width: int
) -> Iterator[Hit]:
    return (_hit(ranked, parts, query, weights, sight, width) for ranked, parts in _distinct(best_first))
