"""Picks the few hundred passages that are worth scoring. Everything here runs on a reader thread."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from magic_context.search import ranking, shortlist
from magic_context.search.dates import DAY, Period
from magic_context.search.hits import Document, Sight
from magic_context.search.passages import Profile
from magic_context.search.query import MAX_TERMS, Query
from magic_context.search.ranking import Candidate
from magic_context.search.vectors import Meaning
from magic_context.store.database import db
from magic_context.store.tables.search import ShelfRow

_SEEDS = 150  # best keyword matches taken from each shelf
_WIDENED = 50  # how many of the best bring their neighbours
COPIES = 3  # texts with the same words may still differ, as `a < b` and `a > b` do
_SCANNED = 4000  # matches that FTS5 has to score; terms too common to fit only reorder what the rarer ones find
_MATCHING = "FROM passage_terms WHERE passage_terms MATCH ? AND rowid BETWEEN ? AND ?"
_LISTED = "(SELECT value FROM json_each(?))"
_NO_TRAFFIC = "voice NOT IN ('call', 'result', 'host')"


class Pool(NamedTuple):
    candidates: list[Candidate]
    weights: list[float]  # of the query's terms
    mean_length: float


def _column(sql: str, *values: Any) -> list[int]:
    return [row[0] for row in db.execute_sql(sql, values)]


def in_view(sight: Sight | None) -> set[int]:
    """The passages that the agent sees. By chain, as a fork's are filed under its parent."""
    if sight is None:
        return set()
    messages = f"""SELECT passage.id FROM message own JOIN message twin ON twin.chain = own.chain
        JOIN passage ON passage.message_id = twin.id WHERE own.session_id = ? AND own.ordinal IN {_LISTED}
        AND NOT (voice = 'reasoning' AND own.ordinal IN {_LISTED})"""
    summaries = """SELECT passage.id FROM compartment own
        JOIN message last ON last.session_id = own.session_id AND last.ordinal = own."end"
        JOIN message twin ON twin.chain = last.chain
        JOIN compartment ON compartment.session_id = twin.session_id AND compartment."end" = twin.ordinal
        JOIN passage ON compartment_id = compartment.id WHERE own.session_id = ?"""
    lists = json.dumps(list(sight.messages)), json.dumps(list(sight.without_reasoning))
    return {*_column(messages, sight.session, *lists), *_column(summaries, sight.session)}


def _expression(query: Query, counts: list[int]) -> str:
    present = sorted((count, term.fts) for term, count in zip(query.terms, counts, strict=True) if count)[:MAX_TERMS]
    rare: list[str] = []
    scanned = 0
    for count, term in present:
        if rare and scanned + count > _SCANNED:
            break
        rare.append(term)
        scanned += count
    common = [term for _, term in present[len(rare) :]]
    if rare and query.phrase and all(counts):
        rare.append(f'"{query.phrase}"')
    found = " OR ".join(rare)
    return f"({found}) AND ({found} OR {' OR '.join(common)})" if common else found


def _within(period: Period, after: float) -> str:
    return " OR ".join(f"time BETWEEN {start} AND {end + after}" for start, end in period.spans)


def _without_copies(ids: list[int]) -> list[int]:
    """A file that was read a hundred times is not scored as often."""
    sql = """SELECT passage.id, session, terms FROM json_each(?) CROSS JOIN passage ON passage.id = value
        CROSS JOIN passage_terms ON passage_terms.rowid = value"""
    copies, kept = Counter[tuple[int, str]](), []
    for id, session, terms in db.execute_sql(sql, (json.dumps(ids),)):
        copies[session, terms] += 1
        if copies[session, terms] <= COPIES or not session:
            kept.append(id)
    return kept


