import time

import click

from magic_context.cli import options, screen
from magic_context.rpc.client import call


@click.group(invoke_without_command=True)
@options.project
@options.everywhere
@click.option(
    "--status",
    type=click.Choice(["open", "active", "pending", "ready", "dismissed", "any"]),
    default="open",
    help="Only these. Default: open, which is any but dismissed.",
)
@options.as_json
@click.pass_context
def command(context: click.Context, project: str | None, everywhere: bool, status: str, as_json: bool) -> None:
    """List this project's open notes: work that someone meant to come back to."""
    if context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"project": project}}
        return
    filters = {"status": None if status == "any" else status, "limit": 2**31}
    notes = call("note.list", options.where(project, everywhere) | filters)["notes"]
    if as_json:
        screen.print_json(notes)
        return
    roots = {each["id"]: screen.tilde(each["root"]) for each in call("project.list")} if everywhere else {}
    for note in notes:
        marks = [
            f"{screen.duration(time.time() - note['updated'])} ago",
            note["session"] and f"session {note['session']}",
            note["condition"] and f"condition: {note['condition']}",
            roots.get(note["project"]),
        ]
        aside = f"  ({', '.join(filter(None, marks))})"
        screen.row(f"#{note['id']:<4} {note['status']:<10}", screen.harmless(" ".join(note["content"].split())), aside)
    if not notes:
        click.echo("No notes." if status == "any" else f"No {status} notes.")


@command.command()
@click.argument("text", nargs=-1, required=True)
@options.project
def add(text: tuple[str, ...], project: str | None) -> None:
    """Save a note for the project. A TEXT of - is read from standard input."""
    note = call("note.add", options.where(project) | {"content": options.text(text)})
    click.echo(f"Saved note #{note['id']}.")


@command.command()
@click.argument("numbers", metavar="ID...", type=options.number, nargs=-1, required=True)
@options.project
def dismiss(numbers: tuple[int, ...], project: str | None) -> None:
    """Close notes. `notes --status dismissed` still shows them."""
    for number in numbers:
        call("note.dismiss", options.where(project) | {"id": number})
        click.echo(f"Dismissed note #{number}.")
