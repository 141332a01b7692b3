"""The building blocks of the settings types."""

from typing import Any

from msgspec import Meta, Struct

_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}


class Section(Struct, frozen=True, kw_only=True):
    pass


def key(
    description: str,
    *,
    project: bool = False,
    raise_only: bool = False,
    restart: bool = False,
    secret: bool = False,
    **limits: Any,
) -> Meta:
    """Describe a setting. A project's file may set it only if `project` is true, so a new key is safe by default."""
    flags = {"x-project": project, "x-raise-only": raise_only, "x-restart": restart, "x-secret": secret}
    # msgspec refuses numeric bounds on a type that may be None, so they go into the schema and the loader checks them.
    bounds = {word: limits.pop(name) for name, word in _BOUNDS.items() if name in limits}
    extra = bounds | {name: True for name, on in flags.items() if on}
    return Meta(description=description, extra_json_schema=extra, **limits)
