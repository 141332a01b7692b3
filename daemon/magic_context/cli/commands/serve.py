import os
import subprocess

import click

from magic_context import paths


@click.command()
@click.option("--stdio", is_flag=True, help="Serve one client on stdin and stdout, for sandboxes and custom harnesses.")
@click.option("--detach", is_flag=True, help="Go on in the background.")
@click.option("--detached", is_flag=True, hidden=True)
def command(stdio: bool, detach: bool, detached: bool) -> None:
    """Run the daemon.

    You rarely need this: hosts and commands start it when they need it.
    """
    if stdio and detach:
        raise click.UsageError("--stdio and --detach exclude each other.")
    if detach:
        # A fresh process: on macOS, one that was only forked crashes in the system's frameworks.
        subprocess.Popen([*paths.command(), "serve", "--detached"], start_new_session=True)
        os._exit(0)
    os.umask(0o077)
    from magic_context.server import process

    if stdio:
        process.serve_stdio()
    else:
        process.serve_socket(_let_go if detached else _announce)


def _let_go() -> None:
    """Whoever started us waits for these streams to close."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    os.close(nowhere)


def _announce() -> None:
    click.echo(f"The daemon is running (pid {os.getpid()}). Ctrl-C stops it.", err=True)
