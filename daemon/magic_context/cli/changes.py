"""Shows and applies what setup and uninstall do to files."""

import difflib
from collections.abc import Callable, Iterable, Sequence

import click

from magic_context import adapter, textfile, wiring
from magic_context.adapter import Adapter, Change
from magic_context.cli import screen
from magic_context.errors import UserError

_MAX_DIFF_LINES = 14


def named(hosts: Sequence[str]) -> list[Adapter]:
    """The adapters that --host names. It may be repeated, hold a list, or give a title: claude, claude-code."""
    titles = {
        spelling: host.name
        for host in adapter.installed()
        for words in [host.title.lower().split()]
        for spelling in (words[0], "-".join(words), " ".join(words))
    } | {name: name for name in adapter.names()}
    names = (name.strip().lower() for each in hosts for name in each.split(","))
    return [adapter.load(name) for name in dict.fromkeys(titles.get(name, name) for name in names)]


def _complete_host(context: object, parameter: object, start: str) -> list[str]:
    return [name for name in adapter.names() if name.startswith(start)]


def host_option(about: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option("--host", "hosts", multiple=True, metavar="NAME", shell_complete=_complete_host, help=about)


def gather(
    hosts: Iterable[Adapter], ask: Callable[[Adapter], list[Change]]
) -> tuple[dict[str, list[Change]], list[str]]:
    """Each host's changes by its name, and the errors. One host's broken file does not hold up the others."""
    planned, errors = {}, []
    for host in hosts:
        try:
            planned[host.name] = ask(host)
        except UserError as error:
            errors.append(f"{host.title}: {error}")
    return planned, errors


def show(change: Change) -> None:
    before = wiring.existing(change.path)
    verb = ("delete", "red") if change.text is None else ("create", "green") if before is None else ("change", "yellow")
    screen.say(verb, " ", screen.tilde(change.path), indent=2)
    screen.say((change.why, "dim"), indent=9)
    if before is None or change.text is None or "magic-context" in change.path.name:
        return  # only the user's own files are worth a diff
    lines = list(difflib.unified_diff(before.splitlines(), change.text.splitlines(), n=0, lineterm=""))[2:]
    lines = [line for line in lines if not line.startswith("@@")]
    for line in lines[:_MAX_DIFF_LINES]:
        screen.say((f"{line[0]} {line[1:200]}", "green" if line[0] == "+" else "red"), indent=9)
    if lines[_MAX_DIFF_LINES:]:
        screen.say((f"and {len(lines) - _MAX_DIFF_LINES} more lines", "dim"), indent=9)


def carry_out(
    hosts: Iterable[Adapter], ask: Callable[[Adapter], list[Change]]
) -> tuple[dict[str, list[Change]], list[str]]:
    """Like `gather`, and makes the changes. It asks anew: a host may have saved its files while the user read."""
    return gather(hosts, lambda host: apply(ask(host)))


def apply(changes: list[Change]) -> list[Change]:
    for change in changes:
        # A dotfile manager's link is emptied, not cut, when only our lines were in its target.
        if change.text is not None or (change.path.is_symlink() and "magic-context" not in change.path.name):
            textfile.write_text(change.path, change.text or "", mode=0o600)  # keys end up in config files
            continue
        try:
            change.path.unlink(missing_ok=True)
        except OSError as error:
            raise UserError(f"Cannot delete {change.path}: {error.strerror}. Delete it by hand.") from error
    return changes
