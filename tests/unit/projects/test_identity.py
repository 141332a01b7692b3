"""Which folders are one project, and what happens to their data when that changes."""

import shutil
from pathlib import Path

import pytest

from magic_context import git as our_git
from magic_context.errors import UserError
from magic_context.projects import Projects, moves, remotes
from magic_context.store.tables.dreamer import ReviewRow, RunRow, SettledRow
from tests.conftest import Caller
from tests.rig.sandbox import write
from tests.unit.dreamer.support import git, repository
from tests.unit.projects.support import OURS, THEIRS, all_of, enter, known, work


@pytest.fixture
def ids(daemon):
    async def ids(*folders):
        return [(await daemon.get(Projects).at(str(folder))).id for folder in folders]

    return ids


@pytest.mark.parametrize(
    "url",
    [
        "git@git.example:us/app.git",
        "git.example:/us/app",
        "ssh://git@Git.Example:2222/us/app.git/",
        "git+ssh://git@ssh.git.example:443/~/us/app",
        "https://ann:p%40ss@git.example:8443/Us/App.git",
        "http://www.git.example/us//app?token=secret",
        "git://git.example/us/app",
        "https://git.example/scm/us/app.git",
        "git@work:us/app.git",
    ],
)
def test_every_spelling_of_a_remote_is_one_address(home, url):
    write(home / ".ssh/config", "Host b\n  HostName no.example\nHost job work\n  User git\n  HostName git.example\n")
    assert remotes.address(url) == "git.example/us/app"


def test_other_addresses():
    azure = ("git@ssh.dev.azure.com:v3/us/web/app", "https://us@dev.azure.com/us/web/_git/app")
    assert set(map(remotes.address, (*azure, "https://us.visualstudio.com/web/_git/app"))) == {
        "dev.azure.com/us/web/app"
    }
    assert remotes.address("file:///src/my%20app") == remotes.address("/src/my app") == Path("/src/my app")
    assert remotes.address("./odd:name") == Path("odd:name")


async def test_clones_and_worktrees_are_one_project_and_namesakes_are_not(ids, clone, starter, tmp_path):
    shallow = clone("shallow", "--depth=1", source=starter.as_uri(), origin="https://git.example/US/app")
    main = clone("app", origin=OURS)
    git(main, "worktree", "add", "../tree")
    git(tmp_path / "tree", "checkout", "--orphan", "pages")
    git(tmp_path / "tree", "commit", "--allow-empty", "-m", "Pages")
    together = shallow, main, tmp_path / "tree", clone("local", source=main), main / ".claude/worktrees/removed"
    assert len(set(await ids(*together, clone("named", github=OURS, upstream=THEIRS)))) == 1
    (tmp_path / "plain/app").mkdir(parents=True)
    apart = clone("fork", origin=THEIRS, upstream=OURS), clone("alone", origin=""), tmp_path / "plain/app"
    assert len(set(await ids(main, starter, *apart))) == 5


async def test_clones_of_a_path_or_of_a_bare_repository(ids, clone, starter):
    assert len(set(await ids(clone("shallow", "--depth=1", source=starter.as_uri()), starter, clone("copy")))) == 1
    hub, other_hub = clone("hub.git", "--bare"), clone("other.git", "--bare")
    one, two, three = await ids(clone("a", source=hub), clone("b", origin="../hub"), clone("c", source=other_hub))
    assert one == two != three


async def test_repositories_from_one_starter_share_nothing(daemon, clone):
    ours, theirs = clone("ours", origin=OURS), clone("theirs", origin=THEIRS)
    await work(daemon, ours, "apple")
    old = {"content": "Old here.", "versions": [{"writer": "user", "time": 1, "state": {"content": "Old here."}}]}
    await Caller(daemon).call("memory.import", directory=str(ours), archive=[old])
    await work(daemon, theirs, "pear")
    assert await known(daemon, theirs) == all_of("pear")
    await Caller(daemon).call("forget", project=str(theirs))
    assert await known(daemon, ours) == ["Kept apple", "Old", "Said apple"]


async def test_a_mistyped_folder_does_not_forget_the_repository_around_it(daemon, starter):
    await work(daemon, starter, "apple")
    with pytest.raises(UserError, match="no folder"):
        await Caller(daemon).call("forget", project=str(starter / "typo"))
    shutil.rmtree(starter)
    assert (await Caller(daemon).call("forget", project=str(starter)))["counts"]["session"] == 1


