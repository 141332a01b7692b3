"""How the commands that set up and look after Magic Context draw."""

import functools
import json
import re
import sys
from typing import TYPE_CHECKING, Any

import click

from magic_context.base.phrases import duration as duration
from magic_context.base.phrases import plural as plural
from magic_context.base.phrases import tilde as tilde

if TYPE_CHECKING:
    from rich.console import Console

Span = str | tuple[str, str]  # text, or text and a rich style

_CONTROL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MARKS = {"ok": ("✓", "green"), "warning": ("!", "bold yellow"), "error": ("✗", "bold red"), "note": ("·", "dim")}


@functools.cache
def _console() -> "Console":
    from rich.console import Console

    return Console(highlight=False)


def say(*spans: Span, indent: int = 0, mark: str = "", lead: str = "") -> None:
    """One paragraph. A terminal wraps it under its own start; a pipe gets it on one line."""
    from rich.table import Table
    from rich.text import Text

    console = _console()
    start = Text.assemble(" " * indent, lead, *((_MARKS[mark], " ") if mark else ()))
    text = Text.assemble(*spans)
    if console.is_terminal and start.cell_len + text.cell_len > console.width:
        grid = Table.grid()
        grid.add_column(no_wrap=True, width=start.cell_len)
        grid.add_column(overflow="fold")
        grid.add_row(start, text)
        console.print(grid)
    else:
        console.print(start + text, soft_wrap=True)


def row(columns: str, text: str, aside: str = "") -> None:
    """One entry of a list. A terminal wraps its text beside the columns."""
    say(text, (aside, "dim"), lead=columns)


def harmless(text: str) -> str:
    """Stored text must not drive the terminal."""
    return _CONTROL.sub("", text)


def heading(text: str) -> None:
    say()
    say((text, "bold"))


def finding(level: str, text: str, remedy: str = "") -> None:
    say(*prose(text), indent=2, mark=level)
    if remedy:
        say(*prose(remedy), indent=4)


def prose(text: str) -> list[Span]:
    """Colour what stands in backquotes, and shorten the home folder."""
    pieces = tilde(text).split("`")
    if not _console().color_system:
        return [tilde(text)]
    return [(piece, "cyan") if index % 2 else piece for index, piece in enumerate(pieces)]


def print_json(value: Any) -> None:
    """As UTF-8 whatever the locale, since a program reads it."""
    click.echo(json.dumps(value, indent=2, ensure_ascii=False).encode(errors="backslashreplace"))


def interactive() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def agreed(question: str, yes: bool, *, default: bool = True) -> bool:
    """Ask, unless --yes has answered. With no terminal the answer is no, and nothing waits."""
    return yes or (interactive() and click.confirm(question, default=default))


def insist(question: str, yes: bool, *, default: bool = False) -> None:
    if not agreed(question, yes, default=default):
        raise click.ClickException("Nothing was changed." + ("" if interactive() else " Add --yes to go ahead."))


def size(count: float) -> str:
    for unit in ("bytes", "kB", "MB"):
        if count < 999.5:
            return f"{count:.0f} {unit}" if count >= 10 or unit == "bytes" else f"{count:.1f} {unit}"
        count /= 1000
    return f"{count:.1f} GB"
