"""The schema's history: one numbered SQL file for each step. Files are only ever added.

`PRAGMA user_version` says how many of them a database has had.
"""

import logging
import sqlite3
from pathlib import Path

from magic_context.store import faults, files

log = logging.getLogger(__name__)


def scripts() -> list[Path]:
    return sorted(Path(__file__).parent.glob("*.sql"))


def version(connection: sqlite3.Connection, path: Path) -> int:
    """How many steps the database has had. Refuses one that has had more than we know."""
    found: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if found > len(scripts()):
        raise faults.too_new(path, found, len(scripts()))
    return found


def upgrade(path: Path) -> None:
    """Make the database, or back it up and bring it up to date. A step that fails changes nothing."""
    connection, copy = sqlite3.connect(path, timeout=30, isolation_level=None), None
    try:
        found, steps = version(connection, path), scripts()
        if not connection.execute("SELECT 1 FROM sqlite_master").fetchall():
            connection.execute("PRAGMA auto_vacuum = INCREMENTAL")  # only possible before the first table
        elif found < len(steps):
            copy = files.copy_database(path, files.backup_name(f"before-format-{len(steps)}"))
            log.info("upgrading the database from format %d to %d; the old one is in %s", found, len(steps), copy)
        if found < len(steps):
            connection.execute("BEGIN IMMEDIATE")
            for step in steps[version(connection, path) :]:  # a private daemon may have been quicker
                for statement in _statements(step.read_text("utf-8")):
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(steps)}")
            connection.execute("COMMIT")
    except Exception:
        if copy:  # hosts try again every few seconds, and each try would leave one
            copy.unlink()
        raise
    finally:
        connection.close()


def _statements(script: str) -> list[str]:
    """`executescript` would commit first, and so give up the lock."""
    statements = [""]
    for line in script.splitlines(keepends=True):
        statements[-1] += line
        if sqlite3.complete_statement(statements[-1]):
            statements.append("")
    return statements