async def test_a_repository_at_home_holds_only_its_own_folder(daemon, ids, home):
    repository(home)
    write(home / "magic-context.jsonc", {"memory": {"enabled": False}})
    for name in ("taxes", "novel"):
        (home / name).mkdir()
    assert len(set(await ids(home, home / "taxes", home / "novel", home / "removed"))) == 4
    assert daemon.config.get(str(home / "taxes")).memory.enabled


async def test_a_project_follows_its_remote(daemon, clone):
    app = clone("app", origin="")
    await work(daemon, app, "apple")
    git(app, "remote", "add", "origin", OURS)
    second = clone("second", origin=OURS)
    assert await known(daemon, second) == all_of("apple")  # before we have seen the first again
    shutil.rmtree(second)
    for change in (("rename", "origin", "upstream"), ("add", "origin", THEIRS), ("set-url", "origin", "host:new")):
        git(app, "remote", *change)
        assert await known(daemon, app) == all_of("apple")
    assert await known(daemon, clone("fresh", origin=OURS)) == []


async def test_a_clone_that_takes_another_remote_leaves_and_the_others_can_follow(daemon, clone):
    one, two = clone("one", origin=OURS), clone("two", origin=OURS)
    await work(daemon, one, "apple")
    await work(daemon, two, "pear")
    assert await known(daemon, two) == all_of("apple", "pear")
    git(two, "remote", "set-url", "origin", THEIRS)
    assert (await known(daemon, two), await known(daemon, one)) == (all_of("pear"), all_of("apple"))
    git(one, "remote", "set-url", "origin", THEIRS)
    assert await known(daemon, one) == await known(daemon, two) == all_of("apple", "pear")


async def test_a_moved_repository_keeps_its_project(daemon, clone, starter, tmp_path):
    local = clone("local")
    await work(daemon, starter, "apple")
    await work(daemon, local, "pear")
    assert await known(daemon, starter.rename(tmp_path / "moved")) == all_of("apple", "pear")
    git(local, "config", "some.setting", "1")
    assert await known(daemon, local) == all_of("apple", "pear")


async def test_repositories_that_take_turns_at_one_path_stay_apart(daemon, clone, tmp_path):
    await work(daemon, clone("workspace", origin=OURS), "apple")
    shutil.rmtree(tmp_path / "workspace")
    assert await known(daemon, clone("workspace", origin=THEIRS)) == []
    shutil.rmtree(tmp_path / "workspace")
    assert await known(daemon, clone("workspace", origin=OURS)) == all_of("apple")


async def test_a_repository_that_git_refuses_keeps_its_project_and_the_user_is_told(daemon, clone, monkeypatch):
    app, unseen = clone("app", origin=OURS), clone("unseen", origin=OURS)
    await work(daemon, app, "apple")
    (app / "src").mkdir()
    with monkeypatch.context() as patch:
        patch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        with pytest.raises(UserError, match="dubious"):
            our_git.ask(str(app), "status")
        assert await known(daemon, app / "src") == all_of("apple")
        await work(daemon, unseen, "pear")
        assert all("dubious ownership" in text for text in await attention(daemon, 2))
    assert await known(daemon, unseen) == await known(daemon, app / "src") == all_of("apple", "pear")
    await attention(daemon, 0)


async def attention(daemon, count):
    texts = (await Caller(daemon).call("status"))["attention"]
    assert len(texts) == count
    return texts


async def test_everything_follows_a_folders_first_commit(daemon, ids, project):
    await work(daemon, project, "apple")
    [before] = await ids(project)

    def dream():
        ReviewRow.create(kind="memory", item=1, project=before, basis="", files={}, checked=True, doubt="")
        RunRow.create(task="curate", project=before, status="done", started=0, updated=0)
        SettledRow.create(project=before, digest="d")

    def stored():
        return {(table, row.project) for table in moves.tables_of_projects() for row in table.select()}

    await daemon.store.write(dream)
    tables = {table for table, _ in await daemon.store.read(stored)}
    repository(project)
    [after] = await ids(project)
    assert after.startswith("git:") and await daemon.store.read(stored) == {(table, after) for table in tables}
    await (await enter(daemon, project)).call("forget", project=str(project))
    assert not await daemon.store.read(stored)
