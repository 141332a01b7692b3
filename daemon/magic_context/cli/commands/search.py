import re
import shutil
import textwrap
from pathlib import Path

import click

from magic_context.cli import screen

_SOURCES = ("memory", "message", "git_commit", "note", "primer")
# Stored text must not drive the terminal.
_CONTROL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f-\x9f]")


@click.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, 1000), default=10, show_default=True, help="How many hits to print.")
@click.option("--source", "sources", type=click.Choice(_SOURCES), multiple=True, help="Only this source; repeatable.")
@click.option("--project", type=click.Path(file_okay=False), default=".", help="Search this folder's project.")
@click.option("--why", is_flag=True, help="Show what each signal added to the score.")
@click.option("--json", "as_json", is_flag=True, help="Print a list of objects, with text whole to 2,000 characters.")
def command(
    query: tuple[str, ...], limit: int, sources: tuple[str, ...], project: str, why: bool, as_json: bool
) -> None:
    """Search this project's memories, past sessions, commits and notes.

    QUERY is plain words, a name, a path or error text; nothing in it is syntax. Put -- before one that starts with a
    dash. A list of ids, such as '#12, 34', prints those memories.
    """
    import msgspec

    from magic_context.rpc.client import call
    from magic_context.search import render
    from magic_context.search.hits import Hit

    directory = str(Path(project).absolute())
    params = {"query": " ".join(query), "directory": directory, "limit": limit, "sources": sources}
    results = call("search.query", params | {"width": 2000 if as_json else 300})
    if results["notice"]:
        click.echo(results["notice"], err=True)
    if as_json:
        screen.print_json(results["hits"])
        return
    width, indent = min(shutil.get_terminal_size((110, 0)).columns, 110), " " * 6
    for hit in msgspec.convert(results["hits"], list[Hit]):
        click.secho(_CONTROL.sub("", f"{hit.score:.2f}  {render.heading(hit)}"), bold=True)
        text = " ".join(_CONTROL.sub("", hit.excerpt).split())
        click.echo(textwrap.fill(text, width, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False))
        if why:
            click.secho(indent + "  ".join(f"{signal} {amount:+.2f}" for signal, amount in hit.why.items()), dim=True)
    if not results["hits"]:
        click.echo(f"No matches in the project at {directory}. `magic-context import` adds past sessions.")
