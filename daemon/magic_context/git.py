"""Read-only questions to git."""

import os
import subprocess
from pathlib import Path

from magic_context.errors import UserError

# A repository's own settings can name programs to run, so those that a query would start are off.
_SETTINGS = ("-c", "core.fsmonitor=false", "-c", "log.showSignature=false", "-c", "core.quotePath=false")
_QUIET = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}
# A daemon that was started from a git hook inherits these, which would make every folder that one repository.
_ELSEWHERE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")


def top(folder: Path) -> Path | None:
    """The top of the working tree around a resolved path. A repository at HOME, or above, holds only its own folder."""
    home = Path(os.path.realpath(Path.home()))
    candidates = (folder, *(parent for parent in folder.parents if not home.is_relative_to(parent)))
    return next((each for each in candidates if os.path.lexists(each / ".git")), None)


def ask(root: str, *arguments: str, given: str = "") -> str:
    """Blocks. Raises UserError if git fails or is missing."""
    command = ["git", "-C", root, *_SETTINGS, *arguments]
    environment = {name: value for name, value in os.environ.items() if name not in _ELSEWHERE} | _QUIET
    try:
        done = subprocess.run(command, input=given.encode(), capture_output=True, timeout=60, env=environment)
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise UserError(f"git could not be run ({type(error).__name__}).") from error
    if done.returncode:
        raise UserError("git said: " + done.stderr.decode(errors="replace").strip().partition("\n")[0])
    return done.stdout.decode(errors="replace")
