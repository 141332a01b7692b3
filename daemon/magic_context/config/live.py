"""The settings in force: the user's file, overlaid by the project's."""

import fnmatch
import hashlib
import os
import stat
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from magic_context import git, paths, textfile
from magic_context.config import keys, layer, places
from magic_context.config.layer import Layer, Problem
from magic_context.config.settings import Settings
from magic_context.errors import UserError

_MAX_BYTES = 100_000  # it is read on the event loop, and a project's is not trusted


def disabled() -> bool:
    """Whether this process has opted out. The shared daemon never inherits the variable."""
    return os.environ.get("MAGIC_CONTEXT_DISABLE", "").strip().lower() not in ("", "0", "false", "no", "off")


def last_good_file(config: Path) -> Path:
    """A copy of the user's file, so that a typo does not undo `exclude_projects` when the daemon restarts."""
    is_usual = paths.home() or config == places.usual()
    suffix = "" if is_usual else f"-{hashlib.sha256(bytes(config)).hexdigest()[:8]}"
    return paths.data_dir() / f"last-good-config{suffix}.jsonc"


def _resolved(directory: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(directory)))  # noqa: PTH111 (never raises)


def project_file(directory: str) -> Path:
    """The project's config file, or the place for one."""
    start = _resolved(directory)
    root = git.top(start) or start
    nested, loose = root / ".magic-context" / paths.CONFIG_NAME, root / paths.CONFIG_NAME
    return loose if os.path.lexists(loose) and not os.path.lexists(nested) else nested


def _repository_of_worktree(place: Path) -> list[Path]:
    """A worktree's `.git` is a file that points into the repository that it belongs to."""
    top = git.top(place)
    pointer = _contents(top / ".git") if top else ""
    if top and isinstance(pointer, bytes) and pointer.startswith(b"gitdir: ") and b"\0" not in pointer:
        return [_resolved(str(top / os.fsdecode(pointer.removeprefix(b"gitdir: ").strip())))]
    return []


def _contents(path: Path) -> bytes | str:
    """The file's bytes, none if it is absent, or why it cannot be read."""
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode) or found.st_size > _MAX_BYTES:
            return "it must be a plain file of at most 100 kB"
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except OSError as error:
        return str(error.strerror)


@dataclass(frozen=True)
class Resolved:
    settings: Settings
    layers: list[Layer]  # the user's, then the project's; each holds only what took effect

    @property
    def problems(self) -> list[Problem]:
        return [problem for each in self.layers for problem in each.problems]


class Config:
    """Compares the files' bytes on every call, so that a host started right after an edit sees it."""

    def __init__(self) -> None:
        self.listener: Callable[[Layer | None, Layer], None] | None = None  # hears of each load, on the caller's thread
        self._user_file = paths.config_file()
        self._user_files: set[Path] = set()
        self._lock = threading.Lock()
        self._files: dict[Path, tuple[bytes | str, Layer]] = {}
        self._merged: dict[Path | None, Resolved] = {}

    def get(self, directory: str | None = None) -> Settings:
        """The user's settings, overlaid by those of the project around `directory`. Cheap enough for every request."""
        return self.resolve(directory).settings

    def resolve(self, directory: str | None = None) -> Resolved:
        path = project_file(directory) if directory else None
        if path and os.path.exists(path) and os.path.realpath(path) == os.path.realpath(self._user_file):  # noqa: PTH110
            path = None
        with self._lock:
            user, project = self._load(self._user_file, user=True), self._load(path) if path else None
            if path not in self._merged:
                layers = [user, _permitted(project, user)] if project else [user]
                values = {name: value for each in layers for name, value in each.values.items()}
                self._merged[path] = Resolved(layer.build(values), layers)
            return self._merged[path]

    def refresh(self) -> None:
        """Look again at every file that was ever asked for."""
        with self._lock:
            for path in list(self._files):
                self._load(path, user=path in self._user_files)

    def elsewhere(self) -> list[Layer]:
        """The user's files that programs with another XDG_CONFIG_HOME read. Only their exclusions apply here."""
        own = os.path.realpath(self._user_file)
        with self._lock:
            return [self._load(path, user=True) for path in places.known() if os.path.realpath(path) != own]

    def excludes(self, directory: str) -> bool:
        """Whether to leave this folder alone."""
        return disabled() or self.lists(directory)

    def lists(self, directory: str) -> bool:
        """Whether the folder, or the repository whose worktree it is, is or lies in one of `exclude_projects`."""
        others = (entry for each in self.elsewhere() for entry in each.values.get(("exclude_projects",), ()))
        entries = [entry for entry in (*self.get().exclude_projects, *others) if entry]
        if not entries:
            return False
        patterns = [_resolved(entry if entry[0] == "~" else str(Path.home() / entry)) for entry in entries]
        place = _resolved(directory)
        return any(
            folder == pattern or fnmatch.fnmatchcase(str(folder), str(pattern))
            for start in (place, *_repository_of_worktree(place))
            for pattern in patterns
            for folder in (start, *start.parents)
        )

    def close(self) -> None:
        self.listener = None

    def _load(self, path: Path, *, user: bool = False) -> Layer:
        contents = _contents(path)
        known, before = self._files.get(path, (None, None))
        if known and not contents:
            time.sleep(0.05)  # some editors empty or remove the file for an instant while they save
            contents = _contents(path)
        if before and contents == known:
            return before
        if user:
            self._user_files.add(path)
        loaded = _parse(contents, path, user, before)
        if user and loaded.failed and not before:
            loaded = _parse(contents, path, user, _parse(_contents(last_good_file(path)), path, user, None))
        self._files[path] = contents, loaded
        self._merged.clear()
        if self.listener:
            self.listener(before, loaded)
        return loaded


def _parse(contents: bytes | str, path: Path, user: bool, before: Layer | None) -> Layer:
    last_good = before.values if before else {}
    try:
        if isinstance(contents, str):
            raise UserError(f"Cannot read {path}: {contents}.")
        parsed = layer.parse(textfile.decode(contents, path), path, user=user, last_good=last_good)
    except UserError as error:
        parsed = layer.broken(path, error, last_good)
    except RecursionError:
        parsed = layer.broken(path, UserError(f"{path}: it is nested too deeply."), last_good)
    if before and parsed.failed:
        parsed.written = before.written | parsed.written
    return parsed


def _permitted(project: Layer, user: Layer) -> Layer:
    """The project's layer without the values that lower what it may only raise."""
    result = Layer(project.path, {}, list(project.problems))
    for name, value in project.values.items():
        key = keys.find(name)
        if key and key.has("raise-only") and value < (floor := user.values.get(name, key.default)):
            text = f"{project.path}: {'.'.join(name)} is ignored: a project may only raise it above your {floor:g}."
            result.problems.append(Problem("warning", text))
        else:
            result.values[name] = value
    return result
