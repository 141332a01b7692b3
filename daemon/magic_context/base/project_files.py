"""A project's files, and nothing outside it. Everything here blocks, so call it in a thread."""

import functools
import hashlib
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from magic_context import git
from magic_context.errors import UserError

MISSING = "missing"
MAX_BYTES = 2_000_000
_MAX_FILES = 50_000
_BULK = {"node_modules", "venv", "__pycache__", "target"}
_PRIVATE = re.compile(
    r"(?:^|/)(?:\.env(?:\.(?!example$|sample$)[^/]*)?|\.envrc|\.netrc|\.npmrc|\.pypirc|id_(?:rsa|ecdsa|ed25519)"
    r"|\.pgpass|\.\w+_history|\.(?:ssh|aws|gnupg|kube)/.*|(?:\.|\.git-)?credentials(?:\.json)?"
    r"|[^/]*\.(?:pem|key|p12|pfx|env|tfvars|tfstate(?:\.backup)?))$",
    re.IGNORECASE,
)


def inside(root: str, name: str) -> Path:
    """Where a path leads, links followed, provided that it is in the project."""
    base = Path(os.path.realpath(root))
    path = None if "\0" in name or name.startswith("~") else Path(os.path.realpath(base / name))
    if path is None or not path.is_relative_to(base):
        raise UserError(f"{name!r} is outside the project.")
    return path


def text(root: str, name: str) -> str:
    import chardet  # slow to load, and few callers read a file

    path = inside(root, name)
    try:
        if not path.is_file():  # opening a pipe would never return
            raise UserError(f"There is no file {name!r}.")
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"{name} cannot be read: {error.strerror}.") from error
    if len(data) > MAX_BYTES:
        raise UserError(f"{name} is over {MAX_BYTES // 10**6} MB, which is too large to read.")
    if not (encoding := chardet.detect(data, max_bytes=MAX_BYTES)["encoding"]):
        raise UserError(f"{name} is not a text file.")
    return data.decode(encoding, "replace")


@functools.lru_cache(4096)
def _hash(path: Path, _state: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


def digest(root: str, name: str) -> str:
    """By content, since a checkout touches files that it does not change. An untouched file is read only once."""
    try:
        path = inside(root, name)
        stat = path.stat()
        return _hash(path, (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)) if path.is_file() else MISSING
    except (OSError, UserError):
        return MISSING


def _walk(root: str) -> Iterator[str]:
    """With no git to say what is ignored, all that is hidden stays so: this may well be the home folder."""
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _BULK]
        yield from (Path(folder, name).relative_to(root).as_posix() for name in names if not name.startswith("."))


def readable(root: str) -> list[str]:
    """What a model may be shown: no ignored file, and none of those in which keys are kept."""
    try:
        names = git.ask(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    except UserError as error:
        if Path(root, ".git").exists() and "not a git repository" not in str(error):
            raise  # a walk would show the ignored files
        names = list(itertools.islice(_walk(root), _MAX_FILES))
    return sorted({name for name in names if name and not _PRIVATE.search(name)})
