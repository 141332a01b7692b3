"""Which folder each of its project ids stands for.

An id is `git:` and a root commit, `dir:` and a hash of a path, a name that was pinned (`pj-…`), or a bare path.
"""

import contextlib
import hashlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from magic_context import git
from magic_context.config import jsonc
from magic_context.errors import UserError

_DEPTH, _MAX_FOLDERS = 4, 50_000


def find(identities: set[str], store: Path, here: Path) -> dict[str, str]:
    """Those that can be placed. `store` is the folder of its database."""
    found = _unhashed({identity for identity in identities if identity.startswith("dir:")}, here)
    found |= {identity: identity for identity in identities if identity.startswith("/")}
    # Of several root commits it takes the smallest, and we the first parent's. Only the folder links the two ids.
    found |= dict.fromkeys(_roots(str(here)) & identities, str(here))
    for identity, folder in _remembered(store):
        missing = identity in identities and identity not in found
        if missing and (not identity.startswith("git:") or identity in _roots(folder)):
            found[identity] = folder
    return found


def _remembered(store: Path) -> list[tuple[str, str]]:
    """It keeps a small file for each folder that it has seen. The likeliest top folder of a project comes first."""
    pairs = []
    for path in (store / "project-identities").glob("*.json"):
        with contextlib.suppress(UserError, KeyError, TypeError):
            record = jsonc.load(path)
            pairs.append((str(record["identity"]), str(record["directory"])))
    return sorted(pairs, key=lambda pair: (not os.path.isdir(pair[1]), len(pair[1])))  # noqa: PTH112 (never raises)


def _roots(folder: str) -> set[str]:
    try:
        return {f"git:{commit}" for commit in git.ask(folder, "rev-list", "--max-parents=0", "HEAD").split()}
    except UserError:
        return set()


def _unhashed(identities: set[str], here: Path) -> dict[str, str]:
    """Hash the likely paths until they match."""
    found: dict[str, str] = {}
    likely = itertools.chain((here, *here.parents, Path.home()), _below(Path.home()))
    for folder in itertools.islice(likely, _MAX_FOLDERS):
        if len(found) == len(identities):
            break
        identity = "dir:" + hashlib.md5(bytes(folder), usedforsecurity=False).hexdigest()[:12]
        if identity in identities:
            found[identity] = str(folder)
    return found


def _below(top: Path) -> Iterator[Path]:
    level = [top]
    for _ in range(_DEPTH):
        parents, level = level, []
        for parent in parents:
            with contextlib.suppress(OSError), os.scandir(parent) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False) and not entry.name.startswith((".", "node_modules")):
                        level.append(Path(entry.path))
                        yield level[-1]
