"""Replays session files of Pi, Claude Code or Codex through real Pi, and prints Markdown tables.

    python -m tests.benchmarks.cost FILE... [--only PART...] [--system-tokens N] [--misses FILE]

The parts:
  cost        the default strategy: bill, grounding, informed and prompts kept, for each file and pooled
  strategies  thrifty and generous
  window      a small context window
  drops       an agent that calls ctx_reduce every ten steps, with and without compaction.defer_drops
  overhead    step overhead and fixed tokens, on the first file
  repeat      the first file looped: step overhead and the daemon's memory
  start       time added to Pi's start
  omp         step overhead in OMP, on the opening of the first file, once and looped

No model is called and no recorded tool is run. Summaries are filler, a token is 3.5 bytes, and the cache never
expires. Bills without Magic Context are kept for later runs; timings never are. Each replay's counts go to stderr.
The exit status is 1 if a replay stopped early, or the server refused a request made with Magic Context.
"""

import argparse
import functools
import hashlib
import json
import sys
import time
from pathlib import Path

from tests.benchmarks import stock
from tests.benchmarks.cost import recording
from tests.benchmarks.cost.model import Score
from tests.benchmarks.cost.runs import ReplayError, ReplayOmp, ReplayPi, positive, replay, start_times

COST_PARTS, SPEED_PARTS = ("cost", "strategies", "window", "drops"), ("overhead", "repeat", "start", "omp")
COST_COLUMNS = "", "Stock's bill", "Ours against it", "Grounding", "Informed", "Prompts kept", "Side calls that block"
SPEED_COLUMNS = "", "Stock", "Magic Context"
GUARDS = ("grounded", "edits"), ("informed", "naming"), ("prompts_kept", "prompts")  # a count, and what it is of
WINDOW = 200_000
OMP_STEPS, OMP_REPEAT = 120, 4  # OMP's steps are too slow for whole sessions


def pooled(counts, totals, digits):
    """The sum of the counts as a share of the sum of the totals, with the range of the single shares."""
    shares = [count / total for count, total in zip(counts, totals, strict=True) if total]
    if not shares:
        return "n/a"
    spread = f" ({min(shares):.2f} to {max(shares):.2f})" if len(shares) > 1 else ""
    return f"{sum(counts) / sum(totals):.{digits}f}{spread}"


def cost_row(label, alone, ours):
    def each(scores, name):
        return [getattr(score, name) for score in scores]

    cells = [label, f"{sum(each(alone, 'bill')) / 1e6:.2f}M", pooled(each(ours, "bill"), each(alone, "bill"), 2)]
    for count, total in GUARDS:
        cells.append(" / ".join(pooled(each(side, count), each(side, total), 3) for side in (alone, ours)))
    return [*cells, f"{sum(each(alone, 'blocked'))} / {sum(each(ours, 'blocked'))}"]


def overhead(score, baseline=None):
    if score.overhead is None:
        return "n/a"
    return f"{score.overhead:.1f} ms" + (f" ({score.overhead / baseline.overhead:.2f}×)" if baseline else "")


