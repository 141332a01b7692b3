"""Names in a query, such as error_limit, and quotations. The index finds their parts; this looks for them whole."""

import itertools
import re
from collections.abc import Iterable, Iterator

from magic_context.search import excerpts, terms
from magic_context.search.hits import Hit
from magic_context.search.query import Query
from magic_context.search.ranking import Ranked

_WORD = re.compile(r"\w+(?:(?:[./-]|::)\w+)*", re.ASCII)
_NAME = re.compile(r"[^\W_]_+[^\W_]|[a-z][A-Z]|\w\w(?:\.|::)[A-Za-z]\w|\w/\w+[./]")
_READ = 200  # passages, for one query
_BONUS = 1.0
_QUOTATION = 5  # words; that many in the same order are no accident
_AMONG = 3  # the first hits, one of which should hold each name


def names(query: str) -> list[str]:
    return list(dict.fromkeys(word for word in _WORD.findall(query) if _NAME.search(word)))


def _holds(text: str, name: str) -> bool:
    return name.lower() in text.lower()


def _holders(name: str, best_first: list[Ranked]) -> Iterator[Ranked]:
    phrase = terms.in_order(name)[:-1]
    likely = itertools.islice((each for each in best_first if phrase in each.candidate.profile.terms), _READ)
    return (each for each in likely if _holds(excerpts.passage_of(each.candidate).text, name))


def first(query: Query, best_first: list[Ranked], limit: int) -> list[Ranked]:
    """Puts first what holds a query that is a name or a quotation. Other queries get one holder of each name."""
    wanted = names(query.text)
    if len(wanted) == 1 and _WORD.findall(query.text) == wanted:
        exact = list(_holders(wanted[0], best_first))
    elif len(query.phrase.split()) >= _QUOTATION:
        exact = [each for each in best_first if query.phrase in each.candidate.profile.terms]
    else:
        exact = []
    for ranked in exact:
        ranked.add("exact", _BONUS)
    for name in [] if exact else wanted[:limit]:
        bar = best_first[: min(limit, _AMONG)][-1:]
        if (holder := next(_holders(name, best_first), None)) and holder.score < bar[0].score:
            holder.add("name", bar[0].score - holder.score + 0.001)
    return sorted(best_first, key=lambda ranked: ("exact" not in ranked.why, -ranked.score))


def missing(query: str, hits: Iterable[Hit]) -> list[str]:
    """The query's names that none of the hits shows."""
    shown = "\n".join(hit.text for hit in hits)
    return [name for name in names(query) if shown and not _holds(shown, name)]
