import contextlib
import os
import sys

import click


@click.command()
def command() -> None:
    """Print the session's status line, for Claude Code's statusLine setting.

    It reads the JSON that Claude Code pipes in. Outside `magic-context run` it prints nothing.
    """
    import http.client
    from urllib.parse import urlsplit

    if sys.stdin.isatty():
        raise click.UsageError("Claude Code runs this and pipes its JSON in. For yourself, use `magic-context status`.")
    gateway = urlsplit(os.environ.get("MAGIC_CONTEXT_GATEWAY", ""))
    if gateway.netloc:
        connection = http.client.HTTPConnection(gateway.netloc, timeout=60)
        # A status bar is no place for errors.
        with contextlib.closing(connection), contextlib.suppress(OSError, http.client.HTTPException):
            connection.request("POST", f"{gateway.path}/status", sys.stdin.buffer.read())
            if (response := connection.getresponse()).status == 200:
                click.echo(response.read())
