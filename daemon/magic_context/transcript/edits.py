"""The changes that turn the host's messages into what the model sees.

The planner's edits name a message by its index in the host's list, and a part by its index in the decoded message.
A codec turns them into patches, which address the host's own JSON and are all that a shim has to understand.
"""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct


class Prefix(Struct, frozen=True):
    """Put text in front of a text or result part."""

    message: int
    part: int
    text: str


class Suffix(Struct, frozen=True):
    """Put text after a text, context or result part. It follows any Prefix or Replace of that part."""

    message: int
    part: int
    text: str


class Replace(Struct, frozen=True):
    """Show this text in place of a user's text, a media part, replaceable context, or a result with all its media."""

    message: int
    part: int
    text: str


class Remove(Struct, frozen=True):
    """Leave a reasoning part out. The message always has other parts."""

    message: int
    part: int


class Insert(Struct, frozen=True):
    """Add a user message in front of a message, or at the end when the index is the length of the list."""

    message: int
    text: str


class Cut(Struct, frozen=True):
    """Leave out the messages from `message` up to, but not including, `end`."""

    message: int
    end: int


PartEdit = Prefix | Suffix | Replace | Remove
Edit = PartEdit | Insert | Cut


class Patch(Struct, frozen=True, omit_defaults=True):
    """One change to the host's list. Every index in `path` counts in the list as the host gave it.

    prefix, suffix: add `value` to the string at `path`.   set: put `value` at `path`.
    remove: delete the key or item at `path`.               insert: put `value` in front of the item at `path`.
    cut: delete `value` items, starting at `path`.
    """

    op: Literal["prefix", "suffix", "set", "remove", "insert", "cut"]
    path: tuple[int | str, ...]
    value: Any = None


def apply(messages: Sequence[Any], patches: Sequence[Patch]) -> list[Any]:
    """The patched list. What a patch touches is copied, and the rest is shared with the input."""
    result: list[Any] = _patched(list(messages), patches, 0)
    return result


def _patched(node: Any, patches: Sequence[Patch], depth: int) -> Any:
    copy = node.copy()
    deeper: dict[int | str, list[Patch]] = {}
    added: dict[int | str, list[Any]] = {}
    gone: set[int | str] = set()
    for patch in patches:
        key = patch.path[depth]
        if len(patch.path) > depth + 1:
            deeper.setdefault(key, []).append(patch)
        elif patch.op == "set":
            copy[key] = patch.value
        elif patch.op == "prefix":
            copy[key] = patch.value + copy[key]
        elif patch.op == "suffix":
            copy[key] += patch.value
        elif patch.op == "insert":
            added.setdefault(key, []).append(patch.value)
        elif patch.op == "cut":
            gone.update(range(int(key), int(key) + patch.value))
        else:
            gone.add(key)
    for key, inner in deeper.items():
        copy[key] = _patched(copy[key], inner, depth + 1)
    if not (added or gone):
        return copy
    if isinstance(copy, dict):
        return {key: value for key, value in copy.items() if key not in gone}
    items: list[Any] = []
    for index, item in enumerate(copy):
        items += added.get(index, ())
        if index not in gone:
            items.append(item)
    return items + added.get(len(copy), [])
