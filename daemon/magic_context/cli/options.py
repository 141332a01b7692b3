"""Options that the everyday commands share."""

import re
import sys
from pathlib import Path
from typing import Any

import click

project = click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    help="The project's folder. Default: the working directory.",
)
everywhere = click.option("--all", "everywhere", is_flag=True, help="Every project.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def where(project: str | None, everywhere: bool = False) -> dict[str, Any]:
    return {"directory": project or str(Path.cwd()), "all_projects": everywhere}


def number(text: str) -> int:
    """An id as our lists print it, with or without its #."""
    if not re.fullmatch("#?[0-9]{1,18}", text):
        raise click.BadParameter(f"{text!r} is not an id. Give the number that the list shows, such as 12.")
    return int(text.removeprefix("#"))


def text(words: tuple[str, ...]) -> str:
    """The words as one text. A lone - stands for standard input."""
    from magic_context import textfile

    return textfile.decode(sys.stdin.buffer.read(), "stdin") if words == ("-",) else " ".join(words)
