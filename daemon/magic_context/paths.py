"""Where our files live. MAGIC_CONTEXT_HOME puts all of them under one folder."""

import os
from pathlib import Path

import platformdirs

NAME = "magic-context"


def _home() -> Path | None:
    value = os.environ.get("MAGIC_CONTEXT_HOME")
    return Path(value).expanduser().absolute() if value else None


def config_file() -> Path:
    return (_home() or platformdirs.user_config_path(NAME)) / "magic-context.jsonc"


def data_dir() -> Path:
    return _home() or platformdirs.user_data_path(NAME)


def database() -> Path:
    return data_dir() / "magic-context.db"


def work_dir(session_id: int) -> Path:
    """A session's event log, spilled results and journal."""
    return data_dir() / "sessions" / str(session_id)
