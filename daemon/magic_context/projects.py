"""A project is a git repository's root commit, else a resolved path."""

import asyncio
import subprocess
from dataclasses import dataclass
from pathlib import Path

from magic_context.daemon import Daemon, Service
from magic_context.memory.workspaces import adopt
from magic_context.store.tables.sessions import ProjectRow, SessionRow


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


def _register(project: Project) -> bool:
    """A folder's first commit changes its id. Returns whether the project took over what the folder had."""
    ProjectRow.replace(id=project.id, root=project.root).execute()
    folder = f"dir:{project.root}"
    if project.id == folder or not ProjectRow.get_or_none(ProjectRow.id == folder):
        return False
    adopt(folder, project.id)
    SessionRow.update(project=project.id).where(SessionRow.project == folder).execute()
    ProjectRow.delete_by_id(folder)
    return True


class Projects(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self._known: dict[str, Project] = {}

    async def at(self, directory: str) -> Project:
        """The project around a folder, registered in the store."""
        known = self._known.get(directory)
        if known is None or (known.id.startswith("dir:") and Path(known.root, ".git").exists()):
            project = await asyncio.to_thread(identify, directory)
            if await self.daemon.store.write(_register, project):
                self._known = {name: project if old.root == project.root else old for name, old in self._known.items()}
                self.daemon.changed("memory")
            self._known[directory] = project
        return self._known[directory]
