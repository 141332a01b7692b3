"""What the gateway adds to the first byte, and whether streams delay one another. Run with `python -m`.

The model, the gateway (`magic-context run`), the daemon and this client are separate processes. Each request extends
the last by one tool call, and goes once straight to the model and once through the gateway.
"""

import argparse
import asyncio
import json
import math
import multiprocessing
import os
import random
import socket
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import aiohttp
from aiohttp import web

from tests.benchmarks.gateway_wires import WIRES
from tests.conformance.support import WORDS
from tests.rig.sandbox import COMMAND, Sandbox, write
from tests.unit.ck_mc.support import event, opened

RESULT_BYTES, PINGS, PING_SECONDS = 5000, 50, 0.02


def serve_model(listener, wire):
    async def answer(request):
        size = len(await request.read())
        response = await opened(request, **{"x-received": str(size)})
        first, rest = wire.events(size // 5)
        await response.write(first)
        for _ in range(int(request.headers["x-pings"])):
            await asyncio.sleep(PING_SECONDS)
            await response.write(event("ping", sent=time.time()))
        await response.write_eof(rest)
        return response

    application = web.Application(client_max_size=2**28)
    application.router.add_post(wire.path, answer)
    web.run_app(application, sock=listener, print=None)


class Session:
    def __init__(self, wire, name, size):
        self.wire, self.name, self.random = wire, name, random.Random(name)
        self.messages = [wire.prompt(f"Work on {name}.")]
        for _ in range(size // (RESULT_BYTES + 300)):
            self.grow()

    def grow(self):
        output = " ".join(self.random.choices(WORDS, k=RESULT_BYTES // 6))
        self.messages += self.wire.step(f"{self.name}-{len(self.messages)}", output)

    def next_request(self):
        self.grow()
        return json.dumps(self.wire.body(self.messages)).encode()


async def send(http, url, session, data, pings=0):
    """Milliseconds to the first byte, how late each later event came, and the bytes that the model received."""
    headers = {"x-magic-context-session-id": session.name, "thread-id": session.name, "x-pings": str(pings)}
    headers["authorization"] = "Bearer sk-fake"
    started = time.perf_counter()
    async with http.post(url + session.wire.path, data=aiohttp.BytesPayload(data), headers=headers) as response:
        response.raise_for_status()
        await response.content.readline()
        first = 1000 * (time.perf_counter() - started)
        lags = [
            1000 * (time.time() - json.loads(line[6:])["sent"]) async for line in response.content if b'"sent"' in line
        ]
        return first, lags, int(response.headers["x-received"])


def spread(values):
    return f"p50 {statistics.median(values):6.1f} ms   p95 {statistics.quantiles(values, n=20)[-1]:6.1f} ms"


def busy(pid):
    """Milliseconds that a process's threads have run, which other load on the machine hardly changes. Linux only."""
    times = [int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(times) / 1e6 if times else math.nan


async def measure(wire, routes, pids, size, rounds):
    async with aiohttp.ClientSession() as http:
        session = Session(wire, "large", size)
        cold, *_ = await send(http, routes["gateway"], session, session.next_request())
        times, work = {name: [] for name in routes}, {name: [] for name in pids}
        for _ in range(rounds):
            data = session.next_request()
            for name, url in routes.items():
                await asyncio.sleep(0.1)  # an agent's tool runs
                before = {process: busy(pid) for process, pid in pids.items()}
                first, _, received = await send(http, url, session, data)
                times[name].append(first)
            for process, pid in pids.items():
                work[process].append(busy(pid) - before[process])
        print(f"First byte, {rounds} requests growing to {len(data) / 1e6:.2f} MB; {received / 1e6:.2f} MB went on")
        for name, values in times.items():
            print(f"  {name:<8} {spread(values)}")
        print(f"  added    {spread([g - d for g, d in zip(times['gateway'], times['direct'], strict=True)])}")
        print(
            "  processor time, p50:", ", ".join(f"{name} {statistics.median(ms):.1f} ms" for name, ms in work.items())
        )
        print(f"  first contact with the session: {cold:.0f} ms")

        print(f"Delay of each event, in streams of {PINGS} events that answer {size / 1e6:g} MB requests")
        sessions = [Session(wire, f"stream{n}", size) for n in range(8)]
        for each in sessions:
            await send(http, routes["gateway"], each, each.next_request())
        for count in (1, 8):
            for name, url in routes.items():
                firsts, lags = [], []
                for _ in range(3):
                    requests = [(each, each.next_request()) for each in sessions[:count]]
                    for first, late, _ in await asyncio.gather(*(send(http, url, *r, PINGS) for r in requests)):
                        firsts.append(first)
                        lags += late
                print(
                    f"  {count} at once, {name:<8} {spread(lags)}   first byte p50 {statistics.median(firsts):6.1f} ms"
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wire", choices=WIRES, default="anthropic", help="codex is Responses with its adapter")
    parser.add_argument("--megabytes", type=float, default=2)
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument(
        "--hide", action="store_true", help="let the planner shrink the requests, as it does by default"
    )
    options = parser.parse_args()
    wire = WIRES[options.wire]
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        tempfile.TemporaryDirectory() as root,
        Sandbox(root) as box,
    ):
        direct = f"http://127.0.0.1:{listener.getsockname()[1]}"
        multiprocessing.Process(target=serve_model, args=(listener, wire), daemon=True).start()
        never = {"disable": True}  # a summary would go to the same model, and be timed with the rest
        box.configure(compaction={"enabled": options.hide}, models={"*": {"window": 1_000_000}}, historian=never)
        host = write(box.root / "host", '#!/bin/sh\necho "$MAGIC_CONTEXT_GATEWAY"; read line')
        host.chmod(0o700)
        with subprocess.Popen(
            [COMMAND, "run", *wire.launch, "--", host, "-c", f"openai_base_url={direct}"],
            env=box.env | {"ANTHROPIC_BASE_URL": direct, "OPENAI_BASE_URL": direct},
            cwd=box.project,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as launcher:
            routes = {"direct": direct, "gateway": launcher.stdout.readline().strip() + wire.base}
            pids = {"gateway": launcher.pid, "daemon": box.daemon_pid()}
            asyncio.run(measure(wire, routes, pids, int(options.megabytes * 1e6), options.rounds))
        print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
        assert "the gateway" not in box.log(), f"some requests were not managed:\n{box.log()}"


if __name__ == "__main__":
    main()
