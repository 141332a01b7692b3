"""Changes one key of one section of a YAML file, and leaves every other byte as it was."""

import json
import re
from typing import Any

import yaml

from magic_context.errors import UserError


def parse(text: str, where: object) -> dict[str, Any]:
    try:
        document = yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "not YAML")
        place = f":{mark.line + 1}:{mark.column + 1}" if mark else ""
        raise UserError(f"{where}{place}: {problem}. Mend the file, then try again.") from None
    if not isinstance(document, dict):
        raise UserError(f"{where}:1: this is not a YAML mapping. Mend the file, then try again.")
    return document


def value_of(document: dict[str, Any], section: str, key: str) -> Any:
    return document[section].get(key) if isinstance(document.get(section), dict) else None


def put(text: str, section: str, key: str, value: bool | None, where: object) -> str:
    """Set `section.key`, or remove it when `value` is None. A section that becomes empty is removed too."""
    before = parse(text, where)
    if value_of(before, section, key) == value:
        return text
    try:
        edited = _remove(text, section, key) if value is None else _set(text, section, key, json.dumps(value))
        after = parse(edited, where)
        if value_of(after, section, key) == value and _without(after, section, key) == _without(before, section, key):
            return edited
    except (UserError, AttributeError, TypeError, ValueError):
        pass  # anchors, merges and the like
    raise UserError(f"Cannot edit {where} safely. Set {section}.{key} to {json.dumps(value)} in it, then try again.")


def _without(document: dict[str, Any], section: str, key: str) -> dict[str, Any]:
    return document | {section: {name: value for name, value in (document.get(section) or {}).items() if name != key}}


def _pair(mapping: Any, name: str) -> Any:
    pairs = mapping.value if isinstance(mapping, yaml.MappingNode) else []
    return next((pair for pair in pairs if pair[0].value == name), None)


def _set(text: str, section: str, key: str, value: str) -> str:
    root, newline = yaml.compose(text), "\r\n" if "\r\n" in text else "\n"
    outer = _pair(root, section)
    if not outer and getattr(root, "flow_style", False):
        return _prepend(text, root, f'"{section}": {{"{key}": {value}}}')
    if not outer:
        gap = "" if not text or text.endswith("\n") else newline
        return f"{text}{gap}{section}:{newline}  {key}: {value}{newline}"
    body = outer[1]
    if inner := _pair(body, key):
        return text[: inner[1].start_mark.index] + value + text[inner[1].end_mark.index :]
    if getattr(body, "flow_style", False):
        return _prepend(text, body, f'"{key}": {value}')
    indent = body.start_mark.column if isinstance(body, yaml.MappingNode) else 2
    if not isinstance(body, yaml.MappingNode):  # empty, or a spelling of null
        text = text[: body.start_mark.index] + text[body.end_mark.index :]
    at = re.compile(r"\r?\n|\Z").search(text, outer[0].end_mark.index)
    assert at
    return text[: at.start()] + f"{newline}{' ' * indent}{key}: {value}" + text[at.start() :]


def _prepend(text: str, mapping: Any, entry: str) -> str:
    at = mapping.start_mark.index + 1
    return text[:at] + entry + (", " if mapping.value else "") + text[at:]


def _remove(text: str, section: str, key: str) -> str:
    outer = _pair(yaml.compose(text), section)
    inner = _pair(outer[1], key)
    head, tail = text[: inner[0].start_mark.index], text[inner[1].end_mark.index :]
    if len(outer[1].value) == 1 and "#" not in head[outer[0].start_mark.index :]:
        head = text[: outer[0].start_mark.index]
        tail = text[outer[1].end_mark.index :] if outer[1].flow_style else tail
    elif outer[1].flow_style:
        return head + re.sub(r"\A\s*, ?", "", tail)
    if rest := re.match(r"[ \t]*(?:\r?\n|\Z)", tail):
        return head.rstrip(" ") + tail[rest.end() :]
    return head + re.sub(r"\A\s*, ?", "", tail)
