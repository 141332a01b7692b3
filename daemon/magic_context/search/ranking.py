"""Scores passages for a query. It takes values and returns values; docs/search.md gives the reason for each signal."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from magic_context.search.hits import Document
from magic_context.search.passages import ASKED, Profile
from magic_context.search.query import Query

_K1, _B = 1.2, 0.5  # BM25; passages are of bounded length, so length counts for less than is usual
_PARTIAL = 0.5  # a word that only begins with the term, or that stands in a question
LENDS = {-2: 0.5, -1: 0.5, 0: 0.5, 1: 0.4, 2: 0.25}  # what a neighbour's match is worth, by its distance in messages
_LENDER = 50  # terms; a longer neighbour holds many words by chance, and lends less in proportion
_ANSWER = 0.25  # more, if the neighbour just before asked something
_TOPIC, _STRETCH = 0.3, 16  # what the session holds within one or two stretches of that many messages
_PHRASE = 0.3
_MEANING, _CLOSE = 0.18, 2.0  # for each standard deviation of similarity; and how many of them make a match
_IN_PERIOD = 0.15
_BOOSTS = {"date": 1.5, "label": 0.5, "speaker": 0.25, "substance": 0.25}
_SUBSTANTIAL = 30  # terms; a shorter remark seldom holds an answer
_VOICES = {"call": -0.5, "result": -0.5, "host": -0.6, "reasoning": -0.3, "summary": 0.25, "record": 0.15}
_ONLY_OUTPUT = -0.2  # in their place, for tool traffic that holds every word when nothing else does
_TRAFFIC = ("call", "result")
_SPOKEN = ("user", "assistant")
_SAVED = 0.4  # someone thought it worth keeping
_REPEAT = 0.5

Matches = dict[int, float]  # by the index of a term


@dataclass(slots=True)
class Candidate:
    profile: Profile
    time: float
    origin: Document | tuple[str, int]  # or a row id, after "message", "summary" or "git_commit"
    piece: int = 0
    session: int = 0
    ordinal: int = 0
    in_view: bool = False  # it lends to its neighbours, but is no hit
    similarity: float | None = None
    closeness: float = 0.0  # standard deviations above the similarity of an unrelated text


@dataclass(slots=True)
class Ranked:
    candidate: Candidate
    matched: bool
    coverage: float
    why: dict[str, float] = field(default_factory=dict)
    score: float = 0.0

    def add(self, signal: str, amount: float) -> None:
        if amount:
            self.why[signal] = amount
            self.score += amount


def term_weights(query: Query, frequencies: Sequence[int], total: int) -> list[float]:
    """Rarer terms weigh more, and all sum to 1."""
    weights = [
        term.weight * math.log(1 + (max(total - count, 0) + 0.5) / (max(count, 1) + 0.5))
        for term, count in zip(query.terms, frequencies, strict=True)
    ]
    whole = sum(weights)
    return [weight / whole for weight in weights]


def _matches(query: Query, profile: Profile, mean_length: float) -> tuple[Matches, Matches]:
    """How strongly each term stands in the passage: all told, and with its questions discounted."""
    text, told, stated = profile.terms, {}, {}
    norm = _K1 * (1 - _B + _B * profile.length / mean_length)
    questions = text.find(ASKED)
    for at, (exact, start, _) in enumerate(query.terms):
        if begun := text.count(start):
            whole = text.count(exact)
            count = whole + _PARTIAL * (begun - whole) / (1 if whole else begun)
            if profile.voice == "result":  # a log that repeats a word is no more about it
                count = min(count, 1)
            told[at] = stated[at] = count * (_K1 + 1) / (count + norm)
            if questions >= 0 and (asked := text.count(exact, questions)):
                count -= _PARTIAL * asked
                stated[at] = count * (_K1 + 1) / (count + norm)
    return told, stated


def _merge(into: Matches, other: Matches, share: float = 1.0) -> None:
    for at, strength in other.items():
        if strength * share > into.get(at, 0):
            into[at] = strength * share


class _Surroundings:
    """What the messages around each candidate match."""

    def __init__(self, matched: Iterable[tuple[Candidate, Matches]]) -> None:
        self._messages: defaultdict[tuple[int, int], list[tuple[Candidate, Matches]]] = defaultdict(list)
        self._stretches: defaultdict[tuple[int, int], Matches] = defaultdict(dict)
        for candidate, matches in matched:
            if candidate.session and candidate.profile.voice != "host" and (matches or candidate.closeness):
                self._messages[candidate.session, candidate.ordinal].append((candidate, matches))
                for step in (-1, 0, 1):
                    _merge(self._stretches[candidate.session, candidate.ordinal // _STRETCH + step], matches)

    def lent(self, candidate: Candidate) -> tuple[Matches, float]:
        """The best match for each term, and the best closeness, among its neighbours."""
        lent: Matches = {}
        closeness = 0.0
        for distance, base in LENDS.items():
            for other, matches in self._messages.get((candidate.session, candidate.ordinal + distance), ()):
                if other is not candidate:
                    share = base + _ANSWER if distance == -1 and ASKED in other.profile.terms else base
                    if distance and other.profile.length > _LENDER:
                        share *= _LENDER / other.profile.length
                    _merge(lent, matches, share)
                    closeness = max(closeness, share * other.closeness)
        return lent, closeness

    def topic(self, candidate: Candidate) -> Matches:
        return self._stretches.get((candidate.session, candidate.ordinal // _STRETCH), {})


def _phrases(query: Query, weights: Sequence[float], text: str, own: Matches) -> float:
    pairs = sum(
        min(weights[a], weights[b])
        for a, b, alone, as_asked in query.pairs
        if a in own and b in own and (alone in text or as_asked in text)
    )
    return pairs + bool(query.phrase and query.phrase in text)


def _boost(ranked: Ranked, query: Query, own: Matches, nearness: float, only_output: bool) -> None:
    """These say nothing by themselves, so they scale what the match is worth."""
    candidate, profile = ranked.candidate, ranked.candidate.profile
    if nearness > 0.05:
        ranked.add("date", _IN_PERIOD * nearness + (ranked.score + _IN_PERIOD * nearness) * _BOOSTS["date"] * nearness)
    if profile.voice != "result" and any(query.terms[at].exact in profile.label for at in own):
        ranked.add("label", ranked.score * _BOOSTS["label"])
    if profile.voice == query.speaker:
        ranked.add("speaker", ranked.score * _BOOSTS["speaker"])
    if profile.voice in _SPOKEN:
        ranked.add("substance", ranked.score * _BOOSTS["substance"] * min(profile.length / _SUBSTANTIAL, 1))
    worth = _SAVED if isinstance(candidate.origin, Document) else _VOICES.get(profile.voice, 0)
    ranked.add("source", ranked.score * (_ONLY_OUTPUT if only_output else worth))


def rank(query: Query, pool: Sequence[Candidate], weights: Sequence[float], mean_length: float) -> list[Ranked]:
    """Best first, with one entry for each message, commit or document."""

    def worth(matches: Matches) -> float:
        return sum([weights[at] * strength for at, strength in matches.items()])

    found = [(candidate, *_matches(query, candidate.profile, mean_length)) for candidate in pool]
    around = _Surroundings((candidate, told) for candidate, told, _ in found)
    # Someone who looks up a name or an error, and finds it, has no use for the messages beside it.
    literal = {each.profile.voice for each, told, _ in found if len(told) == len(weights) > 0 and not each.in_view}
    only_output = literal.issubset(_TRAFFIC)
    undirected = all(term.weight < 1 for term in query.terms)  # as in "what did we do yesterday?"
    scored = []
    for candidate, _, own in found:
        nearness = query.period.nearness(candidate.time) if query.period else 0.0
        matched = bool(own) or candidate.closeness >= _CLOSE or (undirected and nearness == 1)
        if candidate.in_view or (
            not matched and (literal or not candidate.session or candidate.profile.voice == "host")
        ):
            continue
        lent, near_meaning = around.lent(candidate)
        if not (matched or lent or near_meaning >= _CLOSE / 2):
            continue
        _merge(lent, own)
        words = worth(own)
        ranked = Ranked(candidate, matched, sum([weights[at] for at in lent]))
        ranked.add("words", words)
        ranked.add("phrase", _PHRASE * _phrases(query, weights, candidate.profile.terms, own))
        ranked.add("neighbours", sum([weights[at] * (strength - own.get(at, 0)) for at, strength in lent.items()]))
        ranked.add("topic", _TOPIC * (worth(around.topic(candidate)) if candidate.session else words))
        ranked.add("meaning", _MEANING * (candidate.closeness + near_meaning / 2))
        _boost(ranked, query, own, nearness, only_output and len(own) == len(weights) > 0)
        scored.append(ranked)
    return _distinct(scored)


def _distinct(scored: list[Ranked]) -> list[Ranked]:
    def order(ranked: Ranked) -> tuple[float, float]:
        return -ranked.score, -ranked.candidate.time

    best: dict[object, Ranked] = {}
    texts = set()
    for ranked in sorted(scored, key=order):
        candidate = ranked.candidate
        if best.setdefault(candidate.origin, ranked) is ranked:
            if candidate.profile.terms in texts and candidate.session:
                ranked.add("repeat", -ranked.score * _REPEAT)
            texts.add(candidate.profile.terms)
    return sorted(best.values(), key=order)
