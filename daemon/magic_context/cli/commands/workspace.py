from pathlib import Path
from typing import Any

import click

from magic_context.cli import screen
from magic_context.rpc.client import call

_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True)


def _show(workspaces: list[dict[str, Any]], only: str | None = None) -> None:
    for workspace in workspaces:
        if only is None or only.strip() == workspace["name"]:
            click.echo(f"{workspace['name']} shares {', '.join(workspace['categories']) or 'nothing'}")
            for project in workspace["projects"]:
                click.echo(f"  {project['root'] or project['id']}")


def _split(categories: tuple[str, ...]) -> list[str]:
    return [name for names in categories for name in names.split(",")]


@click.group()
def command() -> None:
    """Let projects read chosen categories of each other's memories."""


@command.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_workspaces(as_json: bool) -> None:
    """Show each workspace, what it shares, and its projects."""
    workspaces = call("workspace.list")
    if as_json:
        screen.print_json(workspaces)
    elif workspaces:
        _show(workspaces)
    else:
        click.echo("No workspaces. Make one with `magic-context workspace create NAME FOLDER…`.")


@command.command()
@click.argument("name")
@click.argument("folders", nargs=-1, type=_FOLDER)
@click.option(
    "--share", multiple=True, metavar="CATEGORY", default=["CONSTRAINTS"], show_default=True, help="Repeatable."
)
def create(name: str, folders: tuple[str, ...], share: tuple[str, ...]) -> None:
    """Make a workspace of the projects in FOLDERS."""
    _show(call("workspace.create", {"name": name, "categories": _split(share), "directories": folders}), name)


@command.command()
@click.argument("name")
@click.argument("folders", nargs=-1, type=_FOLDER)
def add(name: str, folders: tuple[str, ...]) -> None:
    """Put projects into a workspace; by default, this one."""
    for folder in folders or (str(Path.cwd()),):
        workspaces = call("workspace.add", {"name": name, "directory": folder})
    _show(workspaces, name)


@command.command()
@click.argument("name")
@click.argument("folders", nargs=-1, type=click.Path(resolve_path=True))
def remove(name: str, folders: tuple[str, ...]) -> None:
    """Take projects out of a workspace; by default, this one."""
    workspaces = call("workspace.list")
    # A folder that has been deleted can no longer say which project it was.
    ids = {project["root"]: project["id"] for workspace in workspaces for project in workspace["projects"]}
    for folder in folders or (str(Path.cwd()),):
        workspaces = call("workspace.remove", {"name": name, "directory": folder, "project": ids.get(folder, "")})
    _show(workspaces, name)


@command.command()
@click.argument("name")
@click.argument("categories", nargs=-1)
def share(name: str, categories: tuple[str, ...]) -> None:
    """Set the categories that are shared. With none, nothing is."""
    _show(call("workspace.share", {"name": name, "categories": _split(categories)}), name)


@command.command()
@click.argument("name")
def delete(name: str) -> None:
    """End a workspace. Its projects keep their own memories."""
    call("workspace.delete", {"name": name})
    click.echo(f"Deleted the workspace {name}.")
