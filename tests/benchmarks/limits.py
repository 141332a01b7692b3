"""How time and memory grow from a usual input to ten times that: `python -m tests.benchmarks.limits`.

Requests go over a socket to a daemon in this process. The baseline encodes and decodes the same input as JSON.
"""

import asyncio
import functools
import itertools
import json
import logging
import os
import socket
import statistics
import tempfile
import time
import tracemalloc

from magic_context.config import jsonc
from magic_context.rpc import frames
from magic_context.search.indexer import Indexer
from magic_context.server import app
from magic_context.server.channel import Channel
from tests.unit.sessions.world import filler

_sessions = itertools.count()


def prepare(result="Done.", arguments=None, steps=1):
    messages = [{"role": "user", "content": f"Task {next(_sessions)}."}]
    for step in range(steps):
        call = {"type": "toolCall", "id": f"c{step}", "name": "bash", "arguments": arguments or {"command": "make"}}
        messages.append({"role": "assistant", "content": [call]})
        messages.append({"role": "toolResult", "toolCallId": f"c{step}", "toolName": "bash", "content": result})
    params = {"session": messages[0]["content"], "messages": messages, "tools": ["ctx_reduce"]}
    return [{"method": "session.prepare", "params": params | {"model": {"window": 200_000}}}]


def drop(tags):
    return [
        {"method": "tool.call", "params": {"name": "ctx_reduce", "arguments": {"drop": tags}, "session": "Task 0."}}
    ]


def nested(depth):
    return functools.reduce(lambda inner, _: {"level": inner}, range(depth), "end")


CASES = (
    ("tokens in one result", 50_000, lambda n: prepare(filler(n, 1))),
    ("steps in one message", 200, lambda n: prepare(steps=n)),
    ("levels of nesting, in 100 calls", 50, lambda n: prepare(arguments=nested(n), steps=100)),
    ("tags in one range", 1000, lambda n: drop(f"1-{n}")),
    ("ranges in one list", 1000, lambda n: drop(",".join(str(2 * tag + 1) for tag in range(n)))),
    ("tags in a refused range", 10**11, lambda n: drop(f"1-{n}")),
    ("requests at once", 100, lambda n: [{"method": "session.status", "params": {"session": "Task 0."}}] * n),
)


async def measure(work, make):
    """The median milliseconds of processor time, and the peak of Python's memory in kB."""
    times = []
    for given in [make() for _ in range(5)]:
        start = time.process_time()
        await work(given)
        times.append((time.process_time() - start) * 1000)
    given = make()
    tracemalloc.start()
    await work(given)
    peak = tracemalloc.get_traced_memory()[1] / 1000
    tracemalloc.stop()
    return statistics.median(times), peak


async def baseline(given):
    json.loads(json.dumps(given))


async def report(what, usual, make, work):
    print(f"{usual:,} and {10 * usual:,} {what}")
    for name, each in (("ours", work), ("JSON", baseline)):
        (ms, kb), (more_ms, more_kb) = [await measure(each, functools.partial(make, n)) for n in (usual, 10 * usual)]
        growth = f"{ms:8.2f} to {more_ms:8.2f} ms ({more_ms / ms:4.1f}x) {kb:8.0f} to {more_kb:8.0f} kB"
        print(f"  {name} {growth} ({more_kb / kb:4.1f}x)")


async def main(directory):
    ours, theirs = socket.socketpair()
    reader, writer = await asyncio.open_unix_connection(sock=ours)

    async def ask(requests):
        writer.write(b"".join(frames.encode({"id": key} | request) for key, request in enumerate(requests)))
        for _ in requests:
            assert "result" in (reply := json.loads(await frames.read(reader))), reply

    async def parse(text):
        jsonc.parse(text)

    async with app.running() as daemon, daemon.get(Indexer)._working:  # indexing is no part of a request
        daemon.spawn(Channel(daemon, *await asyncio.open_unix_connection(sock=theirs)).serve(), "channel")
        await ask([{"method": "initialize", "params": {"host": "pi", "directory": directory}}])
        await ask(prepare())
        for case in CASES:
            await report(*case, ask)
    await report("keys of JSONC", 300, lambda n: json.dumps({f"key {i}": [i] for i in range(n)}, indent=2), parse)


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # there is no model for summaries
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"MAGIC_CONTEXT_HOME": home, "MAGIC_CONTEXT_SEMANTIC": "0"}
        asyncio.run(main(home))
