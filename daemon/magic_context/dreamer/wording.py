"""How alike two short texts are, judged by their words."""

import re

from magic_context.memory import fields

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")
_FILLER = re.compile(
    "a|again|an|and|are|at|be|by|can|did|do|does|exactly|for|here|i|in|is|it|me|my|of|on|or|our|please|s|so|that|the"
    "|there|this|to|us|was|we|with|you"
)
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|(?<!s)s)$")


def words(text: str) -> frozenset[str]:
    """The words that carry meaning, roughly stemmed. Scripts without spaces give pairs of characters."""
    found: set[str] = set()
    for run, word in _WORD.findall(fields.fold(text)):
        if run:
            found.update(run[at : at + 2] for at in range(max(1, len(run) - 1)))
        elif not _FILLER.fullmatch(word):
            found.add(_ENDING.sub("", word))
    return frozenset(found)


def likeness(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / (len(one | other) or 1)
