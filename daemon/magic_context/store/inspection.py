"""Looks at the stored data from outside the daemon, and changes none of it."""

from pathlib import Path

from magic_context import paths
from magic_context.store import faults, migrations
from magic_context.store.files import opened, size_of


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


def last_request(host: str, key: str) -> float:
    """When we last planned a request of this session, or 0."""
    if not paths.database().exists():
        return 0
    query = "SELECT MAX(time) FROM request JOIN session ON session.id = session_id WHERE host = ? AND key = ?"
    with opened(paths.database()) as connection:
        return float(connection.execute(query, (host, key)).fetchone()[0] or 0)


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
