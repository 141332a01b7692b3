"""Reads a query. Nothing in it is syntax: it is words, and perhaps a date."""

import itertools
import re
from typing import NamedTuple

from magic_context.base import words
from magic_context.base.english import FRAMING_WORDS, STOP_WORDS
from magic_context.search import dates, terms
from magic_context.transcript.text import clean

_CHARACTERS = 4000
MAX_TERMS = 64
_FRAMING = 0.3
_PREFIX = 4  # shorter words begin too many others
# Only the past: "how do I…" and "can you…" say nothing of who spoke.
_SPEAKERS = (
    ("user", re.compile(r"\b(?:(?:did|have|was) I|I (?:said|told|asked|mentioned)|my|the user)\b", re.IGNORECASE)),
    ("assistant", re.compile(r"\b(?:(?:did|have) you|you (?:\w+ed|said|told|gave|wrote|found))\b", re.IGNORECASE)),
)


class Term(NamedTuple):
    exact: str  # as it stands in a passage's terms, with its spaces
    start: str  # the same, without the last space if it may also be the start of a longer word
    weight: float

    @property
    def fts(self) -> str:
        return f'"{self.exact}"' + ("*" if self.start != self.exact else "")


class Query(NamedTuple):
    text: str
    terms: list[Term]
    phrase: str  # all of its words in order, if it has several
    pairs: list[tuple[int, int, str, str]]  # consecutive terms: their indexes, them alone, them as the query has them
    period: dates.Period | None
    speaker: str  # user or assistant, if it asks what one of them said


def parse(text: str, now: float) -> Query:
    text = clean(text.strip()[:_CHARACTERS])
    period = dates.period(text, now)
    undated = text.replace(period.words, " ") if period else text
    units = list(words.units(undated))
    compounds = [whole for word in words.split(undated) for whole in terms.compounds(words.parts(word))[:1]]
    stems = list(map(words.stem, units))
    places = [at for at, unit in enumerate(units) if unit not in STOP_WORDS]
    if not places and not period:
        places = list(range(len(units)))
    weights = {stems[at]: _FRAMING if units[at] in FRAMING_WORDS else 1.0 for at in places} | dict.fromkeys(
        compounds, 1.0
    )
    if period:  # it may also be written in the text, as in a log
        weights[terms.in_order(period.words).strip()] = _FRAMING
    index = {stem: at for at, stem in enumerate(weights)}
    pairs = [
        (index[stems[a]], index[stems[b]], f" {stems[a]} {stems[b]} ", f" {' '.join(stems[a : b + 1])} ")
        for a, b in itertools.pairwise(places)
    ]
    speakers = [speaker for speaker, pattern in _SPEAKERS if pattern.search(text)]
    return Query(
        text,
        [_term(stem, weight) for stem, weight in weights.items()],
        terms.in_order(text) if 1 < len(units) <= MAX_TERMS else "",
        list(dict.fromkeys(pairs)),
        period,
        speakers[0] if len(speakers) == 1 else "",
    )


def _term(stem: str, weight: float) -> Term:
    opens = len(stem) >= (7 if stem.isdigit() else _PREFIX)  # a number is not the start of another, unless a hash
    return Term(f" {stem} ", f" {stem}" if opens else f" {stem} ", weight)
