"""What a tool call does, read from its arguments with the help of an adapter's data."""

import json
import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from magic_context.transcript.message import Json, Part


class ToolUse(Struct, frozen=True):
    """What one of a host's tools does. The other fields name its arguments; the first one present counts."""

    kind: Literal["read", "write", "edit", "command", "search", "fetch", "todo"]
    path: tuple[str, ...] = ()  # the file
    span: tuple[str, ...] = ()  # arguments that limit a read to part of the file
    old: tuple[str, ...] = ()  # the text that an edit replaces, at any depth
    new: tuple[str, ...] = ()  # what it puts in its place, or the content of a write
    subject: tuple[str, ...] = ()  # the command line, pattern or address
    line_number: str = ""  # a regular expression for what a read puts in front of each line of the file
    footer: str = ""  # or, where lines are not numbered, for the note that it may add at the end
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


def file_text(result: str, use: ToolUse) -> str:
    """A read's result as the file has it."""
    if use.line_number:
        return "\n".join(re.findall(f"(?m)^(?:{use.line_number})(.*)$", result))
    return re.sub(f"(?:{use.footer})\\Z", "", result) if use.footer else result