class Table:
    """Each part yields rows. A replay that several parts need runs once."""

    def __init__(self, sessions, options):
        self.sessions, self.options, self.first = sessions, options, next(iter(sessions))
        self.notes, self.failed = [], False
        self.score = functools.cache(self._score)

    def _score(self, path, **case):
        name, began = " ".join([path.stem, *(f"{key}={value}" for key, value in case.items())]), time.monotonic()
        score = self._replay(self.sessions[path], **case)
        print(f"{name}, {time.monotonic() - began:.0f} s: {score}", file=sys.stderr)
        if score.refused:
            self.notes.append(f"{name}: the server refused {len(score.refused)} requests, first: {score.refused[0]}")
            self.failed |= not case.get("alone")
        return score

    def _replay(self, turns, *, alone=False, omp=False, window=WINDOW, repeat=1, drops=False, **compaction):
        turns = recording.repeat(recording.opening(turns, OMP_STEPS) if omp else turns, repeat)
        driver = ReplayOmp if omp else ReplayPi
        return replay(turns, driver, None if alone else compaction, window, drops, self.options.system_tokens)

    def alone(self, path, **case):
        options = self.options
        key = hashlib.sha256(path.read_bytes()).hexdigest(), options.steps, options.system_tokens, case
        return stock.remembered(Score, ReplayPi, key, lambda: self.score(path, alone=True, **case), fresh=options.fresh)

    def pool(self, label, window=None, **case):
        both = {"window": window} if window else {}
        alone = [self.alone(path, **both) for path in self.sessions]
        return cost_row(label, alone, [self.score(path, **both, **case) for path in self.sessions])

    def cost(self):
        for path in self.sessions if len(self.sessions) > 1 else ():
            yield cost_row(f"`{path.stem}`", [self.alone(path)], [self.score(path)])
        yield self.pool("**`balanced`, the default**")
        if self.options.misses:
            misses = ({"file": path.name} | miss for path in self.sessions for miss in self.score(path).misses)
            self.options.misses.write_text("".join(json.dumps(miss) + "\n" for miss in misses))

    def strategies(self):
        for strategy in ("thrifty", "generous"):
            yield self.pool(f"`{strategy}`", strategy=strategy)

    def window(self):
        yield self.pool(f"Window of {self.options.window:,}", window=self.options.window)

    def drops(self):
        yield self.pool("An agent that drops every ten steps", drops=True)
        yield self.pool("The same with `defer_drops`", drops=True, defer_drops=True)

    def overhead(self):
        alone, ours = self.score(self.first, alone=True), self.score(self.first)
        yield f"`{self.first.stem}`: step overhead, p50", overhead(alone), overhead(ours, alone)
        yield "Tokens of tools and guidance", "", f"{ours.first_request - alone.first_request:,}"

    def repeat(self):
        times = self.options.repeat
        once, looped = self.score(self.first), self.score(self.first, repeat=times)
        case = f"`{self.first.stem}` {times} times over"
        yield f"{case}: step overhead, against our own at 1", "", overhead(looped, once)
        memory = f"{looped.daemon_mb:.0f} MB" if looped.daemon_mb else "n/a"
        yield f"{case}: daemon's peak memory, without the semantic extra", "", memory

    def start(self):
        alone, ours = start_times()
        yield "Added to Pi's start, daemon running", f"{alone:.0f} ms in all", f"{ours - alone:.0f} ms"

    def omp(self):
        for times in (1, OMP_REPEAT):
            alone = self.score(self.first, omp=True, repeat=times, alone=True)
            ours = self.score(self.first, omp=True, repeat=times)
            looped = f" {times} times over" if times > 1 else ""
            case = f"OMP, first {ours.steps // times} steps of `{self.first.stem}`{looped}"
            yield f"{case}: step overhead, against stock OMP", overhead(alone), overhead(ours, alone)

    def show(self, columns, parts, legend=""):
        if not (parts := [part for part in parts if part in self.options.only]):
            return
        print(f"{legend}| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
        for part in parts:
            try:
                for cells in getattr(self, part)():
                    print(f"| {' | '.join(cells)} |", flush=True)
            except (ReplayError, AssertionError) as error:  # the rig's drivers assert
                self.notes.append(f"The part `{part}` failed: {error}")
                self.failed = True
        print()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE")
    parts = COST_PARTS + SPEED_PARTS
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, metavar="PART")
    parser.add_argument("--system-tokens", type=positive, default=0, metavar="N", help="lengthen the system prompt")
    parser.add_argument("--misses", type=Path, metavar="FILE", help="list each step that used something out of view")
    parser.add_argument("--fresh", action="store_true", help="run stock Pi again, even if its bill is kept")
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
            parser.error(f"{path} cannot be read as a session ({type(error).__name__}: {error})")
        if not sessions[path]:
            parser.error(f"{path} holds no answered prompt")

    table = Table(sessions, options)
    legend = "A pair is stock / ours. Brackets hold the range over the files. Bills include a lookup for each miss.\n\n"
    table.show(COST_COLUMNS, COST_PARTS, legend)
    table.show(SPEED_COLUMNS, SPEED_PARTS)
    for note in table.notes:
        print(note)
    return int(table.failed)


if __name__ == "__main__":
    sys.exit(main())
