"""Shows the settings with their sources, and changes the user's file."""

import re
from typing import Any

import msgspec

from magic_context import paths, textfile
from magic_context.config import jsonc, keys, layer, places, reference
from magic_context.config.live import Resolved
from magic_context.errors import UserError

MASK = "********"
_OPENS_A_VALUE = re.compile(r"""["'“”‘’`\[]|\{(?!env:|file:)""")
_SEVERAL_ITEMS = re.compile(r"[,;\n]|\s[~/]")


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
    reference: Any = None  # the value as it is written, if it holds {env:…} or {file:…}


def _reference(key: keys.Key, written: Any) -> Any:
    """What stands beside a reference in a secret is secret too."""
    return written if (layer.is_reference if key.has("secret") else layer.has_reference)(written) else None


def describe(resolved: Resolved) -> dict[keys.Name, Setting]:
    """Every key with the value in force. Secrets are masked, and a text that a reference fetched is not shown."""
    sources = {
        name: who for who, each in zip(("user", "project"), resolved.layers, strict=False) for name in each.values
    }
    found = {}
    for name, _, value in keys.flatten(keys.plain(resolved.settings)):
        if key := keys.find(name):
            source = sources.get(name, "default")
            reference = _reference(key, resolved.layers[0].written.get(name)) if source == "user" else None
            if value and key.has("secret"):
                value = MASK
            elif reference and isinstance(value, str | list):
                value = reference
            flags = (key.has(flag) for flag in ("restart", "project", "secret"))
            described = Setting(".".join(name), value, source, key.default, key.description, key.expects(), *flags)
            found[name] = msgspec.structs.replace(described, reference=reference)
    return found


def typed(dotted: str, text: str) -> Any:
    """What a person means by a value: what it means in the file, or else one plain text. Nothing at all is None."""
    key, text = keys.find(keys.split(dotted)), text.strip()
    expects = key.expects() if key else ""
    if not text:
        return None
    try:
        value = jsonc.parse(text, "the value")
    except UserError as error:
        if _OPENS_A_VALUE.match(text):
            raise UserError(
                f"{dotted} was not changed. Write it as in the file; there is a mistake at {error}"
            ) from None
        if expects.startswith("a list") and _SEVERAL_ITEMS.search(text):
            raise UserError(f'{dotted} was not changed. Write a list as in the file: ["one", "two"].') from None
        return text
    is_unquoted_text = expects.startswith("text") and not isinstance(value, str | None)  # such as a key of digits
    return text if is_unquoted_text and not _OPENS_A_VALUE.match(text) else value


def _put(text: str, place: keys.Name, old: Any, new: Any) -> str:
    """A list is changed item by item, so that the comments in it stay."""
    if not (isinstance(old, list) and isinstance(new, list)):
        return jsonc.put(text, place, new)
    kept: list[Any] = []
    for item in old:
        if item in new and len(kept) < len(new):
            kept.append(item)
        else:
            text = jsonc.remove(text, (*place, len(kept)))
    for at, item in enumerate(new):
        if at >= len(kept):
            text = jsonc.append(text, place, item)
        elif item != kept[at]:
            text = jsonc.put(text, (*place, at), item)
    return text


def edited(text: str, changes: dict[str, Any]) -> str:
    """The user's file with these dotted keys set, or removed where the value is None. Refuses what would not load."""
    path = paths.config_file()
    known = {p.text.split(": ", 1)[-1] for p in layer.parse(text, path, user=True, last_good={}).problems}
    for dotted, value in changes.items():
        name, document = keys.split(dotted), jsonc.parse_object(text, path)
        places = [(place, old) for found, place, old in keys.flatten(document) if found == name]
        if key := keys.find(name):
            value = layer.proper(key, value)
        elif value is not None or not places:
            raise UserError(layer.unknown(name))
        if value == MASK:
            continue
        place, old = places[-1] if places else (name, None)
        text = jsonc.remove(text, place) if value is None else _put(text, place, old, value)
    for problem in layer.parse(text, path, user=True, last_good={}).problems:
        if (cause := problem.text.split(": ", 1)[-1]) not in known:
            raise UserError(f"{cause} Nothing was changed.")
    return text


def current_text() -> str:
    """The user's file, or the commented example when there is none yet."""
    path = paths.config_file()
    return textfile.read_text(path, keep_newlines=True) if path.exists() else reference.example()


def change(changes: dict[str, Any]) -> bool:
    """Returns whether the file says anything else than before."""
    places.note()
    old = current_text()
    textfile.write_text(paths.config_file(), new := edited(old, changes), mode=0o600)
    return new != old
