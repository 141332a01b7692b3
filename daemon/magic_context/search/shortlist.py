"""Picks the memories, notes and primers that are worth scoring. They are in no index."""

import functools
import heapq
from collections import defaultdict
from typing import NamedTuple

from magic_context.search import passages
from magic_context.search.passages import Passage, Profile

_BUNDLE = 100  # passages whose terms are joined, so that one look rules them all out


class Saved(NamedTuple):
    places: list[tuple[int, int]]  # of each passage: its document, and its piece of that
    profiles: list[Profile]
    bundles: list[str]
    length: int

    def holders(self, term: str) -> list[int]:
        starts = (number * _BUNDLE for number, bundle in enumerate(self.bundles) if term in bundle)
        return [
            at
            for start in starts
            for at, profile in enumerate(self.profiles[start : start + _BUNDLE], start)
            if term in profile.terms
        ]

    def best_covered(self, holders: list[list[int]], weights: list[float], wanted: int) -> list[int]:
        """As with a shelf, only the best few are scored in full: those with the weightiest terms, then the shortest."""
        worth: defaultdict[int, float] = defaultdict(float)
        for passages_with_term, weight in zip(holders, weights, strict=True):
            for at in passages_with_term:
                worth[at] += weight
        return sorted(heapq.nlargest(wanted, worth, lambda at: (worth[at], -self.profiles[at].length, at)))


@functools.lru_cache(20_000)
def _profiles(text: str) -> list[Profile]:
    return [passages.profile(passage) for passage in passages.cut([Passage("record", text)])]


@functools.lru_cache(4)
def cut(texts: tuple[str, ...]) -> Saved:
    """Documents change far less often than they are searched."""
    found = [((number, piece), each) for number, text in enumerate(texts) for piece, each in enumerate(_profiles(text))]
    profiles = [profile for _, profile in found]
    bundles = ["".join(each.terms for each in profiles[at : at + _BUNDLE]) for at in range(0, len(profiles), _BUNDLE)]
    return Saved([place for place, _ in found], profiles, bundles, sum(each.length for each in profiles))
