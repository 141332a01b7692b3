"""What a tool call does, read from its arguments with the help of an adapter's data."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from magic_context.transcript.message import Json, Part


class InnerCall(NamedTuple):
    """A call that is made within another, such as a shell command in a script."""

    tool: str
    arguments: Json
    output: str | None = None  # None where it cannot be told from the rest of the result
    failed: bool = False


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
    first_line: tuple[str, ...] = ()  # the number of a read's first line, counted from 1
    header: str = ""  # a regular expression for what the host puts in front of the tool's own output
    # The calls within this one, from its arguments and its result's text, or None if they cannot be told.
    inner: Callable[[Json, str], Sequence[InnerCall] | None] | None = None
    folder: tuple[str, ...] = ()  # where a command runs, if not in the project's folder
    # A slow command goes on as a job. In these regular expressions, the last group that matches is the job's name.
    unfinished: str = ""  # searched in a result that says that the job is still running
    follows: str = ""  # searched in the JSON arguments of a call that fetches a job's later output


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


def job_named(pattern: str, text: str) -> str:
    found = re.search(pattern, text) if pattern else None
    return found[found.lastindex] if found and found.lastindex else ""


def first_string(given: Json, names: tuple[str, ...]) -> str:
    return next((text for name in names for text in strings(given.get(name))), "")


def file_text(result: str, use: ToolUse) -> str:
    """A read's result as the file has it."""
    if use.line_number:
        return "\n".join(re.findall(f"(?m)^(?:{use.line_number})(.*)$", result))
    return re.sub(f"(?:{use.footer})\\Z", "", result) if use.footer else result
