import asyncio
import shutil

import pytest

from magic_context.errors import UserError
from magic_context.memory.team.folder import PLACE
from magic_context.store.tables.memory import MemoryRow
from magic_context.upkeep import forget
from tests.unit.memory.support import TOKEN, briefed, context, fact, remember
from tests.unit.team.support import change, commit, file_with, files, git, put


async def test_what_arrives_shows_its_author_and_is_read_only_once_agreed(first, second):
    async with first.turn():
        await first.add("Amounts round half to even", importance=80)
        await fact(first.caller, "api", "port", "080")
        await first.call("sharing.start")
        await first.publish()
    assert "author: First" in file_with(first.root, "Amounts").read_text()
    async with second.turn():
        git(second.root, "pull", "-q")
        with pytest.raises(UserError, match="memory share"):
            await second.sync()
        status = await second.call("command.run", name="ctx-status")
        assert "2 shared memories" in status["text"] and not await second.memories()

        assert (await second.call("sharing.start"))["authors"] == ["First"]
        (line,) = (await briefed(second.caller))["project-memory"].values()
        assert line.endswith("[CONSTRAINTS, from First] Amounts round half to even")
        (found,) = (await context(second.caller, "api port"))["facts"]
        assert (found["object"], found["source"]) == ("080", "First")
        assert [(a["name"], a["memories"]) for a in await second.call("sharing.authors")] == [("First", 2)]
        assert [memory["importance"] for memory in await second.memories(author="First")] == [80, 50]
        assert not git(second.root, "status", "--porcelain")


async def test_only_the_projects_own_open_memories_are_written(first):
    async with first.turn():
        await first.add("open")
        await first.add("mine", private=True)
        await first.add("<private> marked")
        await first.add("everywhere", scope="global")
        await first.call("memory.archive", id=await first.add("archived"))
        await first.call("note.add", content="a note")
        leaked = await first.add("from an older version")
        await first.caller.daemon.store.write(MemoryRow.update(content=TOKEN).where(MemoryRow.id == leaked).execute)
        preview = await first.call("sharing.preview")
        assert preview["kept_here"] == 3 and not (first.root / PLACE).exists()
        report = await first.call("sharing.start")
        assert [problem["memory"] for problem in report["problems"]] == [leaked] and TOKEN not in str(report)
        assert [text.split()[-1] for text in files(first.root).values()] == ["open"]


async def test_what_comes_of_a_private_memory_stays_private(sharer):
    number = await sharer.add("was open")
    await sharer.call("memory.edit", id=number, content="secret one", private=True)
    await sharer.call("memory.revert", id=number, to=1)
    await remember(sharer.caller, "secret correction", replaces=str(number))
    await sharer.call("memory.merge", ids=[await sharer.add("a"), await sharer.add("b", private=True)], content="a b")
    await sharer.call("memory.edit", id=await sharer.add("<private> c"), content="d")
    await sharer.call("memory.add", subject="db", predicate="host", object="x", private=True)
    await fact(sharer.caller, "db", "host", "y")
    await sharer.sync()
    assert len(files(sharer.root)) == 1
    assert (await sharer.call("memory.export", format="markdown")).count("\n- ") == 1


async def test_making_a_shared_memory_private_removes_its_file(sharer):
    await sharer.call("memory.edit", id=1, private=True)
    assert (await sharer.sync())["removed"] and not files(sharer.root)
    await sharer.publish()
    await sharer.sync()
    assert await sharer.active() == ["port 80"]
    await sharer.call("memory.edit", id=1, private=False)
    await sharer.sync()
    assert file_with(sharer.root, "port 80")


async def test_an_older_branch_deletes_nothing_and_is_left_clean(sharer):
    git(sharer.root, "branch", "old")
    await sharer.call("memory.edit", id=1, content="port 81")
    later = await sharer.add("later")
    await sharer.publish()
    git(sharer.root, "switch", "-q", "old")
    await sharer.call("memory.edit", id=1, category="NAMING")
    report = await sharer.sync()
    assert (len(report["behind"]), report["waiting"], report["missing"]) == (1, [1], [later])
    assert await sharer.active() == ["later", "port 81"] and not git(sharer.root, "status", "--porcelain")
    git(sharer.root, "switch", "-q", "main")
    await sharer.sync()
    assert "category: NAMING" in file_with(sharer.root, "port 81").read_text()


async def test_a_revert_and_a_discarded_change_are_followed(sharer):
    await sharer.call("memory.edit", id=1, content="port 81")
    await sharer.publish()
    git(sharer.root, "revert", "--no-edit", "HEAD")
    await sharer.sync()
    await sharer.call("memory.edit", id=1, content="port 82")
    await sharer.sync()
    git(sharer.root, "restore", ".")
    await sharer.sync()
    wordings = [version["state"]["content"] for version in (await sharer.call("memory.get", id=1))["versions"]]
    assert wordings == ["port 80", "port 82", "port 80", "port 81", "port 80"]


async def test_a_squashed_branch_that_lingers_holds_nothing_back(sharer):
    git(sharer.root, "switch", "-qc", "feature")
    await sharer.call("memory.edit", id=1, content="port 81")
    await sharer.sync()
    commit(sharer.root)
    git(sharer.root, "switch", "-q", "main")
    git(sharer.root, "merge", "--squash", "feature")
    change(sharer.root, "port 81", "port 82")
    commit(sharer.root)
    await sharer.sync()
    assert await sharer.active() == ["port 82"]


