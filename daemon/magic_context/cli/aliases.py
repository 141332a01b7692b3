"""Shell aliases that start a host behind the gateway. Each is one marked line in the shell's own start-up file."""

import os
import re
import shlex
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from magic_context import paths, wiring
from magic_context.adapter import Change

_MARK = "  # added by magic-context setup"


def _files() -> dict[str, Path]:
    """By shell. A terminal on macOS starts bash as a login shell, which reads only the first profile that it finds."""
    home = Path.home()
    profiles = [home / name for name in (".bash_profile", ".bash_login", ".profile")]
    profile = next(filter(Path.exists, profiles), profiles[0])
    return {
        "bash": profile if sys.platform == "darwin" else home / ".bashrc",
        "zsh": Path(os.environ.get("ZDOTDIR") or home) / ".zshrc",
        "fish": Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config") / "fish/config.fish",
    }


def shell_file() -> Path | None:
    """None for a shell that we do not know."""
    return _files().get(Path(os.environ.get("SHELL", "")).name)


def _line(program: str) -> str:
    """It holds only while we are installed, so that the host still starts when we are gone."""
    script = Path(sysconfig.get_path("scripts"), paths.NAME)
    command = [str(script)] if script.exists() else paths.command()
    alias = shlex.quote(shlex.join([*command, "run", "--", program]))
    return f"test -x {shlex.quote(command[0])} && alias {program}={alias}{_MARK}"


def _without(text: str, programs: Iterable[str]) -> str:
    for program in programs:
        text = re.sub(rf"(?m)^.* alias {re.escape(program)}=.*{_MARK}\r?(\n|\Z)", "", text)
    return text


def _text() -> str:
    file = shell_file()
    return (wiring.existing(file) if file else None) or ""


def is_set(program: str) -> bool:
    return _line(program) in _text()


def is_taken(program: str) -> bool:
    """Whether the user has an alias or a function of that name. Ours would hide it."""
    name = re.escape(program)
    return bool(re.search(rf"(?m)^\s*(?:(?:alias|function|abbr(?: -\S+)*) +{name}[= (\n]|{name} *\(\))", _text()))


def add(programs: Iterable[str]) -> list[Change]:
    wanted = [program for program in programs if not (is_set(program) or is_taken(program))]
    if not wanted or not (file := shell_file()):
        return []
    text = _without(_text(), wanted)  # those of an earlier installation
    text += "\n" * bool(text and not text.endswith("\n")) + "".join(f"{_line(program)}\n" for program in wanted)
    return [Change(file, text, f"start {' and '.join(f'`{program}`' for program in wanted)} behind the gateway")]


def remove(program: str) -> list[Change]:
    """From every shell's file, since the user may have changed shells."""
    found = []
    for file in filter(Path.exists, _files().values()):
        if _MARK.encode() in file.read_bytes() and (text := wiring.existing(file)) is not None:
            found += wiring.change(file, _without(text, [program]), f"remove the alias for `{program}`")
    return found
