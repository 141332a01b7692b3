"""The building blocks of the settings types."""

from typing import Any

from msgspec import Meta, Struct


class Section(Struct, frozen=True, kw_only=True):
    pass


def key(description: str, *, project: bool = False, restart: bool = False, secret: bool = False, **limits: Any) -> Meta:
    """Describe a setting. A project's file may set it only if `project` is true, so a new key is safe by default."""
    flags = {"x-project": project, "x-restart": restart, "x-secret": secret}
    return Meta(description=description, extra_json_schema={name: True for name, on in flags.items() if on}, **limits)
