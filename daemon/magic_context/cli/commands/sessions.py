import time
from typing import Any

import click

from magic_context.cli import options, screen
from magic_context.rpc.client import call


@click.command()
@options.project
@options.everywhere
@click.option("--subagents", is_flag=True, help="Also the sessions of subagents.")
@click.option("--limit", type=click.IntRange(1, 2**31), default=20, show_default=True, help="How many to print.")
@options.as_json
def command(project: str | None, everywhere: bool, subagents: bool, limit: int, as_json: bool) -> None:
    """List this project's sessions from every host, the latest first."""
    found = call("work.sessions", options.where(project, everywhere) | {"subagents": subagents, "limit": limit})
    if as_json:
        screen.print_json(found["sessions"])
        return
    for session in found["sessions"]:
        age = f"{screen.duration(time.time() - session['updated'])} ago"
        marks: list[Any] = [
            session["branch"],
            session["subagent"] and "subagent",
            everywhere and screen.tilde(session["directory"]),
        ]
        aside = f"  ({', '.join(filter(None, marks))})" if any(marks) else ""
        screen.row(f"{session['id']:>5}  {age:>14}  {session['host']:<9}", screen.harmless(session["title"]), aside)
    if more := found["total"] - len(found["sessions"]):
        click.echo(f"And {more:,} more; --limit shows them.")
    if not found["total"]:
        click.echo("No sessions. `magic-context import` adds past ones.")
