from pathlib import Path

import click

from magic_context import paths
from magic_context.cli import screen
from magic_context.errors import UserError
from magic_context.rpc import launch


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path), required=False)
@click.option("--salvage", is_flag=True, help="With no backup: start afresh with the memories that can still be read.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def command(file: Path | None, salvage: bool, yes: bool) -> None:
    """Go back to a backup.

    The present database is kept among the backups, so this can be undone. Running hosts reconnect by themselves.
    """
    from magic_context.store import backups

    if bool(file) == salvage:
        known = "".join(f"\n  {path}" for path in backups.existing()[-10:])
        raise UserError("Name a backup file, or pass --salvage." + (f" The data folder has:{known}" if known else ""))
    if file:
        backups.check(file)
    elif not paths.database().exists():
        raise UserError(f"There is nothing to salvage: {paths.database()} does not exist.")
    if screen.interactive():  # nothing is destroyed, so a script need not say --yes
        screen.insist(f"Replace the present database{f' with {file}' if file else ''}?", yes)
    with launch.kept_away("`magic-context restore`"):
        old, saved = (backups.restore(file), {}) if file else backups.salvage()
    if file:
        screen.say(f"Restored {file}.", mark="ok")
    else:
        memories, notes = screen.plural(saved["memory"], "memory", "memories"), screen.plural(saved["note"], "note")
        screen.say(f"Saved {memories} and {notes}.", mark="ok")
        screen.say(*screen.prose("`magic-context import` brings past sessions back from your hosts' files."), indent=2)
    if old:
        screen.say(f"The database as it was is now {screen.tilde(old)}.", indent=2)
