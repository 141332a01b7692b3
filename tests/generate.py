"""Writes the files that are made from the code: `python -m tests.generate`. A test checks that they are current."""

import inspect
import json
import os
import tempfile
from pathlib import Path
from typing import get_args
from unittest import mock

import click
import msgspec

from magic_context import adapter, paths
from magic_context.base import discovery
from magic_context.cli.main import cli
from magic_context.config import reference
from magic_context.rpc.table import METHODS
from magic_context.transcript.routes import Meaning

ROOT = Path(__file__).parent.parent
MARK = "<!-- `python -m tests.generate` writes the rest of this page. -->\n"


def commands(command=cli, name="magic-context", parent=None):
    context = click.Context(command, parent, name, terminal_width=110, help_option_names=["-h", "--help"])
    title = f"\n{'#' * context.command_path.count(' ')}# {context.command_path.partition(' ')[2]}\n" if parent else ""
    text = f"{title}\n```text\n{command.get_help(context)}\n```\n"
    for each in command.list_commands(context) if isinstance(command, click.Group) else ():
        if not (inner := command.get_command(context, each)).hidden:
            text += commands(inner, each, context)
    return text


def type_name(kind):
    types = msgspec.inspect
    match kind:
        case types.Metadata():
            return type_name(kind.type)
        case types.UnionType():
            return " or ".join(map(type_name, kind.types))
        case types.LiteralType():
            return " or ".join(f"`{json.dumps(value)}`" for value in sorted(kind.values))
        case types.CollectionType():
            return f"list of {type_name(kind.item_type)}"
        case types.StructType():
            return "{" + ", ".join(f"`{field.encode_name}`" for field in kind.fields) + "}"
    words = {"Str": "string", "Int": "integer", "Float": "number", "Bool": "boolean", "None": "null", "Dict": "object"}
    name = type(kind).__name__.removesuffix("Type")
    return words.get(name, name.lower())


def default(field):
    if field.required:
        return "required"
    value = field.default_factory() if field.default is msgspec.NODEFAULT else field.default
    return "" if isinstance(value, msgspec.Struct | msgspec.UnsetType) else f"`{msgspec.json.encode(value).decode()}`"


def methods():
    discovery.modules("magic_context.server.methods")
    text = ""
    for name, method in sorted(METHODS.items()):
        assert method.handler.__doc__, f"{name} needs a docstring"
        text += f"\n## {name}\n\n{inspect.getdoc(method.handler)}\n"
        if fields := msgspec.inspect.type_info(method.params).fields:
            text += "\n| Parameter | Type | Default |\n|---|---|---|\n"
            text += "".join(f"| `{f.encode_name}` | {type_name(f.type)} | {default(f)} |\n" for f in fields)
    return text


def host_files():
    """What setup writes into an empty home folder. The shims are only listed: their sources are in adapters/."""
    made, rows = {}, ["| Host | File | Why |", "|---|---|---|"]
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, {"HOME": home}, clear=True):
        for host in sorted(adapter.installed(), key=lambda host: host.name):
            for change in host.installer.install(["/path/to/python", *paths.command()[1:]]):
                name = f"`~/{change.path.relative_to(home)}`"
                if change.path.suffix != ".ts" and "undo" not in change.path.name:
                    sample = f"{host.name}/{change.path.name.lstrip('.')}"
                    made[ROOT / "host-configs" / sample], name = change.text, f"[{name}]({sample})"
                rows.append(f"| {host.title} | {name} | {change.why} |")
    return made, "\n" + "\n".join(rows) + "\n"


def routes():
    meanings = {"user": "The user's words"} | {each: each.title() for each in get_args(Meaning) if each != "user"}
    text = ""
    for host in sorted(adapter.installed(), key=lambda host: host.title):
        text += f"\n## {host.title}\n\n| Route | Meaning |\n|---|---|\n"
        for meaning, title in meanings.items():
            found = [route for route in host.routes if route.meaning == meaning]
            for name in dict.fromkeys(route.name for route in found):
                mark = " †" * any(route.forgeable for route in found if route.name == name)
                text += f"| {name[0].upper()}{name[1:]}{mark} | {title} |\n"
    return text


def files():
    made, table = host_files()
    pages = {
        "docs/configuration.md": "\n" + reference.table(),
        "docs/commands.md": commands(),
        "docs/methods.md": methods(),
        "docs/routes.md": routes(),
        "host-configs/README.md": table,
    }
    made |= {
        ROOT / "host-configs" / "magic-context.jsonc": reference.example(),
        ROOT / "host-configs" / reference.SCHEMA_NAME: reference.schema(),
    }
    for name, text in pages.items():
        made[ROOT / name] = (ROOT / name).read_text().partition(MARK)[0] + MARK + text
    return made


if __name__ == "__main__":
    for path, text in files().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
