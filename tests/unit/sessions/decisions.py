"""What the planner decides on seeded sessions, a line for each request.

After a change that is meant to alter decisions, renew the record and read its diff:

    RENEW=1 .venv/bin/pytest tests/unit/sessions/test_decisions.py
"""

import hashlib
import itertools
import json
import random

from tests.unit.sessions.world import Host, filler, handoff, wander

WINDOWS = [16_000, 200_000, 40_000, 64_000]
REGIMES = ["bound", "open_turn", "keep_all"]


class Recorder(Host):
    """Our tools' wording is kept out of its requests, so that rewording a tool changes no decision."""

    def __init__(self, world, **options):
        super().__init__(world, **options)
        self.lines, self._before = [], []

    async def connect(self):
        await super().connect()
        names = ("ctx_reduce", "ctx_expand", "ctx_memory", "context")
        self.welcome["tools"] = [{"name": name, "description": filler(300, 0), "parameters": {}} for name in names]

    async def tool(self, name, call_id="", /, **arguments):
        await super().tool(name, call_id, **arguments)
        return "Done."

    async def prepare(self):
        request = await super().prepare()
        plan, messages = self.plans[-1], request.body["messages"]
        pairs = zip(self._before, messages, strict=False)
        boundary = sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))
        marks = ",".join(mark.get("call") or "history" for mark in plan["marks"])
        digest = hashlib.blake2b(json.dumps(messages).encode(), digest_size=4).hexdigest()
        self.lines.append(f"{plan.get('rebuild', '-')} | keeps {boundary} of {len(messages)} | {marks} | {digest}")
        self._before = messages
        return request


async def steady(host, rng, steps):
    """Reads, edits and tests a few files at a time, and leaves all hiding to the planner."""
    files = {f"src/file{n}.py": filler(rng.choice([300, 1500, 4000]), rng.random()) for n in range(16)}

    def call(path):
        roll, lines = rng.random(), files[path].splitlines()
        if roll < 0.2:
            return "read", {"path": path}, files[path]
        if roll < 0.28:
            return "read", {"path": path, "offset": 5, "limit": 20}, "\n".join(lines[4:24])
        if roll < 0.33:
            return "bash", {"command": f"cat {path}"}, files[path]
        if roll < 0.36:
            return "bash", {"command": f"sed -i s/a/b/ {path}"}, ""
        if roll < 0.4:
            files[path] = filler(800, rng.random())
            return "write", {"path": path, "content": files[path]}, "Written."
        if roll < 0.65:
            old, new = rng.choice(lines), filler(100, rng.random())
            files[path] = files[path].replace(old, new)
            return "edit", {"path": path, "oldText": old, "newText": new}, "Edited."
        return "bash", {"command": f"pytest -k {rng.randrange(9)}"}, filler(rng.choice([40, 600, 2500]), rng.random())

    for number in range(steps):
        if not host.messages or host.messages[-1]["role"] == "assistant":
            host.say(f"Please see to {rng.choice(list(files))}: {filler(20, rng.random())}")
        at_hand = list(files)[number // 10 :][:5]
        calls = [call(rng.choice(at_hand)) for _ in range(rng.choice([0, 2, 3] + [1] * 10))]
        await host.step(*calls, text=filler(20 if calls else 400, rng.random()))
        host.world.now += rng.choice([5] * 60 + [900])
        yield


async def record(world, seed, steps=120):
    """An untidy agent or a steady one, on a host that compacts, undoes and restarts."""
    rng = random.Random(seed)
    summariser = "dead" if seed % 5 == 4 else "prose"
    host = Recorder(world, window=WINDOWS[seed % 4], regime=REGIMES[seed % 3], summariser=summariser)
    world.hosts.append(host)
    await host.connect()
    journal = handoff(world.project) | {"session_journal_path": "knowledge/session-journal/a/KNOWLEDGE.md"}
    points = []
    async for _ in (steady if seed % 2 else wander)(host, rng, steps):
        in_turn = host.messages[-1]["role"] == "toolResult"
        if in_turn:
            points.append(list(host.messages))
        roll = rng.randrange(300 if seed % 2 else 120)
        if roll == 0 and in_turn:
            await host.step(("context", {"action": "molt", "input": journal | {"keep_last": rng.choice([0, 20])}}))
        elif roll == 1:
            await host.compact(rng.choice(["overflow", "manual"]))
        elif roll == 2 and points:
            host.messages = list(rng.choice(points[-10:]))
        elif roll == 3:
            await world.restart()
        elif roll == 4:
            host.limit = int(host.window * 0.8)
        elif roll == 5:
            await host.command("ctx-flush")
        elif roll in (6, 7):
            await host.tool("ctx_memory", action="write", category="NAMING", content=filler(12, rng.random()))
    return host.lines
