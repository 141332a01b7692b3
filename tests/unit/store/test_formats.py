import gzip
import re

import pytest

from magic_context import paths
from magic_context.server import app
from magic_context.store import files, inspection, migrations
from magic_context.store.database import Store
from magic_context_adapters.pi import sample
from tests import freeze
from tests.conftest import Caller


def shape(connection):
    """The schema, blind to layout and to the order of columns, which ALTER TABLE cannot choose."""
    tables = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    columns = {
        (table, *row[1:4], row[5]) for table in tables for row in connection.execute(f'PRAGMA table_info("{table}")')
    }
    links = {(table, *row[2:]) for table in tables for row in connection.execute(f'PRAGMA foreign_key_list("{table}")')}
    rest = {re.sub(r"\s+", " ", sql) for sql in freeze.statements(connection) if not sql.startswith("CREATE TABLE")}
    return columns | links | rest


def test_the_migrations_make_what_the_models_describe():
    Store(paths.database()).close()
    with files.opened(paths.database()) as migrated, freeze.from_models() as described:
        assert shape(migrated) == shape(described), "see tests/freeze.py"


@pytest.mark.parametrize("number", range(1, len(migrations.scripts()) + 1))
async def test_a_database_of_every_format_opens_and_serves(number):
    paths.data_dir().mkdir()
    paths.database().write_bytes(gzip.decompress((freeze.FIXTURES / f"{number}.db.gz").read_bytes()))
    async with app.running() as daemon:
        host, messages = Caller(daemon), sample.messages()
        await host.call("initialize", host="pi", directory=freeze.DIRECTORY)
        assert freeze.MEMORY in await host.tool("ctx_search", query="round half to even")
        assert "yen" in await host.tool("ctx_note", action="read")
        assert (await host.call("session.prepare", messages=messages, **freeze.REQUEST))["patches"]
        original = await host.call("tool.call", name="ctx_expand", arguments={"tag": 2}, session="sample")
        assert messages[2]["content"][0]["text"] in original["text"]
    assert inspection.row_counts()["message"] == len(messages)
    inspection.verify(paths.database())
