"""The schema that the models describe, and a small database of each format.

After changing a table, add the next file to store/migrations, then run `python -m tests.freeze` to keep a database of
the new format. A database that is already kept is never written again.
"""

import asyncio
import contextlib
import gzip
import os
import sqlite3
import sys
import tempfile
from pathlib import Path

import peewee

from magic_context import paths
from magic_context.base import discovery
from magic_context.search.indexer import Indexer
from magic_context.server import app
from magic_context.store import migrations
from magic_context.store.database import Table
from magic_context_adapters.pi import sample
from tests.conftest import Caller

FIXTURES = Path(__file__).parent / "unit" / "store" / "formats"
DIRECTORY = "/nonexistent/billing"
MEMORY = "Amounts round half to even."
REQUEST = {"session": "sample", "keep": 0, "tools": ["ctx_reduce", "ctx_expand"], "model": {"window": 64_000}}


def statements(connection):
    """What makes the schema, without the tables that SQLite and FTS5 add by themselves."""
    rows = connection.execute("SELECT name, sql FROM sqlite_master WHERE sql NOT NULL ORDER BY rowid").fetchall()
    virtual = [name for name, sql in rows if sql.startswith("CREATE VIRTUAL")]
    shadows = {f"{name}_{part}" for name in virtual for part in ("data", "idx", "content", "docsize", "config")}
    return [sql for name, sql in rows if name not in shadows and not name.startswith("sqlite_")]


@contextlib.contextmanager
def from_models():
    """A connection to an empty database that the table modules have shaped."""
    modules, scratch = discovery.modules("magic_context.store.tables"), peewee.SqliteDatabase(":memory:")
    with scratch.bind_ctx(Table.__subclasses__()), scratch.connection_context():
        scratch.create_tables(Table.__subclasses__())
        for statement in (statement for module in modules for statement in getattr(module, "SQL", ())):
            scratch.execute_sql(statement)
        yield scratch.connection()


async def fill():
    async with app.running() as daemon:
        host = Caller(daemon)
        await host.call("initialize", host="pi", directory=DIRECTORY)
        await host.call("session.prepare", messages=sample.messages(), **REQUEST)
        await host.tool("ctx_memory", action="write", category="CONSTRAINTS", content=MEMORY)
        await host.tool("ctx_note", action="write", content="Ask about yen.")
        await daemon.get(Indexer).catch_up()


def main():
    target = FIXTURES / f"{len(migrations.scripts())}.db.gz"
    if target.exists():
        sys.exit(f"{target} stands for what its release stored. Add a migration to get a new format.")
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"MAGIC_CONTEXT_HOME": home, "MAGIC_CONTEXT_SEMANTIC": "0"}
        asyncio.run(fill())
        with contextlib.closing(sqlite3.connect(paths.database())) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        target.write_bytes(gzip.compress(paths.database().read_bytes(), mtime=0))


if __name__ == "__main__":
    main()
