"""One SQLite file, written by one thread. A process has one store open at a time."""

import asyncio
import logging
import threading
import time
import unicodedata
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple, cast

import peewee

from magic_context.store import faults, migrations

T = TypeVar("T")
Args = TypeVarTuple("Args")

_READERS = 3
_PATIENCE = 10  # seconds to wait for another process's lock
_JOURNAL_TRIES = 40
_CALM = 30.0  # seconds without a failure before a write that succeeds ends the trouble
_PRAGMAS = {
    "journal_mode": "wal",
    "synchronous": "normal",
    "foreign_keys": 1,
    "secure_delete": 1,  # what is forgotten must not linger in free pages
    "journal_size_limit": 2**24,
}

log = logging.getLogger(__name__)
db = peewee.SqliteDatabase(None)


@db.func("folded", 1, deterministic=True)
def folded(text: str) -> str:
    """For filters, in SQL too. SQLite's own LIKE and lower() know the case of English letters only."""
    return unicodedata.normalize("NFKC", text).casefold()


class Table(peewee.Model):
    class Meta:
        database = db
        legacy_table_names = False


class Store:
    """Runs plain functions that use the tables. They must not let a lazy query escape: return lists."""

    def __init__(self, path: Path) -> None:
        self.trouble = ""  # why the store has been failing, if it has
        self._path, self._failed_at = path, 0.0
        self._writer = ThreadPoolExecutor(1, "store-write")
        self._readers = ThreadPoolExecutor(_READERS, "store-read")
        with faults.explained(path):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)
            migrations.upgrade(path)
            db.init(str(path), timeout=_PATIENCE, pragmas=_PRAGMAS)
            self._writer.submit(db.connect).result()

    async def write(self, work: Callable[[*Args], T], *args: *Args) -> T:
        """Run `work` as one transaction. Every request waits behind it, so keep it to a few milliseconds."""
        result = await self._run(self._writer, db.atomic("IMMEDIATE")(work), *args)
        if time.monotonic() - self._failed_at > _CALM:  # on a full disk a small write may still fit
            self.trouble = ""
        return cast(T, result)

    async def read(self, work: Callable[[*Args], T], *args: *Args) -> T:
        """Run `work` on a snapshot, beside the writer."""
        return cast(T, await self._run(self._readers, db.atomic()(work), *args))

    async def shrink(self) -> bool:
        """Give free pages back to the disk, a few at a time, and empty the journal, which holds deleted text.

        False if somebody went on reading the journal.
        """
        while await self._run(self._writer, _release_pages):
            pass
        for _ in range(_JOURNAL_TRIES):
            if await self._run(self._writer, _empty_journal):
                return True
            await asyncio.sleep(0.5)
        return False

    async def _run(self, threads: ThreadPoolExecutor, work: Callable[..., Any], *args: Any) -> Any:
        try:
            with faults.explained(self._path):
                return await asyncio.get_running_loop().run_in_executor(threads, work, *args)
        except faults.StoreError as error:
            if self.trouble != str(error):
                log.error("%s", error)
            self.trouble, self._failed_at = str(error), time.monotonic()
            raise

    def close(self) -> None:
        # Each thread closes its own connection. The last to close folds the journal into the file.
        together = threading.Barrier(_READERS)
        for _ in range(_READERS):
            self._readers.submit(lambda: (db.close(), together.wait()))
        self._readers.shutdown()
        self._writer.submit(db.close)
        self._writer.shutdown()


def _release_pages() -> bool:
    before = db.pragma("freelist_count")
    db.connection().executescript("PRAGMA incremental_vacuum(256)")  # a cursor would stop after one page
    return bool(0 < db.pragma("freelist_count") < before)


def _empty_journal() -> bool:
    db.pragma("busy_timeout", 50)  # every request waits while this does
    try:
        return not db.execute_sql("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]
    finally:
        db.pragma("busy_timeout", _PATIENCE * 1000)
