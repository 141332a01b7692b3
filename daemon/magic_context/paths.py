"""Where our files live. MAGIC_CONTEXT_HOME puts all of them under one folder."""

import os
import sys
from pathlib import Path

NAME = "magic-context"
CONFIG_NAME = "magic-context.jsonc"
_LONGEST_SOCKET = 100  # bytes; macOS allows 104 and Linux 108


def home() -> Path | None:
    value = os.environ.get("MAGIC_CONTEXT_HOME")
    return Path(value).expanduser().absolute() if value else None


def config_file() -> Path:
    import platformdirs

    return (home() or platformdirs.user_config_path(NAME)) / CONFIG_NAME


def data_dir() -> Path:
    if folder := home():
        return folder
    import platformdirs

    return platformdirs.user_data_path(NAME)


def database() -> Path:
    return data_dir() / "magic-context.db"


def backups() -> Path:
    return data_dir() / "backups"


def log_file() -> Path:
    return data_dir() / "daemon.log"


def failures() -> Path:
    return data_dir() / "failures.json"


def work_dir(session_id: int) -> Path:
    """A session's event log, spilled results and journal."""
    return data_dir() / "sessions" / str(session_id)


def socket() -> Path:
    """It follows from the data folder alone, because hosts may disagree about XDG_RUNTIME_DIR and TMPDIR."""
    path = data_dir().resolve() / "daemon.sock"
    if len(bytes(path)) <= _LONGEST_SOCKET:
        return path
    import hashlib

    return Path(f"/tmp/{NAME}-{os.getuid()}") / f"{hashlib.sha256(bytes(path)).hexdigest()[:24]}.sock"


def command() -> list[str]:
    """Starts us without PATH. -P keeps a project's own json.py or select.py from shadowing Python's."""
    return [sys.executable, "-P", "-m", "magic_context"]
