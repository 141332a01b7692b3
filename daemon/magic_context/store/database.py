"""One SQLite file, written by one thread. A process has one store open at a time."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar, TypeVarTuple

import peewee

from magic_context import discovery

T = TypeVar("T")
Args = TypeVarTuple("Args")

db = peewee.SqliteDatabase(None)


class Table(peewee.Model):
    class Meta:
        database = db
        legacy_table_names = False


class Store:
    """Runs plain functions that use the tables. They must not let a lazy query escape: return lists."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
        db.init(str(path), timeout=10, pragmas={"journal_mode": "wal", "synchronous": "normal", "foreign_keys": 1})
        self._writer = ThreadPoolExecutor(1, "store-write")
        self._readers = ThreadPoolExecutor(3, "store-read")
        self._writer.submit(self._create).result()

    @staticmethod
    def _create() -> None:
        modules = discovery.modules("magic_context.store.tables")
        with db.atomic("IMMEDIATE"):
            db.create_tables(Table.__subclasses__())
            for module in modules:
                for statement in getattr(module, "SQL", ()):
                    db.execute_sql(statement)

    async def write(self, work: Callable[[*Args], T], *args: *Args) -> T:
        """Run `work` as one transaction. Every request waits behind it, so keep it to a few milliseconds."""
        transaction: Callable[[*Args], T] = db.atomic("IMMEDIATE")(work)
        return await asyncio.get_running_loop().run_in_executor(self._writer, transaction, *args)

    async def read(self, work: Callable[[*Args], T], *args: *Args) -> T:
        """Run `work` on a snapshot, beside the writer."""
        transaction: Callable[[*Args], T] = db.atomic()(work)
        return await asyncio.get_running_loop().run_in_executor(self._readers, transaction, *args)

    def close(self) -> None:
        self._readers.shutdown()
        self._writer.submit(db.close)
        self._writer.shutdown()
