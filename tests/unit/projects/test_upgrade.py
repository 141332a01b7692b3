"""Version 0.1.0 knew a project by its first commit. What it stored stays reachable from where it was made."""

import contextlib
import json
import sqlite3
import time

import pytest

from magic_context import git as our_git
from magic_context import paths
from magic_context.server import app
from magic_context.store import migrations
from tests.conftest import Caller
from tests.unit.dreamer.support import git, repository
from tests.unit.projects.support import OURS, THEIRS, all_of, known, work


class Release:
    """Writes rows as that version did, in its schema."""

    def __init__(self, connection):
        self.sql = connection
        connection.executescript(migrations.scripts()[0].read_text() + "PRAGMA user_version = 1;")

    def _insert(self, table, **values):
        columns = self.sql.execute(f"PRAGMA table_info({table})").fetchall()
        row = {name: "" if kind == "TEXT" else 0 for _, name, kind, required, _, key in columns if required and not key}
        row |= values
        statement = f"REPLACE INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        return self.sql.execute(statement, list(row.values())).lastrowid

    def _project(self, folder):
        id, root = f"dir:{folder}", str(folder)
        if folder.exists():
            root = our_git.ask(root, "rev-parse", "--show-toplevel").strip()
            id = "git:" + our_git.ask(root, "rev-list", "--first-parent", "--max-parents=0", "HEAD").strip()
        self._insert("project", id=id, root=root)
        return id

    def remember(self, folder, content, **values):
        now = time.time()
        values = {"scope": "project", "status": "active", "displaced": "[]", "importance": 50, "version": 1} | values
        id = self._insert("memory", project=self._project(folder), content=content, created=now, updated=now, **values)
        self._insert("version", kind="memory", item=id, number=1, state=json.dumps({"content": content}), time=now)
        return id

    def work(self, folder, word):
        place = {"project": self._project(folder), "directory": str(folder), "updated": time.time()}
        session = self._insert("session", host="pi", key=word, head=1, meter="{}", **place)
        body = json.dumps({"role": "user", "parts": [{"kind": "text", "text": f"Said {word} here."}]})
        self._insert("message", session_id=session, ordinal=1, chain=word, role="user", body=body)
        self.remember(folder, f"Kept {word} here.", session=session)
        return session


@pytest.fixture
def release():
    paths.data_dir().mkdir()
    with contextlib.closing(sqlite3.connect(paths.database(), isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        yield Release(connection)


async def test_repositories_from_one_starter_are_parted_and_lose_nothing(release, clone):
    ours, theirs, quiet = clone("ours", origin=OURS), clone("theirs", origin=THEIRS), clone("quiet", origin="host:q")
    release.remember(quiet, "Unplaced here.")  # from an MCP client, so no session says where
    release.work(ours, "apple")
    release.work(theirs, "pear")
    async with app.running() as daemon:
        assert await known(daemon, theirs) == [*all_of("pear"), "Unplaced"]
        await work(daemon, theirs, "plum")
        assert await known(daemon, quiet) == ["Unplaced"]
        assert await known(daemon, clone("later", origin="host:later")) == []
        await Caller(daemon).call("forget", project=str(theirs))
    async with app.running() as daemon:
        assert await known(daemon, ours) == [*all_of("apple"), "Unplaced"]


async def test_a_fact_that_the_other_repository_overwrote_is_current_again(release, clone):
    ours, theirs = clone("ours", origin=OURS), clone("theirs", origin=THEIRS)
    fact = {"subject": "app", "predicate": "port"}
    new = release.remember(theirs, "Port 2 here.", session=release.work(theirs, "pear"), object="2", **fact)
    old = {"status": "replaced", "replaced_by": new, "object": "1"}
    release.remember(ours, "Port 1 here.", session=release.work(ours, "apple"), **old, **fact)
    async with app.running() as daemon:
        assert await known(daemon, ours) == ["Kept apple", "Port 1", "Said apple"]


async def test_a_shallow_clone_and_a_removed_worktree_join_their_repository(release, clone, starter):
    full, shallow = clone("full", origin=OURS), clone("shallow", "--depth=1", source=starter.as_uri(), origin=OURS)
    release.work(full, "apple")
    release.work(shallow, "pear")
    release.work(full / ".claude/worktrees/removed", "plum")
    async with app.running() as daemon:
        await known(daemon, shallow)
        assert await known(daemon, full) == all_of("apple", "pear", "plum")
        assert len(await Caller(daemon).call("project.list")) == 1


async def test_folders_below_a_repository_at_home_keep_their_own(release, home):
    repository(home)
    for name in ("taxes", "novel"):
        (home / name).mkdir()
        release.work(home / name, name)
    release.work(home, "dotfiles")
    release.remember(home / "taxes", "Unplaced here.")
    async with app.running() as daemon:
        assert await known(daemon, home / "taxes") == [*all_of("taxes"), "Unplaced"]
        assert await known(daemon, home) == [*all_of("dotfiles"), "Unplaced"]
        (home / "later").mkdir()
        assert await known(daemon, home / "later") == []


@pytest.mark.parametrize("change", ["moved", "rewritten", "refused"])
async def test_a_repository_that_changed_before_the_upgrade_keeps_its_data(release, project, monkeypatch, change):
    repository(project)
    release.work(project, "apple")
    if change == "moved":
        project = project.rename(project.with_name("moved"))
    elif change == "rewritten":
        git(project, "commit", "--amend", "--allow-empty", "-m", "Begin")
    else:
        monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    async with app.running() as daemon:
        assert await known(daemon, project) == all_of("apple")
