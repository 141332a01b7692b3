import contextlib
import hashlib
import sqlite3

import pytest

from magic_context import paths
from magic_context.cli import demo
from magic_context.config.live import Config
from magic_context.store.tables.memory import MemoryRow, NoteRow
from tests.rig.sandbox import write

GIT = "git:" + "a" * 40


@pytest.fixture
def original(home):
    """The original's files, with its database still open and its rows only in the journal."""
    (home / "src/plain").mkdir(parents=True)
    plain = "dir:" + hashlib.md5(bytes(home / "src/plain")).hexdigest()[:12]
    path = write(home / ".local/share/cortexkit/magic-context/context.db", "")
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"""
            PRAGMA journal_mode = WAL;
            CREATE TABLE memories (id, project_path, category, content, status, created_at, superseded_by_memory_id);
            CREATE TABLE notes (id, status, content, project_path, surface_condition, created_at);
            INSERT INTO memories VALUES
              (1, '{GIT}', 'KNOWN_ISSUES', 'Port 80 is taken.', 'archived', 1700000000000, 2),
              (2, '{GIT}', 'CONFIG_DEFAULTS', 'Use port 8080.', 'permanent', 1700000001000, NULL),
              (3, '{plain}', 'NAMING', 'Tests end in _spec.', 'active', 1700000002000, NULL),
              (4, 'dir:000000000000', 'NAMING', 'Lost.', 'active', 1700000003000, NULL),
              (5, '{GIT}', 'NAMING', '', 'active', 1700000004000, NULL);
            INSERT INTO notes VALUES (1, 'pending', 'Upgrade.', '{GIT}', 'when 2.0 is out', 1700000005000);
        """)
        write(
            home / ".config/cortexkit/magic-context.jsonc",
            """{ // theirs
              "execute_threshold_percentage": {"default": 70, "a/b": 50}, "cache_ttl": "5m",
              "historian": {"pi": {"model": "a/small"}, "two_pass": true},
              "memory": {"injection_budget_tokens": 900}, "embedding": {"provider": "synapse"},
            }""",
        )
        yield


async def test_memories_notes_and_settings_move_in_and_the_original_is_untouched(run, daemon, home, project, original):
    write(paths.config_file(), '{\n  "memory": {"injection_budget_tokens": 700} // mine\n}\n')
    write(
        project / ".cortexkit/magic-context.json", {"execute_threshold_percentage": 80, "historian": {"disable": True}}
    )
    before = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    output = await run("import", "--from", "cortexkit")
    assert "4 memories and notes in 2 projects" in output and "dir:000000000000" in output and "is empty" in output
    assert "cache_ttl, historian.two_pass, embedding.provider (here it must be" in output
    assert "0 memories and notes" in await run("import", "--from", "cortexkit")
    rows = await daemon.store.read(lambda: list(MemoryRow.select().order_by(MemoryRow.created)))
    assert [(row.project, row.category, row.status, row.replaced_by) for row in rows] == [
        (GIT, "CONSTRAINTS", "replaced", rows[1].id),
        (GIT, "CONFIG_VALUES", "active", None),
        (f"dir:{home / 'src/plain'}", "NAMING", "active", None),
    ]
    note = await daemon.store.read(NoteRow.get)
    assert (note.status, note.condition, note.created) == ("pending", "when 2.0 is out", 1_700_000_005)
    mine, here = Config().get(), Config().get(str(project))
    assert (mine.execute_threshold_percentage, mine.historian.model) == (70, "a/small")
    assert (here.execute_threshold_percentage, here.historian.disable) == (80, False)
    assert mine.memory.injection_budget_tokens == 700 and "// mine" in paths.config_file().read_text()
    assert {path: path.read_bytes() for path in home.rglob("*") if path.is_file()} == before


async def test_setup_offers_it_until_it_is_done(run, original, monkeypatch):
    monkeypatch.setattr(demo, "show", lambda: None)
    assert "import --from cortexkit" in await run("setup", "--yes")
    await run("import", "--from", "cortexkit")
    assert "cortexkit" not in await run("setup", "--yes")


async def test_a_lone_project_keeps_its_identity(run, daemon, tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.execute(f"CREATE TABLE memories AS SELECT '{GIT}' project_path, 'Only one.' content")
    await run("import", "--from", "cortexkit", tmp_path / "old.db")
    assert (await daemon.store.read(MemoryRow.get)).project == GIT
    assert "Cannot read" in await run("import", "--from", "cortexkit", write(tmp_path / "junk", "junk" * 99), status=1)
