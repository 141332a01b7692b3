"""Reads one config file. A mistake costs only the key that it is in, and is reported with its line."""

import contextlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import msgspec

from magic_context import textfile
from magic_context.config import jsonc, keys
from magic_context.config.keys import Name
from magic_context.config.settings import Settings
from magic_context.errors import UserError

_REFERENCE = re.compile(r"\{(env|file):([^{}]+)\}")
_MAX_PROBLEMS = 20


class Problem(msgspec.Struct, frozen=True):
    level: Literal["warning", "error"]
    text: str


@dataclass
class Layer:
    path: Path
    values: dict[Name, Any] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    written: dict[Name, Any] = field(default_factory=dict)  # the values before their references were expanded

    @property
    def failed(self) -> bool:
        return any(problem.level == "error" for problem in self.problems)


def build(values: Mapping[Name, Any]) -> Settings:
    return msgspec.convert(keys.nest(values), Settings)


def broken(path: Path, error: UserError, last_good: Mapping[Name, Any]) -> Layer:
    return Layer(path, dict(last_good), [Problem("error", f"{error} The last good settings stay in force.")])


def parse(text: str, path: Path, *, user: bool, last_good: Mapping[Name, Any]) -> Layer:
    try:
        document = jsonc.parse_object(text, path)
    except UserError as error:
        return broken(path, error, last_good)
    layer = Layer(path)

    def report(level: Literal["warning", "error"], place: jsonc.Keys, what: str) -> None:
        if len(layer.problems) < _MAX_PROBLEMS or (level == "error" and not layer.failed):
            shown = "".join(each if each.isprintable() else "?" for each in what[:400])
            layer.problems.append(Problem(level, f"{path}:{jsonc.line_of(text, place)}: {shown}"))

    for twice in jsonc.repeated(text):
        report("warning", twice, f"{'.'.join(map(str, twice))} is set twice; only this one counts. Merge the two.")
    for name, place, value in keys.flatten({word: each for word, each in document.items() if word != "$schema"}):
        key, dotted = keys.find(name), ".".join(name)
        if not key:
            report("warning", place, unknown(name) if len(layer.problems) < _MAX_PROBLEMS else "")
        elif not user and not key.has("project"):
            report("warning", place, f"{dotted} is ignored: only your own config file may set it.")
        elif value is not None:  # null stands for the default
            try:
                layer.values[name] = _checked(key, _expand(value, path.parent) if user else value)
                layer.written[name] = value
            except UserError as error:
                report("error", place, f"{dotted} {error}")
                layer.values |= _under(last_good, name)
    # Rules that span keys. The smallest section that breaks one falls back as a whole.
    for section in sorted({name[:end] for name in layer.values for end in range(1, len(name))}, key=len, reverse=True):
        try:
            build(_under(layer.values, section))
        except msgspec.ValidationError as error:
            report("error", section, f"{'.'.join(section)}: {str(error).partition(' - at `$')[0]}.")
            others = {name: value for name, value in layer.values.items() if name[: len(section)] != section}
            layer.values = others | _under(last_good, section)
    return layer


def unknown(name: Name) -> str:
    guess = keys.suggest(name)
    advice = f"Did you mean {guess}?" if guess else "`magic-context config show` lists the keys."
    return f"{'.'.join(name)} is not a setting. {advice}"


def has_reference(value: Any) -> bool:
    """Whether a value, or an item of a list, holds {env:…} or {file:…}."""
    items = value if isinstance(value, list) else [value]
    return any(isinstance(each, str) and _REFERENCE.search(each) for each in items)


def is_reference(value: Any) -> bool:
    return isinstance(value, str) and bool(_REFERENCE.fullmatch(value))


def proper(key: keys.Key, value: Any) -> Any:
    """A typed text as the schema wants it written: "True" as true, one folder as a list of one."""
    with contextlib.suppress(UserError):
        if isinstance(value, str) and not _REFERENCE.search(value):
            return _checked(key, value)
    return value


def _under(values: Mapping[Name, Any], section: Name) -> dict[Name, Any]:
    return {name: value for name, value in values.items() if name[: len(section)] == section}


def _checked(key: keys.Key, value: Any) -> Any:
    try:
        typed = msgspec.convert(value, key.type)
    except msgspec.ValidationError:
        typed = _lenient(key, value)
    if not key.in_bounds(typed):
        raise UserError(f"must be {key.expects()}.")
    return keys.plain(typed)


def _lenient(key: keys.Key, value: Any) -> Any:
    """Accept what is plain: "70" or "false" in quotes, as {env:…} gives them, or one text for a list."""
    for candidate in (value, [value]) if isinstance(value, str | float) else ():
        try:
            return msgspec.convert(candidate, key.type, strict=False)
        except msgspec.ValidationError:
            continue
    raise UserError(f"must be {key.expects()}.")


def _expand(value: Any, folder: Path) -> Any:
    def contents(match: re.Match[str]) -> str:
        source = match[2].strip()
        if match[1] == "file":
            try:
                return textfile.read_text(folder / os.path.expanduser(source)).strip()  # noqa: PTH111 (never raises)
            except (UserError, ValueError) as error:
                raise UserError(f"refers to a file that cannot be used. {error}") from None
        if source not in os.environ:
            raise UserError(f"refers to ${source}, which is not set. Export it, then run `magic-context stop`.")
        return os.environ[source]

    if isinstance(value, list):
        return [_REFERENCE.sub(contents, each) if isinstance(each, str) else each for each in value]
    return _REFERENCE.sub(contents, value) if isinstance(value, str) else value
