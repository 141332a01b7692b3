"""Opens, measures and copies a database file without the store's own connection."""

import contextlib
import itertools
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from magic_context import paths
from magic_context.store import faults

_NO_ROOM = (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


def _connect(path: Path) -> sqlite3.Connection:
    address = path.absolute().as_uri()
    connection = sqlite3.connect(f"{address}?mode=rw", timeout=30, uri=True)
    try:
        connection.execute("PRAGMA user_version")
    except sqlite3.Error as error:
        connection.close()
        # Even to read, SQLite makes files beside this one. Where it cannot, nobody is writing either.
        if error.sqlite_errorcode & 0xFF not in _NO_ROOM or size_of(Path(f"{path}-wal")):
            raise
        return sqlite3.connect(f"{address}?mode=ro&immutable=1", uri=True)
    return connection


@contextlib.contextmanager
def opened(path: Path) -> Iterator[sqlite3.Connection]:
    with faults.explained(path), contextlib.closing(_connect(path)) as connection:
        yield connection


def size_of(path: Path) -> int:
    """The bytes in a file, or in all the files under a folder."""
    total = 0
    for each in (path, *path.rglob("*")):
        with contextlib.suppress(OSError):  # deleted meanwhile
            total += each.stat().st_size if each.is_file() and not each.is_symlink() else 0
    return total


def backup_name(reason: str, folder: Path | None = None) -> Path:
    stem = (folder or paths.backups()) / time.strftime(f"%Y%m%d-%H%M%S-{reason}")
    names = (Path(f"{stem}{f'-{count}' * (count > 1)}.db") for count in itertools.count(1))
    return next(name for name in names if not name.exists())


def copy_database(source: Path, target: Path) -> Path:
    """Write one self-contained file, as of one instant, that only its owner can read."""
    draft = target.with_name(f".{target.name}.tmp")
    with opened(source) as connection:
        connection.execute("SELECT count(*) FROM sqlite_master")  # so that damage is blamed on the right file
        try:
            with faults.explained(target):
                target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                draft.touch(mode=0o600)
                with contextlib.closing(sqlite3.connect(draft)) as copy:
                    connection.backup(copy)
                    copy.execute("PRAGMA journal_mode = DELETE")
                draft.replace(target)
        except faults.StoreError as error:
            remedy = "Make room for a copy of the database there, or allow it, then try again."
            raise faults.StoreError(error.cause, remedy) from error
        finally:
            for suffix in ("", "-journal", "-wal", "-shm"):
                with contextlib.suppress(OSError):
                    Path(f"{draft}{suffix}").unlink()
    return target
