import json
import os

import pytest

from tests.rig.sandbox import write
from tests.unit.dreamer.support import git, repository
from tests.unit.projects.support import OURS, all_of, known, work

PATH = os.environ["PATH"]


@pytest.fixture
def app(run, project, monkeypatch):
    monkeypatch.setenv("PATH", PATH)  # for git
    repository(project)
    git(project, "remote", "add", "origin", OURS.replace("git@git.example:", "https://ann:hunter2@git.example/"))
    return project


async def test_two_projects_are_listed_joined_and_split_again(run, daemon, app, tmp_path):
    (notes := tmp_path / "notes").mkdir()
    await work(daemon, app, "apple")
    await work(daemon, notes, "pear")
    listed = await run("project")
    assert "1 session, 1 memory" in listed and "git.example/us/app" in listed and "hunter2" not in listed
    assert "Add --yes" in await run("project", "join", notes, status=1)
    await run("project", "join", notes, "--yes")
    assert await known(daemon, notes) == all_of("apple", "pear")
    [whole] = json.loads(await run("project", "list", "--json"))
    assert [folder["root"] for folder in whole["folders"]] == [str(notes), str(app)]
    assert "one project already" in await run("project", "join", whole["id"], notes, "--yes", status=1)
    await run("project", "split", notes)
    assert (await known(daemon, app), await known(daemon, notes)) == (all_of("apple"), all_of("pear"))
    assert "already a project of its own" in await run("project", "split", status=1)


async def test_a_clone_stays_split_with_its_worktrees_and_joining_leaves_no_copies(run, daemon, app, tmp_path):
    git(tmp_path, "clone", app, "second")
    await work(daemon, app, "apple")
    await work(daemon, second := tmp_path / "second", "pear")
    await run("memory", "import", write(tmp_path / "old.json", [{"content": "Unplaced here."}]))
    assert "both have them" in await run("project", "split", second)
    git(second, "worktree", "add", "../tree")
    git(tmp_path, "clone", app, "third")
    assert await known(daemon, tmp_path / "tree") == [*all_of("pear"), "Unplaced"]
    assert await known(daemon, tmp_path / "third") == [*all_of("apple"), "Unplaced"]
    await run("project", "join", second, "--yes")
    assert await known(daemon, app) == [*all_of("apple", "pear"), "Unplaced"]


async def test_a_session_from_a_removed_worktree_is_imported_into_its_repository(run, app, tmp_path):
    row = {"type": "user", "uuid": "u", "parentUuid": None, "sessionId": "s", "message": {"content": "Fix the zebra."}}
    await run("import", write(tmp_path / "s.jsonl", json.dumps(row | {"cwd": str(app / ".claude/worktrees/gone")})))
    assert "Fix the zebra." in await run("search", "zebra")
