"""Tags as versions: v0.10.0 comes after v0.9.0, and 1.0.0-rc1 before 1.0.0."""

import operator
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

# The number starts the name or follows a separator, so that neither "py3" nor a commit hash is a version.
_DOTTED = re.compile(r"(?:^|[-_/@ ])v?(\d{1,9}(?:\.\d{1,9})+)(.*)|^go(\d{1,9}(?:\.\d{1,9})+)(.*)", re.IGNORECASE)
_WHOLE = re.compile(r"(?:^v?(?=\d{1,4}\b)|[-_/@ ]v)(\d{1,4})((?:-[a-z].*)?)$", re.IGNORECASE)
_BOUND = re.compile(r"\s*(>=|<=|==|!=|>|<|=)?\s*(v?\d[\w.+-]*)\s*")
_COMPARE = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "!=": operator.ne}


class Version(NamedTuple):
    numbers: tuple[int, ...]
    final: bool
    stage: tuple[tuple[str, int], ...]


def version(name: str) -> Version | None:
    if not (found := _DOTTED.search(name[:200]) or _WHOLE.search(name[:200])):
        return None
    digits, rest = (group for group in found.groups() if group is not None)
    numbers = [int(number) for number in digits.split(".")]
    while numbers and not numbers[-1]:
        numbers.pop()
    words = re.findall(r"[a-z]+|\d+", rest.lower().partition("+")[0])
    stage = tuple(("", int(word)) if word.isdigit() else (word, 0) for word in words)
    return Version(tuple(numbers), not words or words[0] in ("post", "final", "release"), stage)


def bounds(constraint: str) -> list[tuple[Callable[[Any, Any], Any], Version]]:
    found = []
    for piece in constraint.split(","):
        bound = _BOUND.fullmatch(piece)
        if not bound or re.search(r"\.x\b", bound[2]) or not (limit := version(bound[2])):
            raise ValueError(f'version must be like ">=1.2.0" or ">=2,<3", not {constraint!r}')
        found.append((_COMPARE.get(bound[1], operator.eq), limit))
    return found


def matches(name: str, pattern: str, constraint: str, prerelease: bool) -> bool:
    """A prerelease counts only when it is asked for, or named."""
    if not fnmatchcase(name, pattern):
        return False
    number, limits = version(name), bounds(constraint) if constraint else []
    if number is None:
        return not limits
    named = name == pattern or any(not limit.final for _, limit in limits)
    return (number.final or prerelease or named) and all(compare(number, limit) for compare, limit in limits)


def newest(names: list[str]) -> str:
    return max(names, key=lambda name: version(name) or Version((), False, ()))
