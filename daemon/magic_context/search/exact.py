"""Names in a query, such as error_limit or getUser. The index finds their parts; this looks for them as written."""

import itertools
import re
from collections.abc import Iterable

from magic_context.search import excerpts, terms
from magic_context.search.hits import Hit
from magic_context.search.ranking import Ranked

_WORD = re.compile(r"\w+(?:(?:[./-]|::)\w+)*", re.ASCII)
_NAME = re.compile(r"[^\W_]_+[^\W_]|[a-z][A-Z]|\w\w(?:\.|::)[A-Za-z]\w|\w/\w+[./]")
_READ = 200  # passages, for one query
_BONUS = 1.0


def names(query: str) -> list[str]:
    return list(dict.fromkeys(word for word in _WORD.findall(query) if _NAME.search(word)))


def _holds(text: str, name: str) -> bool:
    return name.lower() in text.lower()


def first(query: str, best_first: list[Ranked]) -> list[Ranked]:
    """For a query of nothing but names, the passages that hold them all come before those that hold their parts."""
    wanted = names(query)
    if not wanted or set(wanted) != set(_WORD.findall(query)):
        return best_first
    phrases = list(map(terms.in_order, wanted))
    likely = (each for each in best_first if all(phrase[:-1] in each.candidate.profile.terms for phrase in phrases))
    for ranked in itertools.islice(likely, _READ):
        text = excerpts.passage_of(ranked.candidate).text
        if all(_holds(text, name) for name in wanted):
            ranked.add("exact", _BONUS)
    return sorted(best_first, key=lambda ranked: ("exact" not in ranked.why, -ranked.score))


def missing(query: str, hits: Iterable[Hit]) -> list[str]:
    """The query's names that none of the hits shows."""
    shown = "\n".join(hit.text for hit in hits)
    return [name for name in names(query) if shown and not _holds(shown, name)]
