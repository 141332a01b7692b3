"""All that a program can be written against, as one fact a line. A later version may only add lines."""

import inspect
import itertools
import json
import pkgutil
import re
from importlib import resources

import click
import msgspec

from magic_context import adapter
from magic_context.cli.main import cli
from magic_context.config import reference
from magic_context.dashboard.site import Site
from magic_context.rpc import mcp
from magic_context.rpc.table import METHODS
from tests.conftest import Caller
from tests.releases import FOLDER

REQUIRED = " > required"  # ends the one kind of line that breaks a program by being added
GUIDE = FOLDER.parents[1] / "docs" / "writing-an-adapter.md"


def _command(name, command, parent=None):
    yield name
    context = click.Context(command, parent)
    positions = itertools.count(1)
    for parameter in command.params:
        if isinstance(parameter, click.Argument):
            spellings = [f"argument {next(positions)}"]
        else:
            spellings = [
                flag + " VALUE" * (not parameter.is_flag) for flag in parameter.opts + parameter.secondary_opts
            ]
        for spelling in spellings:
            yield f"{name} > {spelling}"
            yield from (f"{name} > {spelling} > {choice}" for choice in getattr(parameter.type, "choices", ()))
            if parameter.required:
                yield f"{name} > {spelling}{REQUIRED}"
    for each in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from _command(f"{name} {each}", command.get_command(context, each), context)


def _schema(name, schema, root=None):
    """The keys of a JSON schema, and the types or values that each takes."""
    root = root or schema
    if "$ref" in schema:
        schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
    yield name
    yield from (f"{name} = {json.dumps(value)}" for value in schema.get("enum", ()))
    if "type" in schema and "enum" not in schema:
        yield f"{name} = {schema['type']}"
    for option in schema.get("anyOf", ()):
        yield from _schema(name, option, root)
    inner = schema.get("properties", {}) | {"[]": schema.get("items"), "*": schema.get("additionalProperties")}
    for key, each in inner.items():
        if isinstance(each, dict):
            yield from _schema(f"{name} > {key}", each, root)
    yield from (f"{name} > {key}{REQUIRED}" for key in schema.get("required", ()))


def declared():
    """The names in the guide's table of public names, as `module:name`."""
    rows = re.findall(r"^\| `(magic_context[\w.]*)` \|(.*)\|$", GUIDE.read_text(), re.MULTILINE)
    return [f"{module}:{name}" for module, names in rows for name in re.findall(r"`([\w.]+)`", names)]


def _python(name, value):
    """A callable's parameters with their places, which for a value type are its fields."""
    yield name
    if getattr(value, "_is_protocol", False):  # other packages implement it, so each method is required of them
        for method in (each for each in vars(value) if not each.startswith("_")):
            yield from _python(f"{name} > {method}", getattr(value, method))
            yield f"{name} > {method}{REQUIRED}"
    elif inspect.isroutine(value) or (inspect.isclass(value) and not issubclass(value, Exception)):
        for place, parameter in enumerate(inspect.signature(value).parameters.values(), 1):
            line = f"{name} > {'keyword' if parameter.kind == parameter.KEYWORD_ONLY else place} {parameter.name}"
            yield line
            if parameter.default is parameter.empty and not str(parameter).startswith("*"):
                yield line + REQUIRED


async def offered(daemon):
    lines = [*_command("command magic-context", cli), *_schema("config", json.loads(reference.schema()))]
    for name, method in METHODS.items():
        lines += _schema(f"method {name}", msgspec.json.schema(method.params))
    for host in ("", *adapter.names()):
        welcome = await Caller(daemon).call("initialize", host=host, directory="/nonexistent")
        for tool in welcome["tools"]:
            lines += _schema(f"tool {tool['name']} for {'hosts' if host else 'MCP'}", tool["parameters"])
            lines.append(f"client {host or 'MCP'} > {tool['name']}")
        lines += [f"client {host or 'MCP'} > /{command['name']}" for command in welcome["commands"]]
    lines += [f"MCP revision {revision}" for revision in mcp.REVISIONS]
    routes = Site(daemon)._runner.app.router.routes()
    lines += [f"route {route.method} {route.resource.canonical}" for route in routes if route.method != "HEAD"]
    for name in declared():
        lines += _python(f"python {name}", pkgutil.resolve_name(name))
    for file in resources.files("magic_context_adapters.shim").glob("*.ts"):
        exported = re.findall(r"^export (?:async )?\w+ (\w+)", file.read_text(), re.MULTILINE)
        lines += [f"typescript {file.name} > {name}" for name in exported]
    return set(lines)


def broken(released, today):
    """The lines that have gone, and the new demands on something that was released."""
    demands = (line for line in today - released if line.endswith(REQUIRED))
    return sorted(released - today) + sorted(line for line in demands if line.rsplit(" > ", 2)[0] in released)
