import contextlib
import hashlib
import json
import os
import sqlite3
import subprocess

import pytest

from magic_context import paths
from magic_context.cli import demo
from magic_context.config.live import Config
from magic_context.memory import provenance
from magic_context.store.tables.memory import MemoryRow, NoteRow, PrimerRow
from tests.rig.sandbox import write

GIT = "git:" + "a" * 40
PATH = os.environ["PATH"]  # with git on it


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
    assert "4 memories, notes and primers in 2 projects" in output and "dir:000000000000" in output
    assert f"#5 of the memories of {GIT}: The content is empty" in output
    assert "cache_ttl, historian.two_pass, embedding.provider (here it must be" in output
    assert ": 0 memories" in await run("import", "--from", "cortexkit")
    rows = await daemon.store.read(lambda: list(MemoryRow.select().order_by(MemoryRow.created)))
    assert [(row.project, row.category, row.status, row.replaced_by) for row in rows] == [
        (GIT, "CONSTRAINTS", "replaced", rows[1].id),
        (GIT, "CONFIG_VALUES", "active", None),
        (f"dir:{home / 'src/plain'}", "NAMING", "active", None),
    ]
    assert not any(map(provenance.untrusted, rows))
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


def database(home, script):
    path = write(home / ".local/share/cortexkit/magic-context/context.db", "")
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"CREATE TABLE memories (project_path, content, status, expires_at); {script}")
    return path.parent


async def test_projects_are_found_by_the_folders_that_it_remembers(run, home, monkeypatch):
    monkeypatch.setenv("PATH", PATH)
    merged, pinned, private = (write(home / name / "file", "").parent for name in ("merged", "pinned", "private"))

    def git(*arguments):
        command = ["git", "-C", merged, "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments]
        return subprocess.run(command, check=True, input="", capture_output=True, text=True).stdout.strip()

    git("init")
    tree = git("mktree")
    first, grafted = (git("commit-tree", tree, "-m", name) for name in ("first", "grafted"))
    git("update-ref", "HEAD", git("commit-tree", tree, "-m", "merge", "-p", first, "-p", grafted))
    places = {f"git:{grafted}": merged, "pj-1": pinned, "pj-2": private, GIT: pinned}
    rows = ", ".join(f"('{identity}', 'Of {identity[:6]}.', 'active', NULL)" for identity in places)
    store = database(home, f"INSERT INTO memories VALUES {rows}")
    for number, (identity, folder) in enumerate(places.items()):
        write(store / f"project-identities/{number}.json", {"identity": identity, "directory": str(folder)})
    write(paths.config_file(), {"exclude_projects": [str(private)]})
    assert "private, which is in `exclude_projects`" in await run("import", "--from", "cortexkit")
    for folder, expected in ((merged, f"Of git:{grafted[:2]}."), (pinned, "Of pj-1.")):
        listed = json.loads(await run("memory", "list", "--json", "--project", folder))
        assert [memory["content"] for memory in listed] == [expected]


async def test_the_profile_primers_and_workspaces_move_in_and_expired_memories_stay_away(run, daemon, home, project):
    database(
        home,
        f"""INSERT INTO memories VALUES ('{project}', 'Expired.', 'active', 1700000000000);
        CREATE TABLE user_memories AS SELECT 1 id, 'Likes short answers.' content, 'active' status;
        CREATE TABLE primers AS SELECT '{project}' project_path, 'How?' question, 'So.' answer, 'active' status;
        INSERT INTO primers VALUES ('{project}', 'Not answered yet?', '', 'active');
        CREATE TABLE workspaces AS SELECT 1 id, 'shop' name, '["NAMING"]' share_categories;
        CREATE TABLE workspace_members AS SELECT 1 workspace_id, '{project}' project_path UNION SELECT 1, '{GIT}';""",
    )
    for _ in range(2):
        assert "Left out" not in await run("import", "--from", "cortexkit")
    listed = json.loads(await run("memory", "list", "--json"))
    assert sorted((each["content"], each["status"], each["scope"]) for each in listed) == [
        ("Expired.", "archived", "project"),
        ("Likes short answers.", "active", "global"),
    ]
    assert await daemon.store.read(lambda: [row.answer for row in PrimerRow.select()]) == ["So."]
    (workspace,) = json.loads(await run("workspace", "list", "--json"))
    assert (workspace["categories"], len(workspace["projects"])) == (["NAMING"], 2)


async def test_models_come_from_the_chosen_profile_and_from_objects(run, home):
    entry = {"model": "a/base", "thinking_level": "high"}
    theirs = {
        "historian": {"pi": {"model": "a/unused", "fallback_models": [entry, "a/other"]}},
        "dreamer": {"omp": {"model": entry}},
        "memory": None,
        "profile": "work",
        "profiles": {"work": {"historian": {"pi": {"model": "a/work"}}}},
    }
    write(home / ".config/cortexkit/magic-context.jsonc", theirs)
    write(paths.config_file(), {"memory": {"auto_promote": False}})
    assert "No counterpart: dreamer.omp.model.thinking_level.\n" in await run("import", "--from", "cortexkit")
    mine = Config().get()
    assert (mine.historian.model, mine.historian.fallback_models) == ("a/work", ("a/base", "a/other"))
    assert mine.dreamer.model == "a/base" and not mine.memory.auto_promote