@pytest.mark.parametrize("kind", ["worktree", "clone"])
async def test_each_change_goes_into_one_of_several_checkouts(sharer, remote, kind):
    other = sharer.home / "other"
    await sharer.call("memory.edit", id=1, content="port 81")
    await sharer.sync()
    if kind == "worktree":
        git(sharer.root, "worktree", "add", "-qb", "feature", str(other))
    else:
        git(sharer.home, "clone", "-q", str(remote), "other")
    await sharer.add("made there", other)
    await sharer.sync()
    assert await sharer.active() == ["made there", "port 81"]
    assert len(files(sharer.root)) == 1 and file_with(other, "made there") and file_with(other, "port 80")

    commit(other)
    commit(sharer.root)
    git(sharer.root, "pull", "-q", "--no-rebase", "--no-edit", str(other))
    shutil.rmtree(other)
    assert not (await sharer.sync())["written"] and await sharer.active() == ["made there", "port 81"]
    assert [checkout["root"] for checkout in (await sharer.call("sharing.state"))["checkouts"]] == [str(sharer.root)]


async def test_a_committed_deletion_archives_unless_the_whole_folder_goes(sharer):
    await sharer.add("two"), await sharer.add("three")
    await sharer.publish()
    file_with(sharer.root, "port 80").unlink()
    assert (await sharer.sync())["missing"] == [1]
    commit(sharer.root)
    assert (await sharer.sync())["archived"] == [1]
    shutil.rmtree(sharer.root / PLACE)
    commit(sharer.root)
    await sharer.sync()
    assert await sharer.active() == ["three", "two"] and not files(sharer.root)
    assert len((await sharer.sync(write_missing=True))["written"]) == 2


async def test_git_does_not_take_a_new_memory_for_a_deleted_one(sharer):
    file_with(sharer.root, "port 80").unlink()
    await sharer.add("port 90")
    await sharer.publish()
    assert sorted(git(sharer.root, "show", "--format=", "--name-status", "--find-renames").split()[::2]) == ["A", "D"]


async def test_changes_on_both_sides_are_merged_and_a_lost_wording_is_told(sharer):
    await sharer.call("memory.edit", id=1, content="port 81", importance=90)
    change(sharer.root, "port 80", "port 82")
    (warning,) = (await sharer.sync())["warnings"]
    assert "port 81" in warning and "importance: 90" in file_with(sharer.root, "port 82").read_text()
    assert not (await sharer.sync())["warnings"]


async def test_a_broken_file_is_named_and_neither_read_nor_overwritten(sharer):
    path = file_with(sharer.root, "port 80")
    good, broken = path.read_text(), path.read_text() + "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n"
    path.write_text(broken)
    put(sharer.root, "by-hand.md", "Use pnpm")
    await sharer.call("memory.edit", id=1, category="NAMING")
    for _ in range(2):
        (problem,) = (await sharer.sync())["problems"]
        assert problem["file"] == str(path) and "conflict marker" in problem["text"]
    assert problem["text"] in (await sharer.caller.call("status"))["attention"]
    assert path.read_text() == broken and await sharer.active() == ["Use pnpm", "port 80"]
    path.write_text(good)
    assert not (await sharer.sync())["problems"] and "NAMING" in path.read_text()


async def test_links_are_not_followed(sharer, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/diary.md").write_text("not for the model")
    (sharer.root / PLACE / "link.md").symlink_to(tmp_path / "outside/diary.md")
    assert "not a plain file" in (await sharer.sync())["problems"][0]["text"]
    shutil.rmtree(sharer.root / PLACE)
    (sharer.root / PLACE).symlink_to(tmp_path / "outside")
    await sharer.add("new")
    assert "symbolic link" in (await sharer.sync())["problems"][0]["text"]
    assert await sharer.active() == ["new", "port 80"] and len(list((tmp_path / "outside").iterdir())) == 1


async def test_nothing_is_touched_while_git_is_at_work(sharer):
    (sharer.root / ".git/index.lock").touch()
    change(sharer.root, "port 80", "port 8")
    await sharer.add("new")
    assert (await sharer.sync())["busy"] == [str(sharer.root)]
    assert await sharer.active() == ["new", "port 80"] and len(files(sharer.root)) == 1


async def test_off_stops_both_directions_and_on_again_doubles_nothing(sharer):
    await sharer.call("sharing.stop")
    put(sharer.root, "same.md", "Said twice")
    await sharer.add("said twice")
    assert len(files(sharer.root)) == 2 and not (await sharer.call("sharing.state"))["shared"]
    assert not (await sharer.call("sharing.start"))["written"]
    assert await sharer.active() == ["Said twice", "port 80"]


async def test_a_forgotten_memory_does_not_come_back_from_its_file(sharer):
    await forget.delete(sharer.caller.daemon, forget.Doomed("", [], [], {"memory": [1]}))
    change(sharer.root, "port 80", "port 81")
    await sharer.sync()
    assert not await sharer.memories()


async def test_the_daemon_syncs_by_itself_and_tells_the_host(connect, project):
    class Peer:
        notices = asyncio.Queue()

        def notify(self, method, params):
            self.notices.put_nowait(params["text"])

    host = await connect(Peer(), host="pi")
    await host.call("sharing.start")
    await host.call("memory.add", content="saved here")
    async with asyncio.timeout(100):
        while not files(project):
            await asyncio.sleep(0.05)
        put(project, "pulled.md", "---\nauthor: Second\n---\nUse pnpm\n")
        assert await Peer.notices.get() == "Team memory: 1 new (from Second)."
