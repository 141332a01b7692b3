"""Runs scripted agents that read again whatever they lack, on real hosts, and prints a Markdown table.

    python -m tests.benchmarks.reacting [WORKLOAD...] [--host NAME...] [--window N...] [--pauses no yes] [--seed N...]

The workloads:
  review  reads 19 files, answers from them, and takes three questions
  change  reads twenty files, then edits each in turn
  debug   hunts eight bugs, one after another
  long    the other three in turn, until their files fill three windows

Hosts run their own tools on real files. No model is called: summaries are filler, and a token is 3.5 bytes. With
pauses, the user leaves before every second prompt and every fifth test run is slow; each outlasts the cache. Only the
clocks move, so nobody waits. Scores without Magic Context are kept for later runs. Each run's counts go to stderr.
"""

import argparse
import itertools
import json
import random
import sys
import time
from typing import NamedTuple

from tests.benchmarks import stock
from tests.benchmarks.cost.runs import new_sandbox, positive
from tests.benchmarks.reacting.agent import Agent, Score
from tests.benchmarks.reacting.project import Project
from tests.benchmarks.reacting.workloads import NAMES, Workloads
from tests.rig.clock import Clock
from tests.rig.host import drivers

COLUMNS = "Workload", "Host", "Window", "Pauses", "Host's bill", "Ours against it", "Our ledger said"
COLUMNS += "Requests, host / ours", "Re-reads, host / ours"


class Case(NamedTuple):
    workload: str
    host: str
    window: int
    pauses: bool
    seed: int


def run(case, settings=None, inspect=lambda host: None):
    """`settings` are ours, or None for the host alone. `inspect` is called while the host is still there."""
    rng, began = random.Random(case.seed), time.monotonic()
    with new_sandbox() as sandbox:
        agent = Agent(Clock(sandbox), window=case.window, pauses=case.pauses)
        with agent, drivers()[case.host](sandbox, agent) as host:
            host.offer_all_tools()
            if settings is not None:
                sandbox.configure(**settings)
                host.setup()
            host.start()
            project = Project(sandbox.project, rng)
            agent.work(host, project, getattr(Workloads(host, project, rng), case.workload)())
            if settings is not None:
                assert not agent.refused, f"the server refused a request: {agent.refused[0]}"
                assert sandbox.daemon_pid(), "the daemon did not start: see what `magic-context serve` says"
                totals = json.loads(sandbox.cli("status", "--json"))["sessions"]["totals"]
                agent.score.claimed = totals["cost"] / totals["baseline"]
            inspect(host)
    who = "alone" if settings is None else "with us"
    print(f"{case}, {who}, {time.monotonic() - began:.0f} s: {agent.score}", file=sys.stderr)
    return agent.score


def row(case, alone, ours):
    rereads = f"{alone.rereads} / {ours.rereads}" + f", and {ours.gave_up} steps without" * bool(ours.gave_up)
    cells = [case.workload + f", seed {case.seed}" * (case.seed != 1), case.host, f"{case.window:,}"]
    cells += ["yes" if case.pauses else "no", f"{alone.billed / 1e6:.2f}M", f"{ours.billed / alone.billed:.2f}"]
    return [*cells, f"{ours.claimed:.2f}", f"{alone.requests} / {ours.requests}", rereads]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=NAMES[:3], metavar="WORKLOAD", help="all but long by default")
    parser.add_argument("--host", nargs="+", choices=drivers(), default=["pi", "claude"])
    parser.add_argument("--window", nargs="+", type=positive, default=[200_000, 1_000_000], metavar="N")
    parser.add_argument("--pauses", nargs="+", choices=("no", "yes"), default=["no", "yes"])
    parser.add_argument("--seed", nargs="+", type=int, default=[1], metavar="N", help="chooses the files and the steps")
    parser.add_argument("--settings", type=json.loads, default={}, metavar="JSON", help="our magic-context.jsonc")
    parser.add_argument("--fresh", action="store_true", help="run the host alone again, even if its score is kept")
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(NAMES):
        parser.error(f"there is no workload {unknown.pop()!r}: choose from {', '.join(NAMES)}")
    if missing := [name for name in options.host if not drivers()[name].program.exists()]:
        parser.error(f"{missing[0]} is not installed: run python -m tests.rig.programs")

    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    pauses = [answer == "yes" for answer in options.pauses]
    cases = itertools.product(options.workloads, options.host, options.window, pauses, options.seed)
    for case in itertools.starmap(Case, cases):
        alone = stock.remembered(Score, drivers()[case.host], case, lambda case=case: run(case), fresh=options.fresh)
        print(f"| {' | '.join(row(case, alone, run(case, options.settings)))} |", flush=True)


if __name__ == "__main__":
    main()
