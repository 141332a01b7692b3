"""Import at one and ten times the input, then search over the larger store beside one bare FTS5 query.

python -m tests.benchmarks.search_speed locomo10.json [--messages 100000]
"""

import argparse
import asyncio
import subprocess
import time
from statistics import quantiles

from magic_context.rpc.client import Connection, call
from tests.benchmarks.search_rig import Bm25, locomo, run_import, scratch, write_copies

QUESTIONS = 300


def timed_import(folder, sessions, messages):
    (project := folder / "project").mkdir()
    turns = write_copies(folder / "sessions", project, sessions, messages)
    pid, start = call("status")["pid"], time.perf_counter()
    run_import(folder / "sessions")
    seconds = time.perf_counter() - start
    resident, cpu = subprocess.check_output(["ps", "-o", "rss=,time=", "-p", str(pid)], text=True).split()
    print(f"import of {messages:>7,} messages: {seconds:.1f} s; daemon CPU {cpu}, {int(resident) // 1024} MB")
    return project, turns


async def timed_searches(project, baseline, questions):
    times = {"bare FTS5, in this process": [], "search, through the socket": []}
    bare, ours = times.values()
    async with Connection({"directory": str(project), "name": "benchmark"}) as daemon:
        for question in questions:  # alternately, so that both meet the same load
            start = time.perf_counter()
            baseline.best(question)
            bare.append(time.perf_counter() - start)
            start = time.perf_counter()
            await daemon.call("search.query", {"query": question})
            ours.append(time.perf_counter() - start)
    cuts = {name: quantiles(values, n=20) for name, values in times.items()}
    for name, cut in cuts.items():
        print(f"{name}: p50 {cut[9] * 1000:.1f} ms, p95 {cut[18] * 1000:.1f} ms")
    print(f"ratio at p95: {quantiles(ours, n=20)[18] / quantiles(bare, n=20)[18]:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo")
    parser.add_argument("--messages", type=int, default=100_000)
    options = parser.parse_args()
    conversations = list(locomo(options.locomo))
    sessions = [turns for conversation in conversations for turns in conversation.sessions]
    questions = [question.text for conversation in conversations for question in conversation.questions]
    with scratch() as folder:
        timed_import(folder, sessions, options.messages // 10)
    with scratch() as folder:
        project, turns = timed_import(folder, sessions, options.messages)
        baseline = Bm25(((turn.text, turn.time) for turn in turns), folder / "bare.db")
        asyncio.run(timed_searches(project, baseline, questions[:: len(questions) // QUESTIONS]))


if __name__ == "__main__":
    main()
