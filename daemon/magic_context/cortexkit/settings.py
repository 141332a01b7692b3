"""Its config files, key by key into ours."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from magic_context import textfile
from magic_context.config import jsonc, keys, layer

_PER_HOST = ("pi", "omp", "opencode")  # it sets models for each host, and we set them once


@dataclass
class Merged:
    text: str
    copied: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # already set differently in our file
    unmatched: list[str] = field(default_factory=list)


def _either_spelling(folder: Path) -> Path | None:
    return next((path for end in ("jsonc", "json") if (path := folder / f"magic-context.{end}").is_file()), None)


def user_file() -> Path | None:
    if named := os.environ.get("MAGIC_CONTEXT_CONFIG_PATH"):
        return Path(named) if Path(named).is_file() else None
    return _either_spelling(Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "cortexkit")


def project_file(root: Path) -> Path | None:
    return _either_spelling(root / ".cortexkit")


def _leaves(value: Any, name: keys.Name = ()) -> Iterator[tuple[keys.Name, Any]]:
    if isinstance(value, dict):
        for word, each in value.items():
            yield from _leaves(each, (*name, word))
    elif value is not None:  # it sets nothing there, and here it would wipe a section
        yield name, value


def _ours(name: keys.Name) -> keys.Name:
    if name[0] in ("historian", "dreamer") and len(name) > 2 and name[1] in _PER_HOST:
        name = (name[0], *name[2:])
    if name[1:] == ("model", "model"):  # a model may be an object, with its reasoning level
        return name[:-1]
    return name[:-1] if name[-1] == "default" and len(name) > 1 else name  # the catch-all of a per-model map


def _profiled(document: dict[str, Any]) -> Iterator[tuple[keys.Name, keys.Name, Any]]:
    """Each value with its name there and here. The chosen profile's come first, and hide those that they override."""
    chosen = ("profiles", document.get("profile"))
    leaves = dict(_leaves({word: each for word, each in document.items() if word != "$schema"}))
    active = {name[2:]: name for name in leaves if name[:2] == chosen and name[2:]}
    yield from ((name, _ours(short), leaves[name]) for short, name in active.items())
    hidden = {*active, *active.values(), *[("profile",)] * bool(active)}
    yield from ((name, _ours(name), value) for name, value in leaves.items() if name not in hidden)


def merge(source: Path, text: str, target: Path, *, user: bool) -> Merged:
    """Add to `text`, the contents of our file `target`, each key that has a counterpart and is not set yet."""
    document, merged = jsonc.parse_object(textfile.read_text(source), source), Merged(text)
    for theirs, name, value in _profiled(document):
        dotted = ".".join(theirs)
        if name[-1] == "fallback_models" and isinstance(value, list):
            value = [each.get("model") if isinstance(each, dict) else each for each in value]
        if isinstance(value, str):  # a relative path started at its file
            value = re.sub(r"\{file:(?![/~])", lambda _: f"{{file:{source.parent}/", value)
        alone = layer.parse(jsonc.put("", name, value), target, user=user, last_good={})
        present = {found: each for found, _, each in keys.flatten(jsonc.parse_object(merged.text, target))}
        if alone.problems:
            cause = alone.problems[0].text.partition(f"{'.'.join(name)} ")[2].rstrip(".")
            key = keys.find(name)
            merged.unmatched.append(f"{dotted} (here it {cause})" if key and not key.section and cause else dotted)
        elif name not in present:
            merged.text = jsonc.put(merged.text, name, value)
            merged.copied.append(".".join(name))
        elif present[name] != value:
            merged.kept.append(dotted)
    return merged
