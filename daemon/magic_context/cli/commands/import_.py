from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from magic_context.cli.screen import plural
from magic_context.errors import UserError

_SUFFIXES = (".jsonl", ".json", ".db", ".sqlite", ".sqlite3")  # of the files that are looked at in a folder
_LISTED = 5


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if path.is_dir():
            yield from sorted(file for file in path.rglob("*") if file.is_file())
        else:
            yield path


def _some(names: Sequence[object]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(map(str, names[:_LISTED])) + more


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path), metavar="[PATH]...")
@click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    help="File the sessions under this folder's project, whatever folder they name.",
)
@click.option(
    "--from",
    "origin",
    type=click.Choice(["cortexkit"]),
    help="Copy the original Magic Context's memories, notes and settings instead.",
)
def command(paths: tuple[Path, ...], project: str | None, origin: str | None) -> None:
    """Make past sessions searchable.

    PATH is a session file or a folder of them; without one, every host's own sessions are found. The files are only
    read and no language model is called. It is safe to interrupt and to repeat: only new messages are added.
    """
    if origin:
        from magic_context.cli import cortexkit

        cortexkit.run(paths, project)
    else:
        _import_sessions(paths, project)


def _import_sessions(paths: Sequence[Path], project: str | None) -> None:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from magic_context import adapter
    from magic_context.cli.session_files import host_of, unrecognised
    from magic_context.rpc.client import Refused, call

    adapters = adapter.installed()
    files: dict[Path, adapter.Adapter | None] = dict.fromkeys(_files(paths))
    others = [path for path in files if path not in paths and path.suffix.lower() not in _SUFFIXES]
    for path in others:
        del files[path]
    if not paths:
        files = {path: each for each in adapters for path in each.reader.find()}
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    sessions = messages = failed = 0
    directories: dict[str, None] = {}
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), Progress.get_default_columns()[-1])
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        for number, path in enumerate(progress.track(files, description="Importing"), 1):
            if not console.is_terminal and (number == 1 or number % 100 == 0):
                console.print(f"Importing file {number:,} of {len(files):,}")
            if not (host := files[path] or host_of(path, adapters)):
                console.print(f"Skipped {unrecognised(path, adapters)}")
                failed += path in paths
                continue
            try:
                done = call("search.import", {"path": str(path.absolute()), "host": host.name, "directory": project})
            except Refused as error:
                console.print(f"Skipped {error}" if str(path.absolute()) in str(error) else f"Skipped {path}: {error}")
                failed += 1
                continue
            warnings = list(dict.fromkeys(done["warnings"]))
            for warning in warnings[:_LISTED]:
                console.print(warning)
            if len(warnings) > _LISTED:
                console.print(f"{path}: and {len(warnings) - _LISTED:,} more warnings")
            sessions, messages = sessions + done["sessions"], messages + done["messages"]
            directories |= dict.fromkeys(done["directories"])
    if others:
        kinds = ", ".join(_SUFFIXES)
        console.print(f"Skipped {_some(others)}: in a folder, only {kinds} files are read. Name another by itself.")
    if sessions:
        click.echo(f"Imported {plural(messages, 'new message')} from {plural(sessions, 'session')}.")
        click.echo(f"Run `magic-context search` in {_some(list(directories))}.")
    if failed:
        raise UserError(f"{plural(failed, 'file')} could not be imported; see above.")
    if not sessions and paths:
        raise UserError(f"No session was imported from {', '.join(map(str, paths))}. Name a host's session files.")
    if not sessions:
        click.echo("No past sessions were found. If they are somewhere unusual, name their folder.")
