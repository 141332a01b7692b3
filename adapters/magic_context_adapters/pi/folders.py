"""Where Pi and OMP keep their files."""

import os
from pathlib import Path


def _moved() -> Path | None:
    value = os.environ.get("PI_CODING_AGENT_DIR")  # both hosts obey it
    return Path(value).expanduser().absolute() if value else None


def pi_agent() -> Path:
    return _moved() or Path.home() / ".pi" / "agent"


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
