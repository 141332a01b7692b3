"""Every place where one of the user's programs expects their config file. Light to import.

The place depends on XDG_CONFIG_HOME, which a shell, an editor and a service manager may each set differently, while
they all share one daemon.
"""

import contextlib
import os
from pathlib import Path

from magic_context import paths


def _list_file() -> Path:
    return paths.data_dir() / "config-files.txt"


def _noted() -> list[Path]:
    try:
        return [Path(os.fsdecode(line)) for line in _list_file().read_bytes().splitlines() if line]
    except OSError:
        return []


def note() -> None:
    """Let the daemon know where this process looks."""
    if not paths.home() and (file := paths.config_file()) not in _noted():
        with contextlib.suppress(OSError):  # whoever needs the data folder says what is wrong with it
            paths.data_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
            with _list_file().open("ab") as listed:
                listed.write(bytes(file) + b"\n")


def usual() -> Path:
    """Where it is without XDG_CONFIG_HOME."""
    folder = "Library/Application Support" if os.uname().sysname == "Darwin" else ".config"
    return Path.home() / folder / paths.NAME / paths.CONFIG_NAME


def known() -> list[Path]:
    return [] if paths.home() else list(dict.fromkeys((usual(), *_noted())))
