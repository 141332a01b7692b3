import textwrap
from collections.abc import Iterator
from typing import Any

import click

from magic_context.cli import options, screen
from magic_context.rpc.client import call
from magic_context.transcript.text import shorten


def _lines(session: dict[str, Any]) -> Iterator[str]:
    branch = f" on {session['branch']}" if session["branch"] else ""
    yield click.style(screen.harmless(session["title"]), bold=True)
    yield click.style(
        f"Session {session['id']} in {session['host']}{branch}, {screen.tilde(session['directory'])}", dim=True
    )
    speaker = ""
    for step in session["steps"]:
        # A user's words can come as the answer to a call, such as a question that the agent asked.
        for name, text, calls in (("Agent", step["agent"], step["calls"]), ("User", step["user"], [])):
            if (text or calls) and (text or name != speaker):
                speaker = name
                yield (
                    "\n"
                    + click.style(name, bold=True, fg="cyan" if name == "User" else "green")
                    + click.style(f" [{step['ordinal']}]", dim=True)
                )
            if text:
                yield screen.harmless(text)
            for each in calls:
                line = f"  {each['tool']}: {shorten(screen.harmless(each['input']), 140)}{' (failed)' * each['failed']}"
                yield click.style(line, dim=True)
                if each.get("output"):
                    yield textwrap.indent(screen.harmless(each["output"]).rstrip(), "    ")


@click.command()
@click.argument("session")
@click.option("--last", type=click.IntRange(1, 2**31), metavar="N", help="Only the last N prompts and replies.")
@click.option("--outputs", is_flag=True, help="Also what each tool call returned.")
@options.as_json
def command(session: str, last: int | None, outputs: bool, as_json: bool) -> None:
    """Print a session's conversation, with credentials masked.

    SESSION is a number from `magic-context sessions`, or the host's id.
    """
    found = call("work.show", {"session": session, "last": last, "outputs": outputs})
    if as_json:
        screen.print_json(found)
    else:
        click.echo("\n".join(_lines(found)))
