"""Replays Pi session files through real hosts against the strict server, and prints a Markdown table.

    python -m tests.benchmarks.cost FILE... [--only PART...]

The parts:
  cost        the default strategy: bill, grounding, prompts kept, step overhead, fixed tokens
  strategies  thrifty and generous
  window      a small context window
  drops       an agent that calls ctx_reduce every ten steps, with and without compaction.defer_drops
  repeat      the first file looped: step overhead and the daemon's memory
  start       time added to Pi's start
  omp         step overhead in OMP, on the opening of the first file, once and looped

No model is called and no recorded tool is run. Summaries are filler, a token is 3.5 bytes, and the cache never
expires. Each replay's raw counts go to stderr.
The exit status is 1 if a replay stopped early, or the server refused a request made with Magic Context.
"""

import argparse
import functools
import sys
import time
from pathlib import Path

from tests.benchmarks.cost import recording
from tests.benchmarks.cost.runs import ReplayError, ReplayOmp, ReplayPi, positive, replay, start_times

PARTS = ("cost", "strategies", "window", "drops", "repeat", "start", "omp")
WINDOW = 200_000
OMP_STEPS, OMP_REPEAT = 120, 4  # OMP's steps are too slow for whole sessions


def share(count, total):
    return f"{count / total:.2f}" if total else "n/a"


def millions(score):
    return f"{score.billed / 1e6:.2f}M"


def overhead(score, baseline=None):
    if score.overhead is None:
        return "n/a"
    return f"{score.overhead:.1f} ms" + (f" ({share(score.overhead, baseline.overhead)}×)" if baseline else "")


def row(label, stock, ours):
    return label, ", ".join(stock), ", ".join(ours)


def cost_rows(case, stock, ours):
    against = [f"{share(our.billed, base.billed)} ({millions(our)})" for our, base in zip(ours, stock, strict=True)]
    yield row(f"{case}: billed against stock, side calls included", map(millions, stock), against)
    for label, show in (
        ("grounding", lambda score: share(score.grounded, score.edits)),
        ("prompts kept", lambda score: share(score.prompts_kept, score.prompts)),
        ("side requests that block", lambda score: str(score.blocked)),
    ):
        yield row(f"{case}: {label}", map(show, stock), map(show, ours))


class Table:
    """Each part yields rows of label, stock and ours. A replay that several parts need runs once."""

    def __init__(self, sessions, options):
        self.sessions, self.options, self.first = sessions, options, next(iter(sessions))
        self.notes, self.failed = [], False
        self.score = functools.cache(self._score)

    def _score(self, path, **case):
        name, began = " ".join([path.stem, *(f"{key}={value}" for key, value in case.items())]), time.monotonic()
        score, refused = self._replay(self.sessions[path], **case)
        print(f"{name}, {time.monotonic() - began:.0f} s: {score}", file=sys.stderr)
        if refused:
            self.notes.append(f"{name}: the server refused {len(refused)} requests, first with: {refused[0]}")
            self.failed |= not case.get("stock")
        return score

    @staticmethod
    def _replay(turns, *, stock=False, omp=False, window=WINDOW, repeat=1, drops=False, **compaction):
        turns = recording.repeat(recording.opening(turns, OMP_STEPS) if omp else turns, repeat)
        return replay(turns, ReplayOmp if omp else ReplayPi, None if stock else compaction, window, drops)

    def scores(self, **case):
        return [self.score(path, **case) for path in self.sessions]

    def cost(self):
        stock, ours = self.scores(stock=True), self.scores()
        yield from cost_rows("`balanced` (default)", stock, ours)
        yield row("Step overhead, p50, against stock", map(overhead, stock), map(overhead, ours, stock))
        yield "Tokens of tools and guidance", "", f"{ours[0].first_request - stock[0].first_request:,}"

    def strategies(self):
        for strategy in ("thrifty", "generous"):
            yield from cost_rows(f"`{strategy}`", self.scores(stock=True), self.scores(strategy=strategy))

    def window(self):
        size = self.options.window
        yield from cost_rows(f"Window of {size:,}", self.scores(stock=True, window=size), self.scores(window=size))

    def drops(self):
        for case, defer in (("Agent drops every ten steps", False), ("The same with `defer_drops`", True)):
            yield from cost_rows(case, self.scores(stock=True), self.scores(drops=True, defer_drops=defer))

    def repeat(self):
        times = self.options.repeat
        once, looped = self.score(self.first), self.score(self.first, repeat=times)
        case = f"`{self.first.stem}` {times} times over"
        yield f"{case}: step overhead, against our own at 1", "", overhead(looped, once)
        memory = f"{looped.daemon_mb:.0f} MB" if looped.daemon_mb else "n/a"
        yield f"{case}: daemon's peak memory, without the semantic extra", "", memory

    def start(self):
        stock, ours = start_times()
        yield "Added to Pi's start, daemon running", f"{stock:.0f} ms in all", f"{ours - stock:.0f} ms"

    def omp(self):
        for times in (1, OMP_REPEAT):
            stock = self.score(self.first, omp=True, repeat=times, stock=True)
            ours = self.score(self.first, omp=True, repeat=times)
            case = f"OMP, first {ours.steps // times} steps of `{self.first.stem}`" + f" {times} times over" * (
                times > 1
            )
            yield f"{case}: step overhead, against stock OMP", overhead(stock), overhead(ours, stock)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART")
    parser.add_argument("--window", type=positive, default=64_000, help="for the part of that name (%(default)s)")
    parser.add_argument("--repeat", type=positive, default=10, help="for the part of that name (%(default)s)")
    parser.add_argument("--steps", type=positive, default=sys.maxsize, help="end with the turn that holds this step")
    options = parser.parse_args()
    for driver in (ReplayPi, ReplayOmp) if "omp" in options.only else (ReplayPi,):
        if not driver.program.exists():
            parser.error(f"{driver.name} is not installed: run python -m tests.rig.programs")
    sessions = {}
    for path in options.files:
        try:
            sessions[path] = recording.opening(recording.load(path), options.steps)
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            parser.error(f"{path} cannot be read as a Pi session ({type(error).__name__}: {error})")
        if not sessions[path]:
            parser.error(f"{path} holds no answered prompt")

    table = Table(sessions, options)
    if len(sessions) > 1:
        print(f"A cell with several figures has one for each of {', '.join(f'`{path.stem}`' for path in sessions)}.\n")
    print("| | Stock | Magic Context |\n|---|---|---|")
    for part in options.only:
        try:
            for cells in getattr(table, part)():
                print(f"| {' | '.join(cells)} |", flush=True)
        except (ReplayError, AssertionError) as error:  # the rig's drivers assert
            table.notes.append(f"The part `{part}` failed: {error}")
            table.failed = True
    for note in table.notes:
        print(f"\n{note}")
    return int(table.failed)


if __name__ == "__main__":
    sys.exit(main())
