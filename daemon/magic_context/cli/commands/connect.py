import click

from magic_context.rpc.relay import relay


@click.command()
def command() -> None:
    """Speak JSON-RPC to your daemon over stdin and stdout.

    Starts the daemon if none is running, and ends with its input or with the daemon.
    """
    relay()