def _seeds(query: Query, shelf: ShelfRow, counts: list[int], skipped: str, wanted: int) -> list[list[int]]:
    """Lists of passage ids, each best first."""
    lists = []
    if expression := _expression(query, counts):
        best = f"SELECT rowid {_MATCHING} AND rowid NOT IN {_LISTED} {{}} ORDER BY bm25(passage_terms), -rowid LIMIT ?"
        lists.append(_column(best.format(""), expression, *shelf.span, skipped, wanted))
        said = f"SELECT id FROM passage WHERE id IN {_LISTED} AND {_NO_TRAFFIC}"
        if len(lists[0]) == wanted and len(_column(said, json.dumps(lists[0]))) < _WIDENED:
            # Tool output has left too little room for what was said.
            spoken = f"AND (SELECT {_NO_TRAFFIC} FROM passage WHERE id = passage_terms.rowid)"
            lists.append(_column(best.format(spoken), expression, *shelf.span, skipped, _WIDENED))
        if query.period and len(lists[0]) == wanted:
            dated = f"AND (SELECT {_within(query.period, 7 * DAY)} FROM passage WHERE id = passage_terms.rowid)"
            lists.append(_column(best.format(dated), expression, *shelf.span, skipped, _WIDENED))
    if query.period and all(term.weight < 1 for term in query.terms):
        sql = f"""SELECT id FROM passage WHERE id BETWEEN ? AND ? AND voice IN ('user', 'record')
            AND ({_within(query.period, 0)}) AND id NOT IN {_LISTED} ORDER BY length DESC LIMIT ?"""
        lists.append(_column(sql, *shelf.span, skipped, _WIDENED))
    return list(map(_without_copies, lists))


def _neighbours(seeds: Iterable[int]) -> list[int]:
    sql = f"""SELECT near.id FROM passage seed JOIN passage near ON near.session = seed.session
        AND near.ordinal BETWEEN seed.ordinal - ?2 AND seed.ordinal + ?2 AND near.piece = 0 AND near.ordinal
        WHERE seed.id IN {_LISTED.replace("?", "?1")} AND seed.ordinal"""
    return _column(sql, json.dumps(list(seeds)), max(ranking.LENDS))


def _load(ids: Iterable[int], seen: set[int]) -> dict[int, Candidate]:
    sql = f"""SELECT id, time, message_id, compartment_id, git_commit_id, piece, session, ordinal,
        voice, label, length, terms
        FROM passage CROSS JOIN passage_terms ON passage_terms.rowid = id WHERE id IN {_LISTED}"""
    found = {}
    for id, time, message, summary, commit, piece, session, ordinal, *rest in db.execute_sql(
        sql, (json.dumps(list(ids)),)
    ):
        if message:
            found[id] = Candidate(Profile(*rest), time, ("message", message), piece, session, ordinal, id in seen)
        else:
            origin = ("summary", summary) if summary else ("git_commit", commit)
            found[id] = Candidate(Profile(*rest), time, origin, piece)
    return found


def gather(
    query: Query,
    shelves: Sequence[ShelfRow],
    documents: Sequence[Document],
    seen: set[int],
    meaning: Meaning | None,
    limit: int,
) -> Pool:
    saved = shortlist.cut(tuple([document.text for document in documents]))
    holders = [saved.holders(term.start) for term in query.terms]
    frequencies = list(map(len, holders))
    lists = []
    for shelf in shelves:
        counts = [_column(f"SELECT count(*) {_MATCHING}", term.fts, *shelf.span)[0] for term in query.terms]
        frequencies = [sum(pair) for pair in zip(frequencies, counts, strict=True)]
        lists += _seeds(query, shelf, counts, json.dumps(list(seen)), max(_SEEDS, 3 * limit))
        if meaning:
            lists.append(meaning.nearest(shelf, seen, max(_WIDENED, limit)))
    widened = _neighbours(seed for seeds in lists for seed in seeds[:_WIDENED])
    stored = _load(set(widened).union(*lists), seen)
    total = len(saved.profiles) + sum(shelf.passages for shelf in shelves)
    length = saved.length + sum(shelf.length for shelf in shelves)
    weights = ranking.term_weights(query, frequencies, total)
    # Without a meaning or a period to go by, a document that holds none of the terms cannot rank.
    chosen: Sequence[int] = range(len(saved.profiles))
    if not (meaning or query.period):
        chosen = saved.best_covered(holders, weights, max(_SEEDS, 3 * limit))
    places = ((saved.profiles[at], *saved.places[at]) for at in chosen)
    own = [Candidate(profile, documents[number].time, documents[number], piece) for profile, number, piece in places]
    if meaning:
        meaning.measure(shelves, stored, own)
    return Pool([*stored.values(), *own], weights, max(length / max(total, 1), 1))
