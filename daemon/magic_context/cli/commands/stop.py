import click

from magic_context.rpc import launch


@click.command()
def command() -> None:
    """Stop the daemon.

    It finishes its running requests first. A host that is still open starts a new one with its next request.
    """
    click.echo("Stopped the daemon." if launch.stop("`magic-context stop`") else "The daemon is not running.")
