"""JSON bodies. A host sends its whole history each time, so what is unchanged is not parsed again."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec

from magic_context.transcript.message import Json


def loads(data: bytes) -> Any:
    try:
        return msgspec.json.decode(data)
    except msgspec.DecodeError:  # it is the faster one, but refuses the half emoji that JavaScript can send
        return json.loads(data)


def dumps(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return json.dumps(value, separators=(",", ":")).encode()


def shared(old: Sequence[object], new: Sequence[object]) -> int:
    """How many items at the start of two lists are equal."""
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (was, now) in pairs if was is not now and was != now), min(len(old), len(new)))


def split(data: bytes, key: str) -> tuple[Json, list[msgspec.Raw]]:
    """A body's other fields, and the items of the list under `key`, still as JSON."""
    try:
        fields = msgspec.json.decode(data, type=dict[str, msgspec.Raw])
        items = msgspec.json.decode(fields.pop(key), type=list[msgspec.Raw])
        return {name: loads(bytes(value)) for name, value in fields.items()}, items
    except msgspec.DecodeError:
        body = json.loads(data)
        given = body.pop(key)
        listed = [{"role": "user", "content": given}] if isinstance(given, str) else given  # a string is one prompt
        return body, [msgspec.Raw(dumps(item)) for item in listed]
