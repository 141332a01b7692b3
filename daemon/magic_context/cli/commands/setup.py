import os
import shutil
import sysconfig

import click

from magic_context import __version__, adapter, paths, wiring
from magic_context.adapter import Adapter, Change
from magic_context.cli import aliases, changes, screen
from magic_context.config import places
from magic_context.errors import UserError
from magic_context.rpc import launch


@click.command()
@changes.host_option("pi, omp, opencode, codex or ck-mc (Claude Code), even if not found.")
@click.option("--yes", "-y", is_flag=True, help="Make the changes without asking.")
@click.option("--dry-run", is_flag=True, help="Only show the changes.")
@click.option(
    "--aliases/--no-aliases",
    "with_aliases",
    default=None,
    help="Add shell aliases that start `claude` and `codex` behind the gateway. Default: ask, and with --yes add none.",
)
def command(hosts: tuple[str, ...], yes: bool, dry_run: bool, with_aliases: bool | None) -> None:
    """Wire your coding agents in.

    Finds the hosts on this machine, shows what it will change, and ends with a sample session if none is stored yet.
    It is safe to repeat. With no terminal and no --yes, it changes no host's files.
    """
    from magic_context.cli import demo, semantic

    chosen = changes.named(hosts) or [each for each in adapter.installed() if each.installer.detected()]
    screen.say((f"Magic Context {__version__}", "bold"))
    planned, errors = changes.gather(chosen, _install)
    chosen = [host for host in chosen if host.name in planned]
    remedies = [remedy for host in chosen for remedy in _show_host(host, planned[host.name])]
    if not chosen and not errors:
        screen.heading("Hosts")
        screen.finding("note", f"None found. We work with {', '.join(each.title for each in adapter.installed())}.")
    if own := _own_files():
        screen.heading("Settings")
        for change in own:
            changes.show(change)
    screen.say()
    accepted = dry_run or not any(planned.values()) or screen.agreed("Make these changes?", yes)
    if dry_run:
        errors += _offer_aliases(chosen, with_aliases, yes, dry_run)
        screen.say("This was a dry run: nothing was changed.")
    elif not accepted and screen.interactive():
        screen.say("Nothing was changed.")
    else:
        _make_data_folder()
        changes.apply(own)
        if accepted:
            made, failures = changes.carry_out(chosen, _install)
            chosen, errors = [host for host in chosen if host.name in made], errors + failures
            if not errors:
                screen.say("Done." if own or any(made.values()) else "Nothing to change.", mark="ok")
        else:
            screen.say("No host was changed, because there is no terminal to ask on.", mark="warning")
        errors += _offer_aliases(chosen, with_aliases, yes, dry_run) + _offer_import(yes) + semantic.offer(yes)
        demo.show()
        if chosen or not errors:
            _show_next(chosen, accepted, remedies)
    if errors:
        raise UserError("\n".join(errors))


def _install(host: Adapter) -> list[Change]:
    return host.installer.install(paths.command())


def _show_host(host: Adapter, planned: list[Change]) -> list[str]:
    """Returns what the user must do about the host's other plugins."""
    screen.heading(host.title)
    for change in planned:
        changes.show(change)
    if not planned:
        screen.finding("ok", "Up to date.")
    conflicts = [found for found in host.installer.check(paths.command()) if isinstance(found, wiring.Conflict)]
    for found in conflicts:
        screen.finding(found.level, found.text, found.remedy)
    return [f"Remove the other plugin named above before you restart {host.title}."] if conflicts else []


def _own_files() -> list[Change]:
    from magic_context.config import reference

    config = paths.config_file()
    if config.parent.exists() and not os.access(config.parent, os.W_OK):
        return []  # managed by something else, and neither file is needed
    example = [] if config.exists() else wiring.change(config, reference.example(), "every setting, commented out")
    schema = config.with_name(reference.SCHEMA_NAME)
    return example + wiring.change(schema, reference.schema(), "lets your editor check and complete the settings")


def _make_data_folder() -> None:
    """Before the settings are written: they may share it, and it must be private."""
    try:
        paths.data_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(launch.cannot_write(error)) from error
    places.note()


def _offer_aliases(hosts: list[Adapter], wanted: bool | None, yes: bool, dry_run: bool) -> list[str]:
    """Returns what went wrong. They change what a command does, so they are asked about by themselves."""
    try:
        programs = [host.program for host in hosts if host.program and not aliases.is_set(host.program)]
        if wanted is False or not programs:
            return []
        screen.heading("Shell aliases")
        for program in programs:
            if not aliases.shell_file():
                screen.finding(
                    "note", f"In your shell, make `{program}` an alias for `magic-context run -- {program}`."
                )
            elif aliases.is_taken(program):
                screen.finding("note", f"You have your own `{program}`. Put `magic-context run --` in front within it.")
        for change in aliases.add(programs):
            changes.show(change)
            if not dry_run and (wanted or (not yes and screen.agreed("  Add them?", False))):
                changes.apply(aliases.add(programs))
                screen.finding("ok", "Added. They hold in new terminals.")
            elif not wanted:
                screen.say(*screen.prose("To add them: `magic-context setup --aliases`"), indent=4)
    except UserError as error:
        if wanted:
            return [str(error)]
        screen.finding("note", f"No shell alias can be added. {error}")
    return []


def _offer_import(yes: bool) -> list[str]:
    """Returns what went wrong, which must not keep the user from the rest of setup."""
    from magic_context.cli import cortexkit

    if not cortexkit.waiting():
        return []
    screen.heading("The original Magic Context")
    screen.finding("note", "Its memories, notes and settings can be copied over. Its own files stay as they are.")
    if not yes and screen.agreed("  Copy them now?", False):
        try:
            cortexkit.run()
        except UserError as error:
            return [str(error)]
    else:
        screen.say(*screen.prose("To do that: `magic-context import --from cortexkit`"), indent=4)
    return []


def _show_next(hosts: list[Adapter], accepted: bool, remedies: list[str]) -> None:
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
