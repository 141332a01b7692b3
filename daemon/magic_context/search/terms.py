"""Turns text into the terms that the index stores and a query asks for."""

import functools
import itertools

from magic_context.base import words


def compounds(pieces: list[str]) -> list[str]:
    """An identifier's parts run together, as people also type them: getusername, getuser, username."""
    joined = ["".join(pieces), *map("".join, itertools.pairwise(pieces[:8]))] if len(pieces) > 1 else []
    return [words.stem(compound) for compound in dict.fromkeys(joined)]


@functools.lru_cache(20_000)
def _analyse(word: str) -> tuple[str, str]:
    pieces = words.parts(word)
    return "".join(f"{words.stem(piece)} " for piece in pieces), "".join(f"{term} " for term in compounds(pieces))


def of(text: str) -> str:
    """The terms in order and then the compounds, with a space on both sides of each, so that a search is `in`."""
    found = list(map(_analyse, words.split(text)))
    return " " + "".join([plain for plain, _ in found]) + "".join({joined: None for _, joined in found})


def in_order(text: str) -> str:
    """The terms without the compounds: a phrase to look for in the result of `of`."""
    return " " + "".join(_analyse(word)[0] for word in words.split(text))
