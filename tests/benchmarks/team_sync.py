"""How long a sync of 5,000 shared memories takes, by how many changed: `python -m tests.benchmarks.team_sync`.

Times are milliseconds of processor time, with that of the git commands that a sync runs.
"""

import asyncio
import os
import resource
import statistics
import tempfile
import time
from pathlib import Path

from magic_context.memory.team.folder import PLACE
from tests.unit.team.support import Person, commit, git, origin, put

MEMORIES = 5000
SETTLE = 2.1  # seconds after which a file's times are trusted, and it is no longer read at each look


def processor_time():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


async def timed(work):
    before = processor_time()
    result = await work
    return (processor_time() - before) * 1000, result


async def pulled(person, count, attempt):
    for number in range(count):
        path = person.root / PLACE / f"{number}.md"
        path.write_text(f"{path.read_text()}Changed in round {count}.{attempt}.\n")
    commit(person.root)
    spent, report = await timed(person.sync())
    assert len(report["changed"]) == count
    return spent


async def edited(person, count, attempt):
    for number in range(1, count + 1):
        await person.call("memory.edit", id=number, content=f"Memory {number} was reworded in {count}.{attempt}.")
    spent, report = await timed(person.sync())
    assert len(report["written"]) == count
    return spent


async def settle(person):
    commit(person.root)
    await asyncio.sleep(SETTLE)
    await person.sync()


async def main(base):
    person = Person(origin(base), "First")
    for number in range(MEMORIES):
        put(
            person.root,
            f"{number}.md",
            f"---\nauthor: Second\n---\n\nService {number} listens on port {number + 2000}.\n",
        )
    async with person.turn():
        print(f"First sync of {MEMORIES:,} files: {(await timed(person.call('sharing.start')))[0]:.0f}")
        await settle(person)
    async with person.turn():
        print(f"Nothing changed, just after a restart: {(await timed(person.sync()))[0]:.0f}")
        print(f"`git status` on the same files: {(await timed(asyncio.to_thread(git, person.root, 'status')))[0]:.0f}")
        print("\n| Changed | In the files | In the store |\n|---|---|---|")
        for count in (0, 1, 10, 100, 1000):
            medians = []
            for measure in (pulled, edited):
                times = []
                for attempt in range(3):
                    times.append(await measure(person, count, attempt))
                    await settle(person)
                medians.append(statistics.median(times))
            print(f"| {count:,} | {medians[0]:.0f} | {medians[1]:.0f} |")


if __name__ == "__main__":
    os.environ["MAGIC_CONTEXT_SEMANTIC"] = "0"
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch).resolve()))
