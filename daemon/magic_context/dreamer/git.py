"""Read-only questions to git."""

import os
import subprocess

from magic_context.errors import UserError


def ask(root: str, *arguments: str) -> str:
    """Blocks. A repository's own settings can name programs to run, so those that a query would start are off."""
    command = ["git", "-C", root, "-c", "core.fsmonitor=false", "-c", "log.showSignature=false", *arguments]
    environment = os.environ | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=30, env=environment)
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise UserError(f"git could not be run ({type(error).__name__}).") from error
    if done.returncode:
        raise UserError("git said: " + done.stderr.decode(errors="replace").strip().partition("\n")[0])
    return done.stdout.decode(errors="replace")
