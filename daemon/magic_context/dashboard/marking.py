"""Marks the words of a text that a search matched."""

from markupsafe import Markup, escape

from magic_context.base import words
from magic_context.search import terms
from magic_context.search.query import Query

_LONGEST = 200_000  # characters; a longer text is left unmarked


def _matches(word: str, query: Query) -> bool:
    found = terms.of(word)
    return any(found in term.exact if words.unspaced(word) else term.start in found for term in query.terms)


def marked(text: str, query: Query | None) -> Markup:
    """The escaped text, with <mark> around each word that the ranker counts as a match."""
    if query is None or len(text) > _LONGEST:
        return escape(text)
    matching = {word for word in set(words.WORD.findall(text)) if _matches(word, query)}
    edges = [edge for word in words.WORD.finditer(text) if word[0] in matching for edge in word.span()]
    pieces = (text[start:end] for start, end in zip([0, *edges], [*edges, len(text)], strict=True))
    return Markup().join(
        Markup("<mark>{}</mark>").format(piece) if at % 2 else piece for at, piece in enumerate(pieces)
    )
