"""Two people do what they like, in a random order. Once both have pushed and pulled, they have the same memories."""

import itertools
import os
import random
import re

import pytest

from magic_context.memory.team.folder import PLACE
from tests.unit.team.support import change, commit, file_with, files, git

SEEDS = range(int(os.environ.get("MAGIC_CONTEXT_TEST_SEEDS", "3")))
TURNS = 12
SHARED = ("content", "status", "category", "importance", "author")


class Play:
    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), itertools.count()
        self.topics = set()  # of the memories that nobody has archived or deleted. Edits keep a memory's topic

    async def pick(self, person, status="active"):
        memories = [memory for memory in await person.memories(status=status) if not memory["private"]]
        return self.random.choice(sorted(memories, key=lambda memory: memory["content"])) if memories else None

    def pick_file(self, person):
        found = sorted(re.findall(r"topic\d+ wording\d+\.", " ".join(files(person.root).values())))
        return self.random.choice(found) if found else None

    def reworded(self, content):
        return f"{content.split()[0]} wording{next(self.numbers)}."

    async def add(self, person):
        topic = f"topic{next(self.numbers)}"
        await person.add(self.reworded(topic))
        self.topics.add(topic)

    async def add_private(self, person):
        await person.add(f"confidential {next(self.numbers)}", private=True)

    async def reword(self, person):
        if memory := await self.pick(person):
            await person.call("memory.edit", id=memory["id"], content=self.reworded(memory["content"]))

    async def move(self, person):
        if memory := await self.pick(person):
            await person.call("memory.edit", id=memory["id"], category=self.random.choice(["NAMING", "ARCHITECTURE"]))

    async def archive(self, person):
        if memory := await self.pick(person):
            await person.call("memory.archive", id=memory["id"])
            self.topics.discard(memory["content"].split()[0])

    async def restore(self, person):
        if memory := await self.pick(person, "archived"):
            await person.call("memory.restore", id=memory["id"])

    async def edit_by_hand(self, person):
        if content := self.pick_file(person):
            change(person.root, content, self.reworded(content))

    async def delete_by_hand(self, person):
        await self.commit(person)
        if len(files(person.root)) > 2:
            file_with(person.root, content := self.pick_file(person)).unlink()
            commit(person.root)
            self.topics.discard(content.split()[0])

    async def sync(self, person):
        assert not (await person.sync())["problems"]

    async def commit(self, person):
        await self.sync(person)
        commit(person.root)

    async def visit_the_past(self, person):
        await self.commit(person)
        before = await person.active()
        git(
            person.root,
            "switch",
            "-q",
            "--detach",
            self.random.choice(git(person.root, "rev-list", "--first-parent", "HEAD").split()),
        )
        await self.sync(person)
        assert {text.split()[0] for text in before} <= {m["content"].split()[0] for m in await person.memories()}
        assert not git(person.root, "status", "--porcelain")
        git(person.root, "switch", "-q", "main")
        await self.sync(person)
        assert await person.active() == before

    async def pull(self, person):
        commit(person.root)
        git(person.root, "pull", "-q", "--no-rebase", "--no-edit", check=False)
        status = git(person.root, "status", "--porcelain")
        # Only changes to one memory may conflict. Both sides add its file if both restore it after its deletion.
        assert all(len(set(re.findall(r"topic\d+", text))) == 1 for text in files(person.root).values())
        if conflicts := re.findall(r"^(?:UU|UD|DU|AA) (.*)$", status, re.MULTILINE):
            marked = {name for name, text in files(person.root).items() if "<<<<<<<" in text}
            named = {problem["file"].rpartition(f"{PLACE}/")[2] for problem in (await person.sync())["problems"]}
            assert named == marked
            for path in conflicts:
                side = self.random.choice(["--ours", "--theirs"])
                if git(person.root, "checkout", side, path, check=False).returncode:  # that side deleted it
                    git(person.root, "rm", "-qf", path)
            commit(person.root)

    async def exchange(self, person):
        await self.sync(person)
        await self.pull(person)
        git(person.root, "push", "-q")

    async def act(self, person):
        often = [self.add, self.reword, self.exchange]
        seldom = [self.add_private, self.move, self.archive, self.restore, self.edit_by_hand, self.delete_by_hand]
        await self.random.choice([*often * 3, *seldom, self.sync, self.commit, self.pull, self.visit_the_past])(person)


async def outcome(person):
    """The active memories that are not private, and the files."""
    memories = [memory for memory in await person.memories(status="active") if not memory["private"]]
    shown = [tuple(memory[name] or person.home.name for name in SHARED) for memory in memories]
    assert not git(person.root, "status", "--porcelain")
    return sorted(shown), files(person.root)


@pytest.mark.parametrize("seed", SEEDS)
async def test_two_people_always_end_with_the_same_memories(first, second, seed):
    play, people = Play(seed), (first, second)
    for person in people:
        async with person.turn():
            await play.add(person)
            await person.call("sharing.start")
    for _ in range(TURNS):
        async with play.random.choice(people).turn() as person:
            for _ in range(play.random.randint(2, 6)):
                await play.act(person)
    for person in people * 2:
        async with person.turn():
            await play.exchange(person)
    outcomes = []
    for person in people:
        async with person.turn():
            await person.fetch()
            outcomes.append(await outcome(person))
    assert outcomes[0] == outcomes[1]

    memories, texts = outcomes[0]
    in_files = sorted(text.split("\n\n")[1].strip() for text in texts.values() if "status: active" in text)
    assert [memory[0] for memory in memories] == in_files
    assert play.topics <= {content.split()[0] for content in in_files}
    assert "confidential" not in git(first.root, "log", "--patch", "--all")
