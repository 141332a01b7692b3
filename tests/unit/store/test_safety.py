import contextlib
import re
import sqlite3

import pytest
from click.testing import CliRunner

from magic_context import paths
from magic_context.cli.main import cli
from magic_context.errors import UserError
from magic_context.server import app
from magic_context.store import backups, inspection, migrations
from magic_context.store.database import Store, db
from magic_context.store.faults import StoreError
from tests.conftest import Caller
from tests.rig.sandbox import write


def sql(statement, path=None):
    with contextlib.closing(sqlite3.connect(path or paths.database())) as connection, connection:
        return connection.execute(statement).fetchall()


def run(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)))


async def save(project, *texts):
    async with app.running() as daemon:
        for text in texts:
            await Caller(daemon).call("memory.add", directory=str(project), content=text)


@pytest.fixture
def next_step(tmp_path, monkeypatch):
    """A database of this version, and a program that knows one more migration."""
    Store(paths.database()).close()
    step, known = tmp_path / "9999_next.sql", migrations.scripts()
    monkeypatch.setattr(migrations, "scripts", lambda: [*known, step])
    return step


def test_an_upgrade_is_preceded_by_a_backup(next_step):
    next_step.write_text("CREATE TABLE added (a DEFAULT ';');\n-- a comment\nINSERT INTO added VALUES (1);\n")
    Store(paths.database()).close()
    (backup,) = backups.existing()
    assert sql("SELECT * FROM added") == [(1,)]
    assert sql("PRAGMA user_version", backup)[0][0] == sql("PRAGMA user_version")[0][0] - 1


def test_a_failed_upgrade_changes_nothing(next_step):
    next_step.write_text("CREATE TABLE added (a);\nNONSENSE;\n")
    with pytest.raises(sqlite3.Error):
        Store(paths.database())
    assert not sql("SELECT 1 FROM sqlite_master WHERE name = 'added'")
    assert not backups.existing()


def newer():
    Store(paths.database()).close()
    sql("PRAGMA user_version = 999")


@pytest.mark.parametrize(
    ("harm", "cause", "remedy"),
    [
        (newer, "from a newer Magic Context", "Upgrade"),
        (lambda: write(paths.database(), "junk" * 500), "is damaged", "restore"),
        (lambda: write(paths.data_dir(), "a file, so no folder can be made"), "Cannot write", "MAGIC_CONTEXT_HOME"),
    ],
)
def test_an_unusable_database_is_refused_and_doctor_names_the_remedy(harm, cause, remedy):
    harm()
    before = paths.database().read_bytes() if paths.database().exists() else None
    with pytest.raises(StoreError, match=cause):
        Store(paths.database())
    result = run("doctor")
    assert result.exit_code == 1 and cause in result.output and remedy in result.output
    assert before is None or paths.database().read_bytes() == before


@pytest.mark.parametrize(
    ("harm", "cure", "cause"),
    [("max_page_count = 1", "max_page_count = 1000000", "is full"), ("query_only = 1", "query_only = 0", "read-only")],
)
async def test_a_write_that_cannot_be_stored_is_refused_until_the_cause_is_gone(
    connect, daemon, monkeypatch, harm, cure, cause
):
    caller = await connect()
    await caller.call("memory.add", content="Kept from before.")
    daemon.store._writer.submit(db.execute_sql, f"PRAGMA {harm}").result()
    with pytest.raises(UserError, match=cause):
        for number in range(200):
            await caller.call("memory.add", content=f"Number {number}. " + "Filler. " * 400)
    assert cause in (await caller.call("status"))["attention"][0]
    daemon.store._writer.submit(db.execute_sql, f"PRAGMA {cure}").result()
    monkeypatch.setattr("magic_context.store.database._CALM", 0)
    await caller.call("memory.add", content="Stored again.")
    assert not (await caller.call("status"))["attention"]
    inspection.verify(paths.database())


async def test_restore_goes_back_and_reuses_no_id(project, tmp_path):
    async with app.running() as daemon:
        await Caller(daemon).call("memory.add", directory=str(project), content="Before the backup.")
        assert run("backup", tmp_path / "my copy.db").exit_code == 0
        await Caller(daemon).call("memory.add", directory=str(project), content="After it.")
    assert "exists already" in run("backup", tmp_path / "my copy.db").output
    assert run("restore", tmp_path / "my copy.db").exit_code == 0
    await save(project, "After the restore.")
    assert sql("SELECT id, content FROM memory") == [(1, "Before the backup."), (3, "After the restore.")]
    assert sql("SELECT count(*) FROM memory", backups.existing()[0]) == [(2,)]


async def test_a_backup_makes_its_folder_or_says_why_not(project, tmp_path):
    await save(project, "Precious.")
    assert run("backup", f"{tmp_path}/safe/").exit_code == 0
    (copy,) = (tmp_path / "safe").iterdir()
    refusal = run("backup", copy / "below a file.db").output
    assert "Cannot write" in refusal and "MAGIC_CONTEXT_HOME" not in refusal


async def test_a_backup_can_be_taken_from_where_no_journal_can_be_made(project, tmp_path):
    await save(project, "Precious.")
    paths.database().with_suffix(".db-wal").mkdir()  # as on a full or read-only disk, and for root too
    assert run("backup", tmp_path / "copy.db").exit_code == 0
    assert sql("SELECT content FROM memory", tmp_path / "copy.db") == [("Precious.",)]


async def test_what_is_stored_can_be_read_after_a_restart_on_a_full_disk(project):
    await save(project, "Precious.")
    async with app.running() as daemon:
        daemon.store._writer.submit(db.execute_sql, "PRAGMA query_only = 1").result()
        assert (await Caller(daemon).call("memory.list", directory=str(project)))["total"] == 1


async def test_a_bad_backup_replaces_nothing(project, tmp_path):
    await save(project, "Precious.")
    sql("CREATE TABLE other (a)", tmp_path / "other.db")
    for path in (tmp_path / "other.db", write(tmp_path / "empty", ""), write(tmp_path / "text", "words " * 99)):
        assert "Nothing was changed" in run("restore", path).output
    assert sql("SELECT content FROM memory") == [("Precious.",)]


async def test_salvage_keeps_the_memories_around_the_damage(project):
    await save(project, *(f"Memory {number}. " + "Filler. " * 150 for number in range(30)))
    data = bytearray(paths.database().read_bytes())
    for page in {match.start() // 4096 for match in re.finditer(rb"Memory 15\. ", bytes(data))}:
        data[page * 4096 : (page + 1) * 4096] = b"\xff" * 4096
    paths.database().write_bytes(data)
    assert "is damaged" in run("backup").output
    assert run("restore", "--salvage").exit_code == 0
    await save(project, "Life goes on.")
    inspection.verify(paths.database())
    assert 26 <= sql("SELECT count(*) FROM memory")[0][0] <= 30
    assert backups.existing()[0].read_bytes() == data
