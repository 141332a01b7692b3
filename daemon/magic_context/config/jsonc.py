"""JSON with comments and trailing commas: parsing, and edits that leave every other byte as it was.

Comments are overwritten with spaces, so the standard parser does the work and its positions hold in the original.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from magic_context import textfile
from magic_context.errors import UserError

Keys = Sequence[str | int]  # a path into a document; numbers index arrays

_COMMENT = re.compile(rf"{textfile.JSON_STRING}|(//[^\r\n]*|/\*(?s:.*?)(?:\*/|\Z))")
_GAP = re.compile(r"[\s,:]*")
_HINTS = {
    "'": "use double quotes",
    "“": "use straight double quotes",
    "”": "use straight double quotes",
    "`": "remove the Markdown fence",
    "#": "comments start with //",
    "/": "a comment is not closed",
    "\\": "write a backslash as \\\\",
    "\xa0": "this is a no-break space",
    "": "the file ends too early",
}


@dataclass(frozen=True)
class _Item:
    key: str | int
    start: int  # of its key, in an object
    value: int
    end: int


def _spaces(match: re.Match[str]) -> str:
    unclosed = match[0].startswith("/*") and not match[0][2:].endswith("*/")
    return match[0] if not match[1] or unclosed else re.sub(r"[^\r\n]", " ", match[0])


def _plain(text: str) -> str:
    return textfile.blank_trailing_commas(_COMMENT.sub(_spaces, text))


def parse(text: str, where: object = "the file") -> Any:
    """The document's value; {} when it holds none. An error names `where`, the line and the column."""
    plain = _plain(text)
    try:
        return textfile.parse_json(plain) if plain.strip() else {}
    except json.JSONDecodeError as error:
        hint = _HINTS.get(plain[error.pos : error.pos + 1])
        cause = error.msg.removesuffix(" at").removesuffix(" starting") + (f" ({hint})" if hint else "")
        raise UserError(f"{where}:{error.lineno}:{error.colno}: {cause}.") from None
    except ValueError as error:
        raise UserError(f"{where}: {error}.") from None


def parse_object(text: str, where: object) -> dict[str, Any]:
    document = parse(text, where)
    if not isinstance(document, dict):
        raise UserError(f"{where}:1:1: the file must hold one object, in braces.")
    return document


def load(path: Path) -> Any:
    return parse(textfile.read_text(path), path)


def _items(plain: str, opening: int) -> Iterator[_Item]:
    """The members of the object or array that opens at `opening`."""
    decode, at, index = json.JSONDecoder().raw_decode, _skip(plain, opening + 1), 0
    while plain[at] not in "]}":
        key, after = decode(plain, at) if plain[opening] == "{" else (index, at)
        value = _skip(plain, after)
        end = decode(plain, value)[1]
        yield _Item(key, at, value, end)
        at, index = _skip(plain, end), index + 1


def _skip(plain: str, at: int) -> int:
    gap = _GAP.match(plain, at)
    return gap.end() if gap else at


def _trail(plain: str, keys: Keys) -> list[_Item]:
    """The document itself, then the item for each of the keys, as far as they exist."""
    start = _skip(plain, 0)
    trail = [_Item("", start, start, len(plain.rstrip()))]
    for key in keys:
        inside = _items(plain, trail[-1].value) if plain[trail[-1].value] in "[{" else ()
        found = [item for item in inside if item.key == key]
        if not found:
            break
        trail.append(found[-1])  # the last of two equal keys is the one that counts
    return trail


def line_of(text: str, keys: Keys) -> int:
    """The line of a key in a valid document, or of its nearest parent."""
    plain = _plain(text)
    return plain.count("\n", 0, _trail(plain, keys)[-1].start) + 1 if plain.strip() else 1


def repeated(text: str, depth: int = 4) -> list[tuple[str | int, ...]]:
    """The paths of keys that an object of a valid document holds twice."""
    plain = _plain(text)

    def walk(at: int, path: tuple[str | int, ...]) -> Iterator[tuple[str | int, ...]]:
        seen = set()
        for item in _items(plain, at) if plain[at : at + 1] == "{" and len(path) < depth else ():
            if item.key in seen:
                yield (*path, item.key)
            seen.add(item.key)
            yield from walk(item.value, (*path, item.key))

    return list(walk(_skip(plain, 0), ()))


