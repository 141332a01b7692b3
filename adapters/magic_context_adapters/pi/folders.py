"""Where Pi and OMP keep their files."""

import contextlib
import os
from pathlib import Path

from magic_context.config import jsonc
from magic_context.errors import UserError


def _moved() -> Path | None:
    value = os.environ.get("PI_CODING_AGENT_DIR")  # both hosts obey it
    return Path(value).expanduser().absolute() if value else None


def pi_agent() -> Path:
    return _moved() or Path.home() / ".pi" / "agent"


def _named(*names: object) -> list[Path]:
    return [Path(os.path.expanduser(name)).absolute() for name in names if name and isinstance(name, str)]  # noqa: PTH111


def shared_sessions() -> list[Path]:
    """Both hosts obey this variable."""
    return _named(os.environ.get("PI_CODING_AGENT_SESSION_DIR"))


def pi_chosen_sessions() -> list[Path]:
    """The folders that the user's and this project's settings name."""
    chosen = []
    for folder in (pi_agent(), Path.cwd() / ".pi"):
        with contextlib.suppress(UserError, AttributeError):  # Pi will complain of its own file
            chosen += _named(jsonc.load(folder / "settings.json").get("sessionDir"))
    return chosen


def _omp_profile() -> Path:
    name = os.environ.get("OMP_PROFILE", os.environ.get("PI_PROFILE", "")).strip()
    return Path() if name in ("", "default") else Path("profiles", name)


def omp_root() -> Path:
    return Path.home() / (os.environ.get("PI_CONFIG_DIR") or ".omp") / _omp_profile()


def omp_agent() -> Path:
    return (None if _omp_profile().parts else _moved()) or omp_root() / "agent"


def omp_data() -> Path:
    """Sessions and blobs. OMP uses its XDG folder only once that exists."""
    base = os.environ.get("XDG_DATA_HOME")
    if base and not _moved() and (folder := Path(base, "omp") / _omp_profile()).exists():
        return folder
    return omp_agent()
