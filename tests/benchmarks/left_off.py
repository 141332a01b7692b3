"""What the record of earlier work adds to a session's first request: `python -m tests.benchmarks.left_off`.

Times are median milliseconds of processor time for the whole request, with the record and without it.
"""

import asyncio
import os
import statistics
import tempfile
import time
from pathlib import Path

from magic_context.search.indexer import Indexer
from tests.unit.sessions.world import World, filler


async def work(world, steps):
    host = await world.host()
    host.say("Make the tests pass.")
    for number in range(steps):
        call = {"type": "toolCall", "id": f"c{number}", "name": "bash", "arguments": {"command": "pytest -q"}}
        host.add("assistant", content=[call])
        output = [{"type": "text", "text": f"{filler(300)}\n{number} passed"}]
        host.add("toolResult", toolCallId=f"c{number}", toolName="bash", content=output)
    await host.call("session.record", messages=host.messages)
    await world.daemon.get(Indexer).catch_up()


async def first_request(world, enabled):
    world.configure(left_off={"enabled": enabled})
    host = await world.host()
    host.say("Carry on.")
    before = time.process_time()
    request = await host.prepare()
    spent = (time.process_time() - before) * 1000
    assert ("<where-we-left-off>" in request.text) == enabled
    return spent


async def main(base):
    print("| Steps in the earlier session | With the record | Without |\n|---|---|---|")
    for steps in (20, 200, 2000, 20_000):
        os.environ["MAGIC_CONTEXT_HOME"] = str(base / str(steps))
        world = World(base)
        await world.start()
        await work(world, steps)
        await world.restart()
        times = [statistics.median([await first_request(world, on) for _ in range(7)]) for on in (True, False)]
        print(f"| {steps:,} | {times[0]:.0f} | {times[1]:.0f} |")
        await world.stop()


if __name__ == "__main__":
    os.environ["MAGIC_CONTEXT_SEMANTIC"] = "0"
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch).resolve()))