def put(text: str, keys: Keys, value: Any) -> str:
    """Set a value, making the objects that lead to it."""
    parse(text)
    if not _plain(text).strip():
        text += ("" if not text or text.endswith("\n") else _newline(text)) + "{}" + _newline(text)
    plain = _plain(text)
    trail = _trail(plain, keys)
    item, missing = trail[-1], list(keys[len(trail) - 1 :])
    if missing and plain.startswith("null", item.value):
        return put(text[: item.value] + "{}" + text[item.end :], keys, value)
    if not missing:
        return text[: item.value] + _render(text, value, _indent(text, item.start)) + text[item.end :]
    if plain[item.value] != "{" or not all(isinstance(key, str) for key in missing):
        raise UserError(f"Cannot set {_dotted(keys)}: {_dotted(keys[: len(trail) - 1])} is not an object.")
    for key in reversed(missing[1:]):
        value = {key: value}
    return _insert(text, item, json.dumps(missing[0], ensure_ascii=False) + ": ", value)


def append(text: str, keys: Keys, value: Any) -> str:
    """Add an item to an array, making the array if there is none."""
    parse(text)
    plain = _plain(text)
    trail = _trail(plain, keys) if plain.strip() else []
    if len(trail) <= len(keys) or plain.startswith("null", trail[-1].value):
        return put(text, keys, [value])
    if plain[trail[-1].value] != "[":
        raise UserError(f"Cannot add to {_dotted(keys)}: it is not a list.")
    return _insert(text, trail[-1], "", value)


def remove(text: str, keys: Keys) -> str:
    """Take out a key or an array item, if it is there."""
    parse(text)
    plain, commas = _plain(text), _COMMENT.sub(_spaces, text)
    trail = _trail(plain, keys) if plain.strip() else []
    if len(trail) <= len(keys):
        return text
    parent, item = trail[-2:]
    after, before = len(commas) - len(commas[item.end :].lstrip()), len(commas[: item.start].rstrip()) - 1
    head, tail = text[: item.start], text[item.end :]
    if commas[after] == ",":
        tail = text[item.end : after] + text[after + 1 :].lstrip(" ")
    elif commas[before] == ",":
        between = text[before + 1 : item.start]
        head = text[:before] + (between if between.strip(" ") else "")
    if not head[parent.value + 1 :].strip() and tail.lstrip().startswith(("]", "}")):
        head, tail = head.rstrip(), tail.lstrip()
    elif head.rstrip(" \t").endswith("\n") and (rest := re.match(r"[ \t]*\r?\n", tail)):
        head, tail = head.rstrip(" \t"), tail[rest.end() :]
    # An earlier key of the same name would come into force now.
    return remove(head + tail, keys) if isinstance(item.key, str) else head + tail


def _insert(text: str, parent: _Item, label: str, value: Any) -> str:
    items, close = list(_items(_plain(text), parent.value)), parent.end - 1
    outer = _indent(text, parent.start)
    inline = "\n" not in text[parent.value : close]
    if inline and (items or (not label and not isinstance(value, dict | list))):
        at = items[-1].end if items else close
        return text[:at] + (", " if items else "") + label + json.dumps(value, ensure_ascii=False) + text[at:]
    own_line = items and "\n" in text[parent.value : items[-1].start]
    inner = _indent(text, items[-1].start) if own_line else outer + _unit(text)
    end = len(text[:close].rstrip())  # after any comment, which stays with the line that it follows
    head, tail, entry = text[:end], text[end:], _newline(text) + inner + label + _render(text, value, inner)
    if items and "," in _COMMENT.sub(_spaces, text)[items[-1].end : close]:
        entry += ","
    elif items:
        head = text[: items[-1].end] + "," + text[items[-1].end : end]
    return head + entry + (_newline(text) + outer + tail.lstrip() if inline else tail)


def _render(text: str, value: Any, indent: str) -> str:
    flat = isinstance(value, list | tuple) and not any(isinstance(each, dict | list) for each in value)
    rendered = json.dumps(value, ensure_ascii=False, indent=None if flat else _unit(text))
    return rendered.replace("\n", _newline(text) + indent)


def _indent(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _unit(text: str) -> str:
    first = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return first[1] if first else "  "


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _dotted(keys: Keys) -> str:
    return ".".join(map(str, keys)) or "the document"
