from pathlib import Path

import click

from magic_context import paths
from magic_context.cli import screen
from magic_context.errors import UserError


@click.command()
@click.argument("target", type=click.Path(), required=False)
def command(target: str | None) -> None:
    """Copy all sessions and memories into one file.

    Hosts go on working meanwhile. TARGET is a new file or a folder; without it, the copy goes into the data folder.
    """
    from magic_context.store import files, inspection

    if not paths.database().exists():
        raise UserError(f"There is nothing to back up yet: {paths.database()} does not exist.")
    file = Path(target) if target else paths.backups()
    if not target or target.endswith("/") or file.is_dir():
        file = files.backup_name(paths.NAME, file)
    elif file.exists():
        raise UserError(f"{file} exists already. Choose another name, or delete it first.")
    inspection.verify(paths.database())
    files.copy_database(paths.database(), file)
    screen.say(f"Backed up {screen.size(file.stat().st_size)} to {file}", mark="ok")
