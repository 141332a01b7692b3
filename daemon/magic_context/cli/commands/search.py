import shutil
import textwrap
from pathlib import Path

import click

from magic_context.cli import options, screen

_SOURCES = ("memory", "message", "git_commit", "note", "primer")


@click.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, 1000), default=10, show_default=True, help="How many hits to print.")
@click.option("--source", "sources", type=click.Choice(_SOURCES), multiple=True, help="Only this source; repeatable.")
@click.option("--project", type=click.Path(file_okay=False), default=".", help="Search this folder's project.")
@options.everywhere
@click.option("--why", is_flag=True, help="Show what each signal added to the score.")
@click.option("--json", "as_json", is_flag=True, help="Print a list of objects, with text whole to 2,000 characters.")
def command(
    query: tuple[str, ...],
    limit: int,
    sources: tuple[str, ...],
    project: str,
    everywhere: bool,
    why: bool,
    as_json: bool,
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
    params["all_projects"] = everywhere
    results = call("search.query", params | {"width": 2000 if as_json else 300})
    if results["notice"]:
        click.echo(results["notice"], err=True)
    if as_json:
        screen.print_json(results["hits"])
        return
    width, indent = min(shutil.get_terminal_size((110, 0)).columns, 110), " " * 6
    for hit in msgspec.convert(results["hits"], list[Hit]):
        place = f" in {screen.tilde(hit.directory)}" if hit.directory else ""
        click.secho(screen.harmless(f"{hit.score:.2f}  {render.heading(hit)}{place}"), bold=True)
        text = " ".join(screen.harmless(hit.excerpt).split())
        click.echo(textwrap.fill(text, width, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False))
        if why:
            click.secho(indent + "  ".join(f"{signal} {amount:+.2f}" for signal, amount in hit.why.items()), dim=True)
    if not results["hits"]:
        place = "any project" if everywhere else f"the project at {directory}"
        click.echo(f"No matches in {place}. `magic-context import` adds past sessions.")
