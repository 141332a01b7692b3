"""Shows the settings with their sources, and changes the user's file."""

from typing import Any

import msgspec

from magic_context import paths, textfile
from magic_context.config import jsonc, keys, layer, places, reference
from magic_context.config.live import Resolved
from magic_context.errors import UserError

MASK = "********"


class Setting(msgspec.Struct):
    key: str
    value: Any
    source: str  # default, user or project
    default: Any
    description: str
    expects: str
    restart: bool
    project: bool
    secret: bool


def describe(resolved: Resolved) -> dict[keys.Name, Setting]:
    """Every key with the value in force. Secrets are masked."""
    sources = {
        name: who for who, each in zip(("user", "project"), resolved.layers, strict=False) for name in each.values
    }
    found = {}
    for name, _, value in keys.flatten(keys.plain(resolved.settings)):
        if key := keys.find(name):
            found[name] = Setting(
                ".".join(name),
                MASK if value and key.has("secret") else value,
                sources.get(name, "default"),
                key.default,
                key.description,
                key.expects(),
                *(key.has(flag) for flag in ("restart", "project", "secret")),
            )
    return found


def edited(text: str, changes: dict[str, Any]) -> str:
    """The user's file with these dotted keys set, or removed where the value is None. Refuses what would not load."""
    path = paths.config_file()
    known = {p.text.split(": ", 1)[-1] for p in layer.parse(text, path, user=True, last_good={}).problems}
    for dotted, value in changes.items():
        name, document = keys.split(dotted), jsonc.parse_object(text, path)
        places = [place for found, place, _ in keys.flatten(document) if found == name]
        if key := keys.find(name):
            value = layer.proper(key, value)
        elif value is not None or not places:
            raise UserError(layer.unknown(name))
        if value == MASK:
            continue
        place = places[-1] if places else name
        text = jsonc.remove(text, place) if value is None else jsonc.put(text, place, value)
    for problem in layer.parse(text, path, user=True, last_good={}).problems:
        if (cause := problem.text.split(": ", 1)[-1]) not in known:
            raise UserError(f"{cause} Nothing was changed.")
    return text


def current_text() -> str:
    """The user's file, or the commented example when there is none yet."""
    path = paths.config_file()
    return textfile.read_text(path, keep_newlines=True) if path.exists() else reference.example()


def change(changes: dict[str, Any]) -> None:
    places.note()
    textfile.write_text(paths.config_file(), edited(current_text(), changes), mode=0o600)
