"""An exclusion holds whoever started the daemon."""

import pytest

from magic_context import paths
from magic_context.config import editing
from magic_context.server import app
from magic_context.store import inspection
from tests.conftest import Caller
from tests.rig.sandbox import write
from tests.unit.dreamer.support import git, repository


async def is_stored(daemon, folder):
    host = Caller(daemon)
    welcome = await host.call("initialize", host="pi", directory=str(folder))
    await host.call("session.record", session="s", messages=[{"role": "user", "content": "Private."}])
    return welcome["enabled"] or inspection.row_counts()["message"] > 0


@pytest.mark.parametrize(("shell", "starter"), [("dotfiles", ""), ("", "editor"), ("dotfiles", "editor")])
async def test_the_shell_and_the_daemon_look_in_different_folders(home, project, monkeypatch, shell, starter):
    monkeypatch.delenv("MAGIC_CONTEXT_HOME")
    monkeypatch.setenv("XDG_CONFIG_HOME", shell and str(home / shell))
    editing.change({"exclude_projects": [str(project)]})
    config = paths.config_file()
    monkeypatch.setenv("XDG_CONFIG_HOME", starter and str(home / starter))
    async with app.running() as daemon:
        assert not await is_stored(daemon, project)
        assert str(config) in (await Caller(daemon).call("status"))["attention"][0]
    config.write_text("{typo")
    async with app.running() as daemon:
        assert not await is_stored(daemon, project)
        config.write_text("{}")
        assert await is_stored(daemon, project)


async def test_a_worktree_of_an_excluded_repository_is_excluded(daemon, project, tmp_path):
    repository(project)
    git(project, "worktree", "add", tmp_path / "tree")
    write(paths.config_file(), {"exclude_projects": [str(project)]})
    assert not await is_stored(daemon, tmp_path / "tree")
