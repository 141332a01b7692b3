"""Where OpenCode keeps its files. It uses the XDG folders on macOS too."""

import os
from pathlib import Path


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default) / "opencode"


def config_dir() -> Path:
    """Version 1 reads a chosen folder as well as the usual one, and version 2 instead of it."""
    chosen = os.environ.get("OPENCODE_CONFIG_DIR")
    return Path(chosen).absolute() if chosen else _folder("XDG_CONFIG_HOME", ".config")


def data_dir() -> Path:
    return _folder("XDG_DATA_HOME", ".local/share")
