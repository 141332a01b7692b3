from pathlib import Path

import click


@click.command()
@click.option("--no-open", is_flag=True, help="Only print the address.")
@click.option("--port", type=click.IntRange(1, 65535), help="Listen on this port, for a tunnel. Default: a free one.")
def command(no_open: bool, port: int | None) -> None:
    """Open the dashboard: what the model saw, what it cost and what it remembers.

    The address holds a secret, and works on this machine until the daemon stops.
    """
    import webbrowser

    from magic_context.rpc.client import call

    url = call("dashboard.open", {"directory": str(Path.cwd()), "port": port or 0})["url"]
    click.echo(url)
    if not no_open and not webbrowser.open(url):
        click.echo("No browser was found. Open the address above in one.", err=True)
