"""The JSON Schema, the commented example and the reference table, all made from the settings types."""

import json
from collections.abc import Iterator

import msgspec

from magic_context.config import keys
from magic_context.config.keys import Key, Name
from magic_context.config.settings import Settings

SCHEMA_NAME = "magic-context.schema.json"


def schema() -> str:
    _, definitions = msgspec.json.schema_components([Settings])
    for definition in definitions.values():
        definition["additionalProperties"] = False
        del definition["required"]
    root = definitions.pop("Settings") | {"title": "Magic Context", "$defs": definitions}
    root["properties"] = {"$schema": {"type": "string"}} | root["properties"]
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema", "allowTrailingCommas": True}
    return json.dumps(dialect | root, indent=2, ensure_ascii=False) + "\n"


def _notes(key: Key) -> str:
    notes = [
        "Applies when a host restarts." * key.has("restart"),
        ("A project may raise it." if key.has("raise-only") else "A project may set it.") * key.has("project"),
    ]
    return " ".join(filter(None, [key.description, *notes]))


def _example_lines(section: Name) -> Iterator[str]:
    indent = "  " * (len(section) + 1)
    for key in (key for key in keys.every().values() if key.name[:-1] == section):
        word = "provider/id" if key.name[-1] == keys.ANY else key.name[-1]
        if not section:
            yield ""
        if key.description:
            yield f"{indent}// {_notes(key)}"
        if not key.section:
            yield f'{indent}// "{word}": {json.dumps(key.default)},'
        else:
            mark = "// " if keys.ANY in key.name else ""
            yield f'{indent}{mark}"{word}": {{'
            yield from _example_lines(key.name)
            yield f"{indent}{mark}}},"


def example() -> str:
    """Every key commented out at its default, so that the file changes nothing until the user does."""
    head = [
        "// Magic Context. Each key is shown at its default: remove the // before it to change it.",
        "// Check the file with `magic-context config check`.",
        "{",
        f'  "$schema": "./{SCHEMA_NAME}",',
    ]
    return "\n".join([*head, *_example_lines(()), "}", ""])


def table() -> str:
    rows = ["| Key | Default | Value | Meaning |", "|---|---|---|---|"]
    for key in keys.every().values():
        name = f"`{'.'.join(key.name)}`"
        if not key.section:
            rows.append(f"| {name} | `{json.dumps(key.default)}` | {key.expects()} | {_notes(key)} |")
        elif key.description:
            rows.append(f"| {name} | | an object | {_notes(key)} |")
    return "\n".join(rows).replace("<", "&lt;") + "\n"
