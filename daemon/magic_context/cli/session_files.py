"""Tells which host wrote a session file."""

from collections.abc import Sequence
from pathlib import Path

from magic_context import textfile
from magic_context.adapter import Adapter
from magic_context.errors import UserError


def host_of(path: Path, hosts: Sequence[Adapter]) -> Adapter | None:
    return next((host for host in hosts if path.is_file() and host.reader.recognises(path)), None)


def unrecognised(path: Path, hosts: Sequence[Adapter]) -> str:
    """Why no host claims the file, and what to do."""
    if not path.is_file():
        return f"{path} is not a plain file. Save the session to one and name that."
    damage: list[str] = []
    try:
        empty = next(iter(textfile.json_lines(path, damage)), None) is None
    except UserError as error:
        return str(error)
    cause = f"{path}: {'it is empty' if empty and not damage else 'unknown format'}"
    if damage and path.suffix.lower() != ".json":  # the lines of one JSON document mean nothing by themselves
        cause = damage[0].replace("skipped, ", "")
    return f"{cause.rstrip('.')}. Name a session file of {', '.join(host.title for host in hosts)}."
