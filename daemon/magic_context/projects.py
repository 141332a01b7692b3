"""A project is a git repository's root commit, else a resolved path."""

import asyncio
import subprocess
from dataclasses import dataclass
from pathlib import Path

from magic_context.daemon import Daemon, Service
from magic_context.store.tables.sessions import ProjectRow


@dataclass(frozen=True)
class Project:
    id: str
    root: str


def _git(directory: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(
            ["git", "-C", directory, *arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=20
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace").strip() if done.returncode == 0 else ""


def identify(directory: str) -> Project:
    path = Path(directory).expanduser().resolve()
    root = Path(_git(path, "rev-parse", "--show-toplevel") or path)
    # The first-parent root stays the same when an unrelated history is merged in.
    commit = _git(root, "rev-list", "--first-parent", "--max-parents=0", "HEAD")
    return Project(f"git:{commit}" if commit else f"dir:{root}", str(root))


class Projects(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self._known: dict[str, Project] = {}

    async def at(self, directory: str) -> Project:
        """The project around a folder, registered in the store."""
        if directory not in self._known:
            project = await asyncio.to_thread(identify, directory)
            await self.daemon.store.write(ProjectRow.replace(id=project.id, root=project.root).execute)
            self._known[directory] = project
        return self._known[directory]
