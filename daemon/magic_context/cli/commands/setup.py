from typing import TYPE_CHECKING

import click

from magic_context import __version__, paths
from magic_context.cli import screen
from magic_context.errors import UserError

if TYPE_CHECKING:
    from magic_context.adapter import Adapter, Change


@click.command()
@click.option("--host", "hosts", multiple=True, metavar="NAME", help="pi, omp, opencode or ck-mc, even if not found.")
@click.option("--yes", "-y", is_flag=True, help="Make the changes without asking.")
@click.option("--dry-run", is_flag=True, help="Only show the changes.")
def command(hosts: tuple[str, ...], yes: bool, dry_run: bool) -> None:
    """Wire your coding agents in.

    Finds the hosts on this machine, shows what it will change, and ends with a sample session. It is safe to repeat.
    With no terminal and no --yes, it changes no host's files.
    """
    from magic_context import adapter
    from magic_context.cli import changes, demo

    chosen = changes.named(hosts) or [each for each in adapter.installed() if each.installer.detected()]
    screen.say((f"Magic Context {__version__}", "bold"))
    planned, errors = changes.gather(chosen, lambda host: host.installer.install(paths.command()))
    chosen = [host for host in chosen if host.name in planned]
    remedies = [remedy for host in chosen for remedy in _show_host(host, planned[host.name])]
    if not chosen and not errors:
        screen.heading("Hosts")
        screen.finding("note", f"None found. We work with {', '.join(each.title for each in adapter.installed())}.")
    if own := _own_files():
        screen.heading("Settings")
        for change in own:
            changes.show(change)
    theirs = [change for each in planned.values() for change in each]
    screen.say()
    if dry_run:
        screen.say("This was a dry run: nothing was changed.")
    else:
        accepted = not theirs or screen.agreed("Make these changes?", yes)
        if not accepted and screen.interactive():
            screen.say("Nothing was changed.")
            return
        _make_data_folder()
        changes.apply(own + theirs if accepted else own)
        if accepted:
            screen.say("Done." if own or theirs else "Nothing to change.", mark="ok")
        else:
            screen.say("No host was changed, because there is no terminal to ask on.", mark="warning")
        _offer_import(yes)
        demo.show()
        _show_next(chosen, accepted, remedies)
    if errors:
        raise UserError("\n".join(errors))


def _show_host(host: "Adapter", planned: "list[Change]") -> list[str]:
    """Returns what the user must do about the host's other plugins."""
    from magic_context.cli import changes
    from magic_context.wiring import Conflict

    screen.heading(host.title)
    for change in planned:
        changes.show(change)
    if not planned:
        screen.finding("ok", "Up to date.")
    conflicts = [found for found in host.installer.check(paths.command()) if isinstance(found, Conflict)]
    for found in conflicts:
        screen.finding(found.level, found.text, found.remedy)
    return [f"Remove the other plugin named above before you restart {host.title}."] if conflicts else []


def _own_files() -> "list[Change]":
    import os

    from magic_context import wiring
    from magic_context.config import reference

    config = paths.config_file()
    if config.parent.exists() and not os.access(config.parent, os.W_OK):
        return []  # managed by something else, and neither file is needed
    example = [] if config.exists() else wiring.change(config, reference.example(), "every setting, commented out")
    schema = config.with_name(reference.SCHEMA_NAME)
    return example + wiring.change(schema, reference.schema(), "lets your editor check and complete the settings")


def _make_data_folder() -> None:
    """Before the settings are written: they may share it, and it must be private."""
    from magic_context.rpc import launch

    try:
        paths.data_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(launch.cannot_write(error)) from error


def _offer_import(yes: bool) -> None:
    from magic_context.cli import cortexkit

    if not cortexkit.waiting():
        return
    screen.heading("The original Magic Context")
    screen.finding("note", "Its memories, notes and settings can be copied over. Its own files stay as they are.")
    if not yes and screen.agreed("  Copy them now?", False):
        cortexkit.run()
    else:
        screen.say(*screen.prose("To do that: `magic-context import --from cortexkit`"), indent=4)


def _show_next(hosts: "list[Adapter]", accepted: bool, remedies: list[str]) -> None:
    import shutil
    import sysconfig

    if not accepted:
        steps = ["Run `magic-context setup --yes` to make the changes above."]
    elif hosts:
        steps = [host.next_step or f"Restart {host.title}." for host in hosts]
    else:
        steps = ["Install a host, then run `magic-context setup` again."]
    steps.append("`magic-context status` shows what it saves, and `magic-context doctor` checks it all.")
    if not shutil.which("magic-context"):
        steps.append(
            f"The command is in {sysconfig.get_path('scripts')}, which is not on your PATH. Hosts do not need it."
        )
    screen.heading("Next")
    for remedy in remedies:
        screen.finding("warning", remedy)
    for step in steps:
        screen.finding("note", step)
