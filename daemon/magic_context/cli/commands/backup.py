from pathlib import Path

import click

from magic_context import paths
from magic_context.cli import screen
from magic_context.errors import UserError


@click.command()
@click.argument("target", type=click.Path(path_type=Path), required=False)
def command(target: Path | None) -> None:
    """Copy all sessions and memories into one file.

    Hosts go on working meanwhile. TARGET is a new file or a folder; without it, the copy goes into the data folder.
    """
    from magic_context.store import backups, inspection

    if not paths.database().exists():
        raise UserError(f"There is nothing to back up yet: {paths.database()} does not exist.")
    if not target or target.is_dir():
        target = backups.name_for(paths.NAME, target)
    elif target.exists():
        raise UserError(f"{target} exists already. Choose another name, or delete it first.")
    inspection.verify(paths.database())
    backups.make(paths.database(), target)
    screen.say(f"Backed up {screen.size(target.stat().st_size)} to {target}", mark="ok")
