"""Reads text and JSON Lines files the way people, editors and interrupted programs really leave them."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from magic_context.errors import UserError

JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_TRAILING_COMMA = re.compile(rf"{JSON_STRING}|[\[{{,]\s*+,|(,)(?=\s*+[\]}}])")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_LONE_SURROGATE = re.compile(r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F][0-9a-fA-F]{2}))")
_MAX_WARNINGS = 20


def _unreadable(path: Path, error: OSError) -> UserError:
    return UserError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.")


def read_text(path: Path, *, keep_newlines: bool = False) -> str:
    """A file's text with no byte-order mark, and with \\n for every line end unless it is to be edited and saved."""
    try:
        return decode(path.read_bytes(), path, keep_newlines=keep_newlines)
    except OSError as error:
        raise _unreadable(path, error) from error


def opening(path: Path, characters: int) -> str:
    """The start of a file, to tell what kind it is."""
    with _opened(path) as file:
        return file.read(characters)


def decode(data: bytes, where: object, *, keep_newlines: bool = False) -> str:
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
        raise UserError(f"{where}:{line}: this is not UTF-8 or UTF-16 text. Save the file as UTF-8.") from None
    return text if keep_newlines else text.replace("\r\n", "\n").replace("\r", "\n")


def write_text(path: Path, text: str, *, mode: int = 0o644) -> None:
    """Replace a file in one step, as UTF-8. A symlink stays a symlink, and `mode` is only for a new file."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(mode=0o600)
        draft.write_bytes(text.encode(errors="surrogateescape"))
        draft.chmod(target.stat().st_mode & 0o777 if target.exists() else mode)
        draft.replace(target)
    except OSError as error:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise UserError(f"Cannot write {path}: {error.strerror}. Check its permissions and the free space.") from error


def parse_json(text: str) -> Any:
    """`json.loads`, with lone surrogates replaced so that the value can be stored. Raises ValueError."""
    if _ESCAPED_SURROGATE.search(text):
        text = _LONE_SURROGATE.sub(lambda match: r"\ufffd" if match[1] else match[0], text)
    try:
        # With a hook written in Python, other threads get their turns while a long text is parsed.
        return json.loads(text, object_hook=lambda value: value)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def blank_trailing_commas(text: str) -> str:
    return _TRAILING_COMMA.sub(lambda match: " " if match[1] else match[0], text)


def _parse_line(text: str) -> Any:
    try:
        return parse_json(text)
    except json.JSONDecodeError:
        return parse_json(blank_trailing_commas(text.removesuffix(",")))


def json_lines(path: Path, warnings: list[str] | None = None) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object of a JSON Lines file with its line number, read lazily. Other lines are named in `warnings`."""
    warnings = [] if warnings is None else warnings
    skipped = 0
    for number, line in _lines(path):
        # A mark in mid-file comes from joining files, and NULs from a crash.
        if not (text := line.strip("\ufeff\0 \t\r\n")):
            continue
        try:
            value = _parse_line(text)
        except ValueError as error:
            reason = error.msg if isinstance(error, json.JSONDecodeError) else error
            cause = f"not JSON ({reason})" if line.endswith("\n") else "the last line is incomplete"
        else:
            if isinstance(value, dict):
                yield number, value
                continue
            cause = "not a JSON object"
        skipped += 1
        if skipped <= _MAX_WARNINGS:
            warnings.append(f"{path}:{number}: skipped, {cause}")
    if skipped > _MAX_WARNINGS:
        warnings.append(f"{path}: {skipped - _MAX_WARNINGS} more lines were skipped")


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    with _opened(path) as file:
        yield from enumerate(file, 1)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        with path.open("rb") as file:
            encoding = json.detect_encoding(file.read(4))
        with path.open(encoding=encoding, errors="replace") as text:
            yield text
    except OSError as error:
        raise _unreadable(path, error) from error
