import json
import sys

import click

from magic_context.errors import UserError


@click.command()
@click.option("--session", help="The host's id for the session. Default: session_id in the JSON on standard input.")
def command(session: str | None) -> None:
    """Print a session's status line, for Claude Code's statusLine setting.

    It never starts the daemon, and prints nothing for a session that is not managed.
    """
    from magic_context.rpc import client, launch

    if session is None:
        try:
            session = json.loads("" if sys.stdin.isatty() else sys.stdin.buffer.read())["session_id"]
        except (ValueError, LookupError, TypeError):
            raise UserError(
                'Pipe in JSON such as {"session_id": "…"}, as Claude Code does, or give --session.'
            ) from None
    if connection := launch.find():
        connection.close()
        try:
            click.echo(client.call("session.status", {"session": session}, timeout=10)["status"])
        except UserError:  # a status bar is no place for errors, and `doctor` reports them
            return
