"""The values that the reading of a script can follow, beside plain strings, numbers, lists and objects."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

_MOST_PIECES, _LONGEST_TEXT = 2_000, 2_000_000
_ESCAPE = re.compile(r"\\(?:u\{(\w+)\}|u(\w{4})|x(\w\w)|(\r\n|.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": "", "\r\n": ""}
UNKNOWN = object()


class Field(NamedTuple):
    """A field of the result of the script's nth call."""

    call: int
    name: str


@dataclass(frozen=True)
class Text:
    """A string with fields of results in it."""

    pieces: tuple[str | Field, ...]


@dataclass(frozen=True)
class AsJson:
    value: Any


def fields_in(value: Any) -> Iterator[Field]:
    if isinstance(value, Field):
        yield value
    elif isinstance(value, Text | dict | list):
        inner = value.pieces if isinstance(value, Text) else value.values() if isinstance(value, dict) else value
        yield from (each for item in inner for each in fields_in(item))


def member(value: Any, key: Any) -> Any:
    if isinstance(value, list) and type(key) is int and key < len(value):
        return value[key]
    return value.get(key, UNKNOWN) if isinstance(value, dict) and isinstance(key, str) else UNKNOWN


def joined(values: list[Any]) -> Any:
    pieces: list[Any] = [piece for value in values for piece in (value.pieces if isinstance(value, Text) else [value])]
    pieces = [str(piece) if type(piece) is int else piece for piece in pieces]
    known = len(pieces) <= _MOST_PIECES and all(isinstance(piece, str | Field) for piece in pieces)
    if not known or sum(map(len, pieces)) > _LONGEST_TEXT:
        return UNKNOWN
    return Text(tuple(pieces)) if any(isinstance(piece, Field) for piece in pieces) else "".join(pieces)


def literal(source: bytes, raw: bool) -> str:
    def meant(found: re.Match[str]) -> str:
        code = found[1] or found[2] or found[3]
        return chr(int(code, 16)) if code else _ESCAPED.get(found[4], found[4])

    text = source.decode() if raw else _ESCAPE.sub(meant, source.decode())
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins the halves of an emoji
