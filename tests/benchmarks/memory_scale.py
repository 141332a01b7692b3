"""How the memory tools and methods answer with 100 memories and with 10,000.

python -m tests.benchmarks.memory_scale
"""

import asyncio
import os
import random
import tempfile
import time
from statistics import median

from peewee import chunked

from magic_context.memory import fields
from magic_context.server import app
from magic_context.store.tables.memory import MemoryRow
from tests.conftest import Caller
from tests.unit.memory.support import briefed, project_of

SIZES = (100, 10_000)


def entries(count):
    pick = random.Random(count)
    words = ["".join(pick.choices("bcdfglmnprstaeiou", k=7)) for _ in range(3000)]
    for number in range(count):
        text = f"Service {number} " + " ".join(pick.choices(words, k=10))
        triple = {"subject": f"service {number}", "predicate": "port", "object": str(number)}
        yield {"content": text} | (triple if number % 10 == 0 else {"category": "CONSTRAINTS"})


def fill(project, count):
    same = {"project": project, "writer": "benchmark", "created": 1e9, "written": 1e9, "updated": 1e9}
    blank = dict.fromkeys(("category", "subject", "predicate", "object"), "")
    rows = (blank | entry | same | {"digest": fields.digest(entry["content"])} for entry in entries(count))
    for batch in chunked(rows, 500):
        MemoryRow.insert_many(batch).execute()


async def measure(count):
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"MAGIC_CONTEXT_HOME": folder, "MAGIC_CONTEXT_SEMANTIC": "0"}
        async with app.running() as daemon:
            caller = Caller(daemon)
            await caller.call("initialize", directory=folder, name="benchmark")
            await daemon.store.write(fill, (await project_of(caller)).id, count)
            steps = {
                "memory.list": lambda n: caller.call("memory.list", status="active"),
                "memory.list, filtered": lambda n: caller.call("memory.list", query="service 7"),
                "memory.conflicts": lambda n: caller.call("memory.conflicts"),
                "<project-memory>": lambda n: briefed(caller),
                "ctx_memory write": lambda n: caller.tool(
                    "ctx_memory", action="write", category="NAMING", content=f"n{n}"
                ),
                "remember a fact": lambda n: caller.tool("remember", subject="api", predicate="port", object=str(n)),
                "get_context": lambda n: caller.tool("get_context", query=f"Which port does service {n} use?"),
            }
            return {name: median([await timed(step(n)) for n in range(5)]) for name, step in steps.items()}


async def timed(work):
    start = time.process_time()
    await work
    return (time.process_time() - start) * 1000


if __name__ == "__main__":
    columns = [asyncio.run(measure(size)) for size in SIZES]
    print(f"{'median CPU ms':<24}" + "".join(f"{size:>9,}" for size in SIZES))
    for name in columns[0]:
        print(f"{name:<24}" + "".join(f"{column[name]:>9.1f}" for column in columns))
