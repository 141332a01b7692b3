"""Turns a ranked passage into a hit: fetches its text, masks it, and cuts it to size."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from magic_context.base import secrets
from magic_context.search import index, passages, terms
from magic_context.search.hits import Document, Hit, Sight
from magic_context.search.passages import Passage
from magic_context.search.query import Query
from magic_context.search.ranking import Ranked
from magic_context.store.database import db
from magic_context.store.tables.search import CommitRow

_LONGEST_SECRET = 4000  # a private key
_COPIES = 3  # after that many, the rest with the same words are taken for copies unread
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
    around = text[max(start - _LONGEST_SECRET, 0) : end + _LONGEST_SECRET]
    if masked and secrets.mask(around) != around:
        # Cutting first could leave half a secret that is no longer recognised.
        length, text = len(text), secrets.mask(text)
        slack = abs(length - len(text))
        start, end = _window(text, max(low - slack, 0), min(high + slack, len(text)), width, query, weights)
    return text[start:end], start > 0, end < len(text)


def _own_ordinal(chain: str, sight: Sight) -> int | None:
    sql = "SELECT ordinal FROM message WHERE chain = ? AND +session_id = ?"
    return next((ordinal for (ordinal,) in db.execute_sql(sql, (chain, sight.session))), None)


def _message(id: int, piece: int) -> tuple[str, list[Passage], Passage]:
    """A stored message's chain, its searchable parts, and one of the passages that they are cut into."""
    chain, body = db.execute_sql("SELECT chain, body FROM message WHERE id = ?", (id,)).fetchone()
    parts = passages.readable(body)
    return chain, parts, next(itertools.islice(passages.cut(parts), piece, None))


def distinct(best_first: Iterable[Ranked]) -> Iterator[Ranked]:
    """A session repeats a text when it branches, or reads a file again."""
    seen, copies = set[tuple[int, str]](), Counter[tuple[int, str]]()
    for ranked in best_first:
        candidate = ranked.candidate
        words = (candidate.session, candidate.profile.terms)
        if isinstance(candidate.origin, Document) or not candidate.session:
            yield ranked
        elif copies[words] < _COPIES:
            _, _, passage = _message(candidate.origin[1], candidate.piece)
            if (candidate.session, passage.text) in seen:
                copies[words] += 1
            else:
                seen.add((candidate.session, passage.text))
                yield ranked


def hit(ranked: Ranked, query: Query, weights: Sequence[float], sight: Sight | None, width: int) -> Hit:
    candidate, origin = ranked.candidate, ranked.candidate.origin
    id: int | str | None = None
    session = ordinal = None
    if isinstance(origin, Document):
        source, id, detail, masked = origin.source, origin.id, origin.detail, False
        parts, width = [Passage("record", origin.text)], max(width, _WHOLE_DOCUMENT)
    elif origin[0] == "git_commit":
        commit = CommitRow.get_by_id(origin[1])
        source, id, detail, masked = "git_commit", commit.hash, commit.author, True
        parts = [Passage("record", commit.text)]
    else:
        chain, parts, passage = _message(origin[1], candidate.piece)
        source, session, ordinal, masked = "message", candidate.session, candidate.ordinal, True
        if sight and (own := _own_ordinal(chain, sight)):
            session, ordinal, masked = sight.session, own, False
        detail = passage.voice
        if passage.voice in ("call", "result"):
            detail = f"tool {passage.tool or index.tools_asked(origin[1]).get(passage.call_id, '')}".strip()
    text, cut_start, cut_end = _text(parts, candidate.piece, masked, width, query, weights)
    return Hit(
        source=source,
        text=text,
        cut_start=cut_start,
        cut_end=cut_end,
        score=round(ranked.score, 4),
        why={signal: round(amount, 4) for signal, amount in ranked.why.items()},
        time=candidate.time,
        id=id,
        session=session,
        ordinal=ordinal,
        detail=detail,
        matched=ranked.matched,
        coverage=round(ranked.coverage, 3),
        similarity=None if candidate.similarity is None else round(candidate.similarity, 3),
    )
