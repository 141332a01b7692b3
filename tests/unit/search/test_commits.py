import shutil
import subprocess

import pytest

from magic_context.projects import Projects
from magic_context.store.tables.search import CommitRow
from tests.conftest import Caller
from tests.unit.memory.support import write


@pytest.fixture
def git(project):
    def git(*arguments):
        identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.com"]
        return subprocess.check_output(["git", "-C", project, *identity, *arguments], text=True).strip()

    git("init", "-q")
    git("commit", "-qm", "Start", "--allow-empty")
    return git


async def test_a_commit_is_found_by_its_message_its_files_and_its_hash(history, git, project):
    (project / "größe.py").touch()
    git("add", ".")
    git("commit", "-qm", "Halve the chunk size\n\nLarge ones timed out.")
    head = git("rev-parse", "HEAD")
    for query in ("chunk timed out", "grosse.py", head):
        (hit,) = await history.hits(query)
        assert (hit.source, hit.id, hit.detail) == ("git_commit", head, "Tester")
    assert hit.text == "Halve the chunk size\n\nLarge ones timed out.\n\nFiles: größe.py"
    assert await history.hits("chunk", sources=["message"]) == []


async def test_new_and_rewritten_history_is_followed_without_reading_it_all_again(history, git, daemon):
    git("commit", "-qm", "Add a zebra", "--allow-empty")
    assert await history.texts("zebra giraffe") == ["Add a zebra"]
    git("commit", "-qm", "Add a giraffe", "--allow-empty", "--amend")
    git("reflog", "expire", "--expire=now", "--all")
    git("gc", "-q", "--prune=now")
    assert await history.texts("zebra giraffe") == ["Add a giraffe"]
    assert await daemon.store.read(lambda: CommitRow.get(text="Start").id) == 1


async def test_only_the_newest_are_kept(history, git, configure):
    git("commit", "-qm", "Add a zebra", "--allow-empty")
    configure(memory={"git_commit_indexing": {"max_commits": 1}})
    assert await history.texts("start zebra") == ["Add a zebra"]


async def test_switched_off_it_stores_and_finds_nothing(history, git, configure, daemon):
    configure(memory={"git_commit_indexing": {"enabled": False}})
    assert await history.hits("start") == []
    assert await daemon.store.read(CommitRow.select().count) == 0


async def test_a_repository_that_has_gone_does_not_fail_the_search(history, git, project):
    await history.search("start")
    shutil.rmtree(project / ".git")
    assert await history.texts("start") == ["Start"]


async def test_a_folders_history_is_still_found_after_its_first_commit(history, request):
    await history.add("the zebra plan")
    await history.add("the giraffe plan")
    assert len(await history.hits("plan")) == 2
    request.getfixturevalue("git")
    await history.add("the okapi plan")
    assert len(await history.hits("plan")) == 3


@pytest.mark.parametrize("change", ["amended", "orphan branch", "another repository"])
async def test_data_follows_a_new_first_commit_in_the_same_repository(daemon, connect, history, git, project, change):
    await history.add("the zebra plan")
    await write(await connect(), "A zebra is striped")
    await history.search("start")
    if change == "orphan branch":
        git("checkout", "-q", "--orphan", "pages")
    elif change == "another repository":
        shutil.rmtree(project / ".git")
        git("init", "-q")
    git("commit", "-qm", "Begin", "--allow-empty", *["--amend"] * (change == "amended"))
    (project / "src").mkdir()
    await daemon.get(Projects).at(str(project / "src"))  # a new folder is identified afresh, as after a restart
    found = await (await connect(directory=str(project / "src"))).tool("ctx_search", query="zebra")
    assert ("plan" in found, "striped" in found) == (change != "another repository",) * 2


async def test_a_repository_that_is_gone_can_still_be_searched_by_its_id(history, git, daemon, project):
    await history.add("A zebra.")
    known = await daemon.get(Projects).at(str(project))
    shutil.rmtree(project)
    found = await Caller(daemon).call("search.query", query="zebra", project=known.id)
    assert [hit["text"] for hit in found["hits"]] == ["A zebra."]
