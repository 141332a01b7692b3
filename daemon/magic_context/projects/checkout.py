"""What git says about a folder. Everything here blocks, so call it in a thread.

A *checkout* is the top folder of a working tree, or a plain folder that is in none. Its *origin* names the repository
that it is a copy of: the address of its main remote, or a path if it has none or that remote is on this machine.
"""

import contextlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from magic_context import git
from magic_context.errors import UserError
from magic_context.projects import remotes
from magic_context.store.tables.folders import FolderRow


@dataclass(frozen=True)
class Checkout:
    root: str
    origin: str
    others: tuple[str, ...] = ()  # with no remote named origin, the others that could be the main one
    repository: str = ""  # the folder that holds the history, which worktrees share
    first: str = ""  # the first commit; empty for a plain folder
    head: str = ""
    ancestor: str = ""  # the first commit even of a repository at HOME, by which the first release knew a project
    trouble: str = ""  # why git would not answer

    def has(self, commit: str) -> bool:
        """A shallow clone of a repository on this machine may ask that one."""
        places = [self.root, self.origin] if is_local(self.origin) else [self.root]
        return bool(self.first) and any(_answer(at, "cat-file", "-t", "--end-of-options", commit) for at in places)

    def born(self) -> float:
        """When it was made or cloned. Git never touches some of the files that it begins with."""
        with contextlib.suppress(OSError):
            folder = Path(self.repository or self.root)
            return min(entry.lstat().st_mtime for entry in (folder, *folder.iterdir()))
        return 0.0

    def has_left(self, origin: str) -> bool:
        """Whether it is known to have another origin now. A remote on this machine that is gone says nothing."""
        return origin not in (self.origin, *self.others) and not _is_lost(self.origin)

    def is_recorded_in(self, row: FolderRow) -> bool:
        """Whether the row describes this very checkout, and not another that once stood at its path."""
        if row.root != self.root:
            return self.has_moved_from(row)
        same_origin = not self.has_left(row.origin)
        if not row.first or (same_origin and not is_local(row.origin)):
            return True
        return (self.born() <= row.seen and self.has(row.first)) or (same_origin and self.has(row.head))

    def has_moved_from(self, row: FolderRow) -> bool:
        """Only one with no remote needs this: the others are found by their origin."""
        return row.origin == row.root and row.first == self.first and is_gone(row.root) and self.has(row.head)


def is_local(origin: str) -> bool:
    return origin.startswith("/")


def is_gone(folder: str | Path) -> bool:
    return not os.path.isdir(folder)  # noqa: PTH112 (never raises)


def _is_lost(origin: str) -> bool:
    return is_local(origin) and is_gone(origin)


def resolved(directory: str | Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(directory)))  # noqa: PTH111 (never raises)


def root_of(directory: str) -> str:
    """Without asking git. A folder that is gone, such as a removed worktree, is in the repository around it."""
    path = resolved(directory)
    return str(git.top(path) or path)


def _answer(folder: str, *arguments: str) -> str:
    try:
        return git.ask(folder, *arguments).strip()
    except UserError:
        return ""


def _repository(folder: str) -> str:
    common = git.ask(folder, "rev-parse", "--git-common-dir").rstrip("\n")
    return str(resolved(Path(folder, common)))


def _path_of(repository: str) -> str:
    return repository.removesuffix("/.git") or "/"


def _origins(repository: str, visited: tuple[str, ...] = ()) -> list[str]:
    """The likeliest first. A clone of a working repository on this machine has that repository's origin."""
    here = _path_of(repository)
    urls = dict(re.findall(r"(?m)^(.+?)\t(.+) \(fetch\)", git.ask(here, "remote", "-v")))
    names = ["origin"] if "origin" in urls else sorted(urls, key=lambda name: (name == "upstream", name))
    origins = []
    for address in (remotes.address(urls[name]) for name in names):
        if isinstance(address, str):
            origins.append(address)
        elif visited and here == repository:  # a bare repository is a hub of its own, wherever it was filled from
            origins.append(here)
        else:
            origins.append(_local_origin(resolved(Path(here, address.expanduser())), (*visited, here)))
    return origins or [here]


def _local_origin(path: Path, visited: tuple[str, ...]) -> str:
    for folder in (f"{path}/.git", str(path), f"{path}.git"):
        if os.path.isfile(folder) or os.path.isfile(f"{folder}/HEAD"):  # noqa: PTH113 (never raises)
            with contextlib.suppress(UserError):
                repository = _repository(_path_of(folder))
                return min(visited) if _path_of(repository) in visited else _origins(repository, visited)[0]
    return _path_of(str(path))


def origin_now(root: str) -> str:
    """Much cheaper than `locate`. Empty if the repository there, or its remote on this machine, is gone."""
    with contextlib.suppress(UserError):
        if git.top(Path(root)) == Path(root) and not _is_lost(origin := _origins(_repository(root))[0]):
            return origin
    return ""


def _first_commit(folder: str, head: str) -> str:
    # The first-parent root stays the same when an unrelated history is merged in.
    return git.ask(folder, "rev-list", "--first-parent", "--max-parents=0", head).strip()


def locate(directory: str) -> Checkout:
    path = resolved(directory)
    top = git.top(path)
    root = str(top or path)
    try:
        repository = _repository(root)
        head = _answer(root, "rev-parse", "-q", "--verify", "HEAD") or _answer(root, "rev-list", "-1", "--all")
        first = _first_commit(root, head) if head else ""
        if not top or not first:
            return Checkout(root, root, ancestor=first)
        origin, *others = _origins(repository)
        return Checkout(root, origin, tuple(others), repository, first, head, first)
    except UserError as error:
        if top and "not a git repository (or any" not in str(error):
            return Checkout(root, root, trouble=str(error))
        return Checkout(str(path), str(path))
