"""The settings types seen as a flat list of keys, for loading, showing and documenting them."""

import difflib
import functools
import json
import operator
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import msgspec

from magic_context.config.settings import Settings

Name = tuple[str, ...]
ANY = "*"  # stands for a name that the user chooses, as in models.*.window
_DEEPEST = 8  # no key has this many parts
_BOUNDS = {
    "minimum": ("from", operator.ge),
    "exclusiveMinimum": ("above", operator.gt),
    "maximum": ("to", operator.le),
    "exclusiveMaximum": ("below", operator.lt),
}


@dataclass(frozen=True)
class Key:
    name: Name
    type: Any
    default: Any
    description: str
    flags: Mapping[str, Any]
    section: bool  # it holds other keys

    def has(self, flag: str) -> bool:
        return bool(self.flags.get(f"x-{flag}"))

    def in_bounds(self, value: Any) -> bool:
        if not isinstance(value, int | float):
            return True
        within = (test(value, self.flags[bound]) for bound, (_, test) in _BOUNDS.items() if bound in self.flags)
        return abs(value) < 2**63 and all(within)

    def expects(self) -> str:
        return _in_words(msgspec.json.schema(self.type))


def _is_struct(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, msgspec.Struct)


def _keys_of(defaults: msgspec.Struct, prefix: Name) -> Iterator[Key]:
    hints = get_type_hints(type(defaults), include_extras=True)
    for field in msgspec.structs.fields(defaults):
        name, hint, default = (*prefix, field.encode_name), hints[field.name], getattr(defaults, field.name)
        kind, meta = get_args(hint)[:2] if get_origin(hint) is Annotated else (hint, msgspec.Meta())
        each = get_args(kind)[1] if get_origin(kind) is dict and _is_struct(get_args(kind)[1]) else None
        section = bool(_is_struct(kind) or each)
        yield Key(name, hint, plain(default), meta.description or "", meta.extra_json_schema or {}, section)
        if each:
            yield Key((*name, ANY), each, {}, "", {}, True)
            yield from _keys_of(each(), (*name, ANY))
        elif section:
            yield from _keys_of(default, name)


def plain(value: Any) -> Any:
    """As JSON values, with lists for tuples."""
    return msgspec.json.decode(msgspec.json.encode(value))


@functools.cache
def every() -> dict[Name, Key]:
    return {key.name: key for key in _keys_of(Settings(), ())}


def find(name: Name) -> Key | None:
    pattern: Name = ()
    for part in name:
        pattern = (*pattern, ANY if (*pattern, ANY) in every() else part)
    return every().get(pattern)


def split(dotted: str, under: Name = ()) -> Name:
    """The name that a dotted key stands for. A model's name may hold dots itself."""
    head, _, rest = dotted.partition(".") if len(under) < _DEEPEST else (dotted, "", "")
    if (parent := find(under)) and (*parent.name, ANY) in every():
        head, _, rest = dotted.rpartition(".")
        if not head or not find((*under, head, rest)):
            head, rest = dotted, ""
    return split(rest, (*under, head)) if rest else (*under, head)


def suggest(name: Name) -> str | None:
    """The key that was probably meant: a neighbour spelt alike, or one of that name in another section."""
    for end in range(1, len(name) + 1):
        if not find(name[:end]):
            break
    parent, word = find(name[: end - 1]), name[end - 1].lower()
    neighbours = [each[-1] for each in every() if each[:-1] == (parent.name if parent else ())]
    elsewhere = {each[-1]: each for each in reversed(every())}
    if close := difflib.get_close_matches(word, neighbours, 1, 0.7):
        return ".".join((*name[: end - 1], close[0], *name[end:]))
    if close := difflib.get_close_matches(word, elsewhere, 1, 0.8):
        return ".".join(elsewhere[close[0]])
    return None


def flatten(document: Mapping[str, Any], under: Name = ()) -> Iterator[tuple[Name, Name, Any]]:
    """Each value with its key's name and its path in the document. The two differ where a key is written dotted."""
    for word, value in document.items():
        name = split(word, under)
        if (key := find(name)) and key.section and isinstance(value, dict):
            for inner, path, each in flatten(value, name):
                yield inner, (word, *path), each
        else:
            yield name, (word,), value


def nest(values: Mapping[Name, Any]) -> dict[str, Any]:
    document: dict[str, Any] = {}
    for name, value in values.items():
        section = document
        for part in name[:-1]:
            section = section.setdefault(part, {})
        section[name[-1]] = value
    return document


def _in_words(schema: dict[str, Any]) -> str:
    if options := schema.get("anyOf"):
        bounds = {bound: schema[bound] for bound in _BOUNDS if bound in schema}
        return " or ".join(_in_words(option | bounds) for option in options if option.get("type") != "null")
    if "enum" in schema:
        *others, last = map(json.dumps, schema["enum"])
        return f"{', '.join(others)} or {last}" if others else last
    nouns = {"boolean": "true or false", "integer": "a whole number", "number": "a number", "string": "text"}
    noun = (nouns | {"array": "a list"}).get(schema.get("type", ""), "an object")
    limits = "".join(f" {word} {schema[bound]}" for bound, (word, _) in _BOUNDS.items() if bound in schema)
    if schema.get("items", {}).get("type") == "string":
        return "a list of texts"
    if " to " not in limits and " from " in limits:
        limits = limits.replace(" from ", ", at least ")
    return noun + limits + (f" that matches {schema['pattern']}" if "pattern" in schema else "")
