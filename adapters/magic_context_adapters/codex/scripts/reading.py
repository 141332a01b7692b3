"""Finds the tool calls in a script of Codex's `exec` tool, and what the script prints. Nothing is run.

It reads straight-line code, and loops over lists that are written out. What it follows are literals, and where each
call's result goes. Any other value is unknown. If a call depends on one, the whole script is not understood.
"""

import functools
import json
import re
from collections import ChainMap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

from magic_context_adapters.codex.scripts.values import UNKNOWN, AsJson, Field, fields_in, joined, literal, member

_MOST_STEPS = 20_000
_CALLS_OR_STOPS = frozenset({"tools", "exit", "eval", "globalThis"})
_PRINTERS = frozenset({"text", "notify", "image", "audio", "generatedImage", "yield_control"})
_FUNCTIONS = ("arrow_function", "function_expression", "function_declaration")


@dataclass
class Script:
    calls: list[tuple[str, Any]] = field(default_factory=list)  # each tool, and its argument
    prints: list[Any] | None = field(default_factory=list)  # a value for each block of output, or None if unknown


class _NotUnderstood(Exception):
    pass


@functools.lru_cache(maxsize=64)
def read(source: str) -> Script | None:
    """None if we cannot tell which calls it makes."""
    root = Parser(Language(tree_sitter_javascript.language())).parse(source.encode(errors="replace")).root_node
    try:
        return None if root.has_error else _Reading().of(root)
    except (_NotUnderstood, RecursionError, ValueError):
        return None


