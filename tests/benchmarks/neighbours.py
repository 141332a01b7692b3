"""How long a session waits while another does something large: `python -m tests.benchmarks.neighbours`. Linux only.

A small session sends one request after another to a real daemon. Its wait is the processor time that the whole daemon
uses between a request and its answer. The baseline is its wait when the daemon has nothing else to do.
"""

import argparse
import itertools
import json
import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from magic_context.rpc import client, frames, launch
from tests.unit.sessions.world import filler

FACTS = {
    "model": {"provider": "mock", "id": "main", "api": "anthropic-messages", "window": 200_000},
    "tools": ["ctx_reduce", "ctx_expand", "context"],
    "fixed": "You write code.",
}
_serial = itertools.count(1)


def prompt(text):
    return {"role": "user", "content": text, "timestamp": next(_serial)}


def step(output):
    number = next(_serial)
    call = {"type": "toolCall", "id": f"call_{number}", "name": "bash", "arguments": {"command": f"job {number}"}}
    result = {"toolCallId": call["id"], "toolName": "bash", "content": [{"type": "text", "text": output}]}
    return [
        {"role": "assistant", "content": [{"type": "text", "text": filler(30)}, call], "timestamp": number},
        {"role": "toolResult", "timestamp": number, **result},
    ]


class Host:
    def __init__(self, directory, host="pi"):
        self.socket = launch.reach()
        self.stream = self.socket.makefile("rb")
        self.call("initialize", host=host, directory=directory)

    def exchange(self, frame):
        self.socket.sendall(frame)
        return self.stream.read(
            frames.length(b"".join(iter(lambda: self.stream.readline().removeprefix(b"\r\n"), b"")))
        )

    def call(self, method, **params):
        return result_of(self.exchange(frame_of(method, params)))


def frame_of(method, params):
    return frames.encode({"id": 1, "method": method, "params": params})


def result_of(body):
    reply = json.loads(body)
    assert "result" in reply and not reply["result"].get("error") and not reply["result"].get("resync"), reply
    return reply["result"]


class Neighbour(Host):
    def __init__(self, directory):
        super().__init__(directory)
        self.clock = (~self.call("status")["pid"] << 3) | 2  # as clock_getcpuclockid gives it
        self.length = 0
        self.wait()

    def wait(self):
        """One request of a short session."""
        if not self.length % 41:
            self.session, self.length = f"small-{next(_serial)}", 1
            self.plan = self.call("session.prepare", session=self.session, messages=[prompt(self.session)], **FACTS)
        listed = {"session": self.session, "keep": self.length, "revision": self.plan["revision"]}
        frame = frame_of("session.prepare", listed | FACTS | {"messages": step("ok"), "fixed": None})
        start = time.clock_gettime(self.clock)
        body = self.exchange(frame)
        waited = time.clock_gettime(self.clock) - start
        self.plan, self.length = result_of(body), self.length + 2
        return waited

    def beside(self, what, host, method, **params):
        """Ask all the while that `host` waits for its answer."""
        frame, start = frame_of(method, params), time.clock_gettime(self.clock)
        with ThreadPoolExecutor(1) as thread:
            answer, waits = thread.submit(host.exchange, frame), [self.wait()]
            while not answer.done():
                waits.append(self.wait())
        report(what, waits, time.clock_gettime(self.clock) - start)
        return result_of(answer.result())


def report(what, waits, whole):
    print(f"{what:<44}{max(waits) * 1000:10.0f}{statistics.median(waits) * 1000:10.0f}{whole:10.1f}", flush=True)


def await_index():
    while client.call("status")["unindexed_messages"]:
        time.sleep(1)


def long_session(directory, steps):
    messages = []
    for number in range(steps):
        messages += [prompt(filler(30))] * (number % 50 == 0) + step(filler(350))
    name, whole = f"{steps:,} steps", {"messages": messages, **FACTS}
    Neighbour(directory).beside(f"First contact with {name}", Host(directory), "session.prepare", session="a", **whole)
    await_index()
    launch.stop("to resume from the store")
    small, host = Neighbour(directory), Host(directory)
    plan = small.beside(f"Cold resume of {name}", host, "session.prepare", session="a", **whole)
    listed = {"keep": len(messages), "revision": plan["revision"], "messages": step("ok")}
    small.beside("Its next request", host, "session.prepare", session="a", **listed, **FACTS)
    small.beside("A side request on it", host, "session.peek", session="a", messages=messages)
    small.beside(f"Fork of {name}", host, "session.prepare", session="b", **whole)
    await_index()
    small.beside("Deletion of the original", host, "session.delete", session="a")
    small.beside("Deletion of the fork", host, "session.delete", session="b")


def large_result(directory, megabytes):
    small, host, name = Neighbour(directory), Host(directory), f"{megabytes} MB"
    lines = (f"{filler(11)} é token={number}\n" for number in itertools.count())
    output = "".join(itertools.islice(lines, megabytes * 20_000))[: megabytes * 10**6]
    messages = [prompt("Run it."), *step(output)]
    small.beside(f"A result of {name} arrives", host, "session.prepare", session="c", messages=messages, **FACTS)
    expand = {"name": "ctx_expand", "arguments": {"tag": 3}}
    small.beside(f"ctx_expand on {name}", host, "tool.call", session="c", **expand)
    await_index()
    [hit, *_] = client.call("search.query", {"query": "Run it", "directory": directory})["hits"]
    expand["arguments"]["session"] = hit["session"]
    small.beside("The same from another session, masked", Host(directory, host=""), "tool.call", **expand)
    small.beside("Deletion of its session", host, "session.delete", session="c")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10_000, help="0 leaves that part out")
    parser.add_argument("--megabytes", type=int, default=20, help="0 leaves that part out")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"MAGIC_CONTEXT_HOME": f"{home}/data", "MAGIC_CONTEXT_SEMANTIC": "0"}
        try:
            print(f"{'The wait of another session, during':<44}{'most, ms':>10}{'median':>10}{'all, s':>10}")
            small = Neighbour(home)
            waits = [small.wait() for _ in range(200)]
            report("Nothing else", waits, sum(waits))
            if options.steps:
                long_session(home, options.steps)
            if options.megabytes:
                large_result(home, options.megabytes)
        finally:
            launch.stop("the benchmark is over")


if __name__ == "__main__":
    main()
