import re
import time
from collections.abc import Iterable, Iterator

import click

from magic_context import paths

_COLOURS = {"WARNING": "yellow", "ERROR": "red"}


@click.command()
@click.option("--follow", "-f", is_flag=True, help="Keep printing new lines.")
@click.option("--session", metavar="ID", help="Only this session's lines: our number for it, or the host's id.")
@click.option("--lines", "-n", type=click.IntRange(0), default=200, show_default=True, help="How many; 0 for all.")
def command(follow: bool, session: str | None, lines: int) -> None:
    """Show the log of rebuilds, summaries and errors."""
    from magic_context import logs

    wanted = _pattern(session)
    seen = _position()
    past = (line for path in logs.files() for line in path.read_text("utf-8", "replace").splitlines())
    shown = list(_matching(past, wanted))[-lines:]
    if not shown and not follow:
        click.echo(f"The log has no lines{f' for session {session}' if session else ' yet'}.", err=True)
    for line in shown:
        _print(line)
    if follow:
        try:
            for line in _matching(_new_lines(seen), wanted):
                _print(line)
        except KeyboardInterrupt:
            pass


def _pattern(session: str | None) -> re.Pattern[str]:
    if not session:
        return re.compile("")
    from magic_context.store import inspection

    names = [session] if session.isdigit() else [session, *map(str, inspection.sessions_called(session))]
    return re.compile(rf"\bsession=({'|'.join(map(re.escape, names))})\b")


def _matching(lines: Iterable[str], wanted: re.Pattern[str]) -> Iterator[str]:
    keep = not wanted.pattern
    for line in lines:
        keep = keep if line.startswith(" ") else bool(wanted.search(line))  # a traceback goes with its first line
        if keep:
            yield line


def _position() -> tuple[int, int]:
    try:
        found = paths.log_file().stat()
    except OSError:
        return 0, 0
    return found.st_ino, found.st_size


def _new_lines(seen: tuple[int, int]) -> Iterator[str]:
    while True:
        time.sleep(0.25)
        now = _position()
        if now != seen and now[1]:
            start = seen[1] if now[0] == seen[0] and now[1] > seen[1] else 0  # else the log was rotated
            with paths.log_file().open("rb") as file:
                file.seek(start)
                yield from file.read(now[1] - start).decode(errors="replace").splitlines()
        seen = now


def _print(line: str) -> None:
    level = line[20:27].strip()
    click.echo(click.style(line, fg=_COLOURS[level]) if level in _COLOURS else line)
