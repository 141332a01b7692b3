"""How alike two short texts are, judged by their words."""

from magic_context.base.words import stems

# Fewer than search leaves out: "not", "before" and "why" tell one memory or question from another.
_FILLER = frozenset(
    """a again an and are at be by can did do does exactly for here i in is it me my of on or our please s so that the
    there this to us was we with you""".split()  # noqa: SIM905
)


def words(text: str) -> frozenset[str]:
    return frozenset(stems(text, without=_FILLER))


def likeness(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / (len(one | other) or 1)
