"""The memory files of one checkout. Everything here blocks."""

import hashlib
import os
import re
import time
from pathlib import Path

from magic_context import textfile
from magic_context.base.phrases import plural
from magic_context.errors import UserError

PLACE = ".magic-context/memory"
NO_FILE = ""  # the digest of a file that is not there
_UNREADABLE = "unreadable"
_MAX_BYTES = 100_000
_CLOCK_TICK = 2.0  # seconds within which a file can be saved twice and keep its times
# Hidden files, a note for people, and the copies that `git mergetool` makes while it runs.
_NOT_A_MEMORY = re.compile(r"\..*|readme\.md|.*_(?:base|local|remote|backup)_\d+\.md", re.IGNORECASE)


def digest(text: str) -> str:
    """The same for a file in git and on disk, whatever git does to its line ends."""
    return hashlib.blake2b(text.lstrip("\ufeff").replace("\r\n", "\n").encode(), digest_size=8).hexdigest()


class Folder:
    def __init__(self, root: str) -> None:
        self.root, self.path = root, Path(root, PLACE)
        self._digests: dict[str, tuple[tuple[int, int, int], str]] = {}

    def entries(self) -> list[os.DirEntry[str]]:
        """What may be a memory. No file is opened."""
        # A repository could otherwise have us read from, and write to, any folder of the user's.
        if self.path.is_symlink() or self.path.parent.is_symlink():
            raise UserError(f"{self.path} is behind a symbolic link, which is not followed. Make it a real folder.")
        try:
            with os.scandir(self.path) as found:
                named = [entry for entry in found if entry.name.lower().endswith(".md") or entry.is_dir()]
        except FileNotFoundError:
            return []
        except OSError as error:
            raise UserError(f"Cannot read {self.path}: {error.strerror}. Check it and its permissions.") from error
        return [entry for entry in named if not _NOT_A_MEMORY.fullmatch(entry.name)]

    def scan(self) -> dict[str, str]:
        """The digest of each file by name. Only those whose size or time has changed are read."""
        known, self._digests, found = self._digests, {}, {}
        settled = (time.time() - _CLOCK_TICK) * 1e9
        for entry in self.entries():
            try:
                stat = entry.stat(follow_symlinks=False)
            except OSError:
                continue  # git has just removed it
            name, state = entry.name, (stat.st_ino, stat.st_size, stat.st_ctime_ns)
            last = known.get(name)
            found[name] = last[1] if last and last[0] == state else self.digest_of(name)
            if stat.st_ctime_ns < settled:
                self._digests[name] = (state, found[name])
        return found

    def digest_of(self, name: str) -> str:
        try:
            return digest(self.read(name))
        except UserError:
            return _UNREADABLE if os.path.lexists(self.path / name) else NO_FILE

    def read(self, name: str) -> str:
        path = self.path / name
        if not name.isprintable():
            raise UserError("Its name has a character that cannot be printed. Rename it.")
        if path.is_symlink() or not path.is_file():
            raise UserError(f"It is not a plain file. Put each memory in a file of its own, directly in {PLACE}.")
        try:
            with path.open("rb") as file:
                data = file.read(_MAX_BYTES + 1)
        except OSError as error:
            raise UserError(f"It cannot be read: {error.strerror}. Check its permissions.") from error
        if len(data) > _MAX_BYTES:
            raise UserError("It is too large to be one memory. Shorten it, or move it out of this folder.")
        return textfile.decode(data, name)

    def replace(self, name: str, expected: str, text: str | None) -> bool:
        """Write the file, or with None remove it. False if it no longer has the `expected` digest."""
        if self.digest_of(name) != expected:
            return False
        if text is not None:
            textfile.write_text(self.path / name, text)
            return True
        try:
            (self.path / name).unlink()
        except OSError as error:
            raise UserError(f"Cannot remove {self.path / name}: {error.strerror}. Check its permissions.") from error
        return True


def unread_files(files: int) -> str:
    return (
        f"This checkout has {plural(files, 'shared memory', 'shared memories')} in {PLACE}, which you have not agreed "
        "to use. `magic-context memory share` turns that on."
    )


def count(root: str) -> int:
    """How many memory files a checkout has, without reading one."""
    try:
        return len(Folder(root).entries())
    except UserError:
        return 0
