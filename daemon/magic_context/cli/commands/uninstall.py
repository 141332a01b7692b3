import click

from magic_context import adapter, paths
from magic_context.adapter import Adapter, Change
from magic_context.cli import aliases, changes, screen
from magic_context.errors import UserError
from magic_context.rpc import launch


@click.command()
@changes.host_option("Only this host. Without it, all of them.")
@click.option("--yes", "-y", is_flag=True, help="Make the changes without asking.")
@click.option("--dry-run", is_flag=True, help="Only show the changes.")
def command(hosts: tuple[str, ...], yes: bool, dry_run: bool) -> None:
    """Undo what setup did, and keep your data."""
    chosen = changes.named(hosts) or adapter.installed()
    planned, errors = changes.gather(chosen, _undo)
    wired = [host for host in chosen if planned.get(host.name)]
    for host in wired:
        screen.say((host.title, "bold"))
        for change in planned[host.name]:
            changes.show(change)
        screen.say()
    if not wired:
        screen.say("There is nothing to undo.")
    elif dry_run:
        screen.say("This was a dry run: nothing was changed.")
    else:
        screen.insist("Make these changes?", yes, default=True)
        made, failures = changes.carry_out(wired, _undo)
        errors += failures
        if made:
            screen.say(f"Done. Restart {' and '.join(host.title for host in wired if host.name in made)}.", mark="ok")
        screen.say(f"Your sessions and memories stay in {screen.tilde(paths.data_dir())}.", indent=2)
    if not hosts and not dry_run:
        launch.stop("`magic-context uninstall`")
    if errors:
        raise UserError("\n".join(errors))


def _undo(host: Adapter) -> list[Change]:
    return host.installer.uninstall() + (aliases.remove(host.program) if host.program else [])
