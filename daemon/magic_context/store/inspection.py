"""Looks at the stored data from outside the daemon, and changes none of it."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from magic_context import paths
from magic_context.store import faults, migrations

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


def verify(path: Path) -> None:
    """Raise StoreError unless the file is a sound database that this version can use."""
    with opened(path) as connection:
        migrations.version(connection, path)
        if connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise faults.damaged(path)


def row_counts() -> dict[str, int]:
    with opened(paths.database()) as connection:
        tables = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {name: connection.execute(f'SELECT count(*) FROM "{name}"').fetchone()[0] for name in tables}


def sessions_called(key: str) -> list[int]:
    """Our numbers for the sessions that a host knows by this id."""
    if not paths.database().exists():
        return []
    with opened(paths.database()) as connection:
        return [number for (number,) in connection.execute("SELECT id FROM session WHERE key = ?", (key,))]


def size_of(path: Path) -> int:
    """The bytes in a file, or in all the files under a folder."""
    total = 0
    for each in (path, *path.rglob("*")):
        with contextlib.suppress(OSError):  # deleted meanwhile
            total += each.stat().st_size if each.is_file() and not each.is_symlink() else 0
    return total


def disk_use() -> dict[str, int]:
    """Bytes by kind of file."""
    kinds = {
        paths.database().name: "database",
        paths.work_dir(0).parent.name: "sessions",
        paths.backups().name: "backups",
        paths.log_file().name: "logs",
    }
    use = dict.fromkeys((*kinds.values(), "other"), 0)
    for path in paths.data_dir().glob("*"):
        use[next((kind for start, kind in kinds.items() if path.name.startswith(start)), "other")] += size_of(path)
    return use | {"total": sum(use.values())}
