import click

from magic_context.cli import options, screen
from magic_context.rpc.client import call


@click.command()
@click.argument("session", required=False)
@options.project
def command(session: str | None, project: str | None) -> None:
    """Print where a session's work stands, as Markdown.

    It is for a colleague, or for a tool that Magic Context does not manage. SESSION is a number from `magic-context
    sessions`, or the host's id. The default is the project's latest work, on this branch if there is any.
    """
    text = call("work.handoff", options.where(project) | {"session": session or ""})["markdown"]
    click.echo(screen.harmless(text).encode(), nl=False)
