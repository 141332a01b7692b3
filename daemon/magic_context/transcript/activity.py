"""What a tool call does, read from its arguments with the help of an adapter's data."""

import json
import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from magic_context.transcript.message import Json, Part

_LINE_NUMBER = re.compile(r"^ *\d+(?:#\w+)?(?:[\t→]|[:|] ?)", re.MULTILINE)


class ToolUse(Struct, frozen=True):
    """What one of a host's tools does. The other fields name its arguments; the first one present counts."""

    kind: Literal["read", "write", "edit", "command", "search", "fetch", "todo"]
    path: tuple[str, ...] = ()  # the file
    span: tuple[str, ...] = ()  # arguments that limit a read to part of the file
    old: tuple[str, ...] = ()  # the text that an edit replaces, at any depth
    new: tuple[str, ...] = ()  # what it puts in its place, or the content of a write
    subject: tuple[str, ...] = ()  # the command line, pattern or address
    path_pattern: str = ""  # for patch tools: a regular expression whose group finds the file in the arguments


def arguments(call: Part) -> Json:
    try:
        value = json.loads(call.text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def strings(value: object, under: tuple[str, ...] | None = None) -> Iterator[str]:
    """The strings within a JSON value, or only those under the given keys."""
    if isinstance(value, str):
        if under is None:
            yield value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from strings(item, None if under is None or key in under else under)
    elif isinstance(value, list):
        for item in value:
            yield from strings(item, under)


def without_line_numbers(text: str) -> str:
    """A read's result as the file has it, on hosts that number the lines."""
    return _LINE_NUMBER.sub("", text) if _LINE_NUMBER.search(text[:500]) else text
