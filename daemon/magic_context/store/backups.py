"""Copies of the database: making one beside a running daemon, going back to one, and rescuing a damaged one."""

import contextlib
import itertools
import re
import sqlite3
from pathlib import Path

from magic_context import paths
from magic_context.errors import UserError
from magic_context.store import faults, files, inspection
from magic_context.store.database import Store

# What no host has a copy of. Sessions can be imported again, and the search index is rebuilt from them.
_PRECIOUS = ("project", "memory", "note", "primer", "version", "workspace", "workspace_member")
_UNASKED = re.compile(r"\d{8}-\d{6}-before-(?:format-\d+|restore)(?:-\d+)?\.db(?:-wal|-shm)?")


def existing() -> list[Path]:
    """Oldest first."""
    return sorted(paths.backups().glob("*.db"))


def unasked() -> list[Path]:
    """The copies made before an upgrade or a restore, with their journals."""
    return [path for path in paths.backups().glob("*") if _UNASKED.fullmatch(path.name)]


def check(backup: Path) -> None:
    try:
        inspection.verify(backup)
        with files.opened(backup) as connection:
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    except faults.StoreError as error:
        raise UserError(f"{error.cause} Choose another backup. Nothing was changed.") from error
    if not tables.issuperset(_PRECIOUS):
        raise UserError(f"{backup} is not a Magic Context backup. Nothing was changed.")


def restore(backup: Path) -> Path | None:
    """Put a checked backup in the database's place, and return where the old one went. No daemon may be running."""
    database = paths.database()
    fresh = files.copy_database(backup, database.with_suffix(".restored"))
    _keep_counters(database, fresh)
    old = _set_aside("before-restore")
    fresh.replace(database)
    return old


def salvage() -> tuple[Path | None, dict[str, int]]:
    """Start a new database with the memories that can still be read. Returns the old file and the rows saved."""
    database = paths.database()
    fresh = database.with_suffix(".salvaged")
    fresh.unlink(missing_ok=True)
    Store(fresh).close()
    saved = dict.fromkeys((*_PRECIOUS, "folder"), 0)  # the first backups lack that one
    with files.opened(fresh) as new, contextlib.closing(sqlite3.connect(database)) as old, new:
        with contextlib.suppress(sqlite3.Error):
            old.execute("PRAGMA writable_schema = ON")  # makes SQLite put up with a file that was cut short
        for table, order in itertools.product(saved, ("ASC", "DESC")):  # up to the damage, from both ends
            with contextlib.suppress(sqlite3.Error):
                rows = old.execute(f'SELECT * FROM "{table}" NOT INDEXED ORDER BY rowid {order}')
                names = [f'"{column[0]}"' for column in rows.description]
                insert = f'INSERT OR IGNORE INTO "{table}" ({", ".join(names)}) VALUES ({", ".join("?" * len(names))})'
                for row in rows:
                    saved[table] += new.execute(insert, row).rowcount
    _keep_counters(database, fresh)
    aside = _set_aside("damaged")
    fresh.replace(database)
    return aside, saved


def _set_aside(reason: str) -> Path | None:
    database, target = paths.database(), files.backup_name(reason)
    with faults.explained(target):
        target.parent.mkdir(mode=0o700, exist_ok=True)
        for suffix in ("", "-wal", "-shm"):
            with contextlib.suppress(FileNotFoundError):
                Path(f"{database}{suffix}").replace(f"{target}{suffix}")
    return target if target.exists() else None


def _keep_counters(old: Path, new: Path) -> None:
    """Agents quote ids and work folders are named after them, so none may be handed out a second time."""
    folders = [int(path.name) for path in paths.work_dir(0).parent.glob("*") if path.name.isdigit()]
    counters = [("session", max(folders, default=0))]
    with contextlib.suppress(UserError, sqlite3.Error), files.opened(old) as connection:
        counters += connection.execute("SELECT name, seq FROM sqlite_sequence").fetchall()
    with files.opened(new) as connection, connection:
        for name, last in counters:
            if not connection.execute(
                "UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", (last, name)
            ).rowcount:
                connection.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (name, last))