class _Reading:
    def __init__(self) -> None:
        self._script, self._steps = Script(), 0
        self._names: ChainMap[str, Any] = ChainMap()
        self._awaited: set[int] = set()

    def of(self, program: Node) -> Script:
        self._value(program)
        if len(self._awaited) < len(self._script.calls):  # Codex drops a call that nothing waits for
            raise _NotUnderstood
        return self._script

    def _value(self, node: Node) -> Any:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise _NotUnderstood
        inner = _children(node)
        match node.type:
            case "program" | "statement_block":
                return self._block(inner)
            case "expression_statement" | "parenthesized_expression" | "lexical_declaration":
                return [self._value(child) for child in inner][-1]
            case "variable_declarator" if len(inner) == 2:
                return self._bind(inner[0], self._value(inner[1]))
            case "for_in_statement" if _source(_child(node, "operator")) == "of":
                return self._each(self._value(_child(node, "right")), [_child(node, "left")], _child(node, "body"))
            case "await_expression":
                awaited = self._value(inner[0])
                self._awaited.update(each.call for each in fields_in(awaited))
                return awaited
            case "call_expression":
                return self._call(node)
            case "identifier" | "shorthand_property_identifier" if _source(node) in self._names:
                return self._names[_source(node)]
            case "member_expression":
                return member(self._value(inner[0]), _source(inner[-1]))
            case "subscript_expression":
                return member(self._value(inner[0]), self._value(inner[-1]))
            case "binary_expression" if _source(_child(node, "operator")) == "+":
                left, right = map(self._value, inner)
                return left + right if type(left) is type(right) is int else joined([left, right])
            case "string" | "template_string":
                return self._string(node, raw=False)
            case "number" | "true" | "false" if re.fullmatch(r"[1-9]\d*|0|true|false", _source(node)):
                return json.loads(_source(node))
            case "array" if all(child.type != "spread_element" for child in inner):
                return [self._value(child) for child in inner]
            case "object":
                return self._object(inner)
        return self._skip(node)

    def _skip(self, node: Node) -> object:
        """Code that we do not follow. It may print, and it may change whatever it names."""
        parts = list(_descendants(node))
        names = {_source(part) for part in parts if "identifier" in part.type and part.type != "property_identifier"}
        if names & _CALLS_OR_STOPS or any(_jumps(part, node) for part in parts):
            raise _NotUnderstood
        if names & _PRINTERS:
            self._script.prints = None
        if _may_change(parts):
            held = {name for name, value in self._names.items() if isinstance(value, dict | list)}
            for scope in self._names.maps:  # an object can go by several names
                scope.update(dict.fromkeys((names | held if names & held else names) & scope.keys(), UNKNOWN))
        return UNKNOWN

    def _block(self, statements: list[Node]) -> Any:
        """The value that it returns at its end."""
        returns = statements and statements[-1].type == "return_statement" and _children(statements[-1])
        self._names = self._names.new_child()
        for statement in statements[:-1] if returns else statements:
            self._value(statement)
        value = self._value(returns[0]) if returns else UNKNOWN
        self._names = self._names.parents
        return value

    def _bind(self, pattern: Node, value: Any) -> object:
        inner = _children(pattern)
        if pattern.type in ("identifier", "shorthand_property_identifier_pattern"):
            self._names[_source(pattern)] = value
        elif pattern.type == "array_pattern" and not re.search(r"[\[,]\s*,", _source(pattern)):
            for index, child in enumerate(inner):
                self._bind(child, member(value, index))
        elif pattern.type == "object_pattern" and all(child.type.startswith("shorthand") for child in inner):
            for child in inner:
                self._bind(child, member(value, _source(child)))
        else:
            self._names.update({_source(part): self._skip(part) for part in _descendants(pattern)})
        return UNKNOWN

    def _each(self, items: Any, parameters: list[Node], body: Node) -> Any:
        """The body's value for each item of a list."""
        if not isinstance(items, list):
            return self._skip(body)
        values = []
        for index, item in enumerate(items):
            self._names = self._names.new_child()
            for parameter, value in zip(parameters, (item, index, UNKNOWN), strict=False):
                self._bind(parameter, value)
            values.append(self._value(body))
            self._names = self._names.parents
        return values

    def _call(self, node: Node) -> Any:
        function, given = _child(node, "function"), _child(node, "arguments")
        name, arguments = "".join(_source(function).split()), _children(given)
        if given.type == "template_string":
            return self._string(given, raw=True) if name == "String.raw" else self._skip(node)
        if name.partition(".")[0] in self._names and name.partition(".")[0] in _CALLS_OR_STOPS | _PRINTERS:
            raise _NotUnderstood  # the script has given the name another meaning
        if re.fullmatch(r"tools\.\w+", name):
            self._script.calls.append((name.removeprefix("tools."), self._value(arguments[0]) if arguments else {}))
            return {key: Field(len(self._script.calls) - 1, key) for key in ("output", "exit_code")}
        if name in ("text", "Promise.all", "Promise.allSettled", "JSON.stringify") and len(arguments) == 1:
            return self._built_in(name, self._value(arguments[0]))
        if function.type == "member_expression" and len(arguments) <= 1:
            method, target = _source(_child(function, "property")), _child(function, "object")
            if method in ("map", "forEach") and arguments and arguments[0].type in _FUNCTIONS:
                listed = arguments[0].child_by_field_name("parameters")
                parameters = _children(listed or arguments[0])[: None if listed else 1]
                values = self._each(self._value(target), parameters, _child(arguments[0], "body"))
                return values if method == "map" else UNKNOWN
            if method == "join" and arguments:
                items, between = self._value(target), self._value(arguments[0])
                spaced = [piece for item in items for piece in (between, item)] if isinstance(items, list) else None
                return UNKNOWN if spaced is None else joined(spaced[1:])
            if method == "entries" and not arguments:
                items = self._value(target)
                return [list(pair) for pair in enumerate(items)] if isinstance(items, list) else UNKNOWN
        return self._skip(node)

    def _built_in(self, name: str, value: Any) -> Any:
        if name == "text" and self._script.prints is not None:
            self._script.prints.append(AsJson(value) if isinstance(value, dict | list) else value)
        elif name == "Promise.allSettled" and isinstance(value, list):
            if any(self._script.calls[each.call][0] == "apply_patch" for each in fields_in(value)):
                raise _NotUnderstood  # the script would not fail with it
            return [{"value": item} for item in value]
        return {"Promise.all": value, "JSON.stringify": AsJson(value)}.get(name, UNKNOWN)

    def _object(self, members: list[Node]) -> Any:
        built: dict[str, Any] | None = {}
        for entry in members:
            inner = _children(entry)
            if entry.type == "pair" and inner[0].type in ("property_identifier", "string"):
                more: Any = {_source(inner[0]).strip("\"'"): self._value(inner[1])}
            elif entry.type == "shorthand_property_identifier":
                more = {_source(entry): self._value(entry)}
            else:
                more = self._value(inner[0]) if entry.type == "spread_element" else self._skip(entry)
            built = built | more if built is not None and isinstance(more, dict) else None
        return UNKNOWN if built is None else built

    def _string(self, node: Node, raw: bool) -> Any:
        source, pieces, at = node.text or b"", [], 1
        for hole in (child for child in node.named_children if child.type == "template_substitution"):
            pieces += [literal(source[at : hole.start_byte - node.start_byte], raw), self._value(_children(hole)[0])]
            at = hole.end_byte - node.start_byte
        return joined([*pieces, literal(source[at:-1], raw)])


def _jumps(part: Node, skipped: Node) -> bool:
    """Whether it may leave the code around `skipped`, so that the calls after it are not made."""
    if part.type not in ("return_statement", "break_statement", "continue_statement"):
        return False
    while part != skipped and part.parent:
        if (part := part.parent).type in _FUNCTIONS:
            return False
    return True


def _may_change(parts: list[Node]) -> bool:
    return any(part.type.endswith(("assignment_expression", "update_expression", "call_expression")) for part in parts)


def _children(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def _child(node: Node, name: str) -> Node:
    if (child := node.child_by_field_name(name)) is None:
        raise _NotUnderstood
    return child


def _descendants(node: Node) -> Iterator[Node]:
    yield node
    for child in node.named_children:
        yield from _descendants(child)


def _source(node: Node) -> str:
    return (node.text or b"").decode()
