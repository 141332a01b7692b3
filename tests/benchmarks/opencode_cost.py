"""The cost of one scripted coding session in OpenCode, with and without Magic Context.

    python -m tests.benchmarks.opencode_cost [--window 200000] [--host opencode1] [--seed 1]

The agent reads, edits and tests generated files until its session is three times the window. It never calls our
tools. When a file that it is about to edit has left its view it reads it again, so forgetting is paid for.
"""

import argparse
import itertools
import random
import tempfile

from tests.rig.hosts.opencode import HOSTS
from tests.rig.request import BYTES_PER_TOKEN
from tests.rig.sandbox import Sandbox, write
from tests.rig.script import SUMMARY, ScriptedModel

NAMES = "order user price cart stock ledger token route batch report queue cache invoice event".split()  # noqa: SIM905
OUTPUT_PRICE = 5


class Session:
    def __init__(self, host, seed):
        self.host, self.model, self.random = host, host.model, random.Random(seed)
        self.serial, self.produced, self.rereads = itertools.count(), 0, 0
        self.files = []

    def code(self, lines):
        """Each line is found nowhere else."""
        picks = (self.random.sample(NAMES, 4) for _ in range(lines))
        return [f"{a}_{next(self.serial)} = update_{b}({c}, limit={d}.size)" for a, b, c, d in picks]

    def put(self, name, lines):
        self.produced += len(write(self.host.project / name, "\n".join(lines) + "\n").read_text()) / BYTES_PER_TOKEN

    def say(self, step):
        """Models introduce about half of their calls."""
        return [f"Next I look at the {self.random.choice(NAMES)} code.", step] if self.random.random() < 0.5 else step

    def read(self):
        name, lines = f"src/module{len(self.files)}.py", self.code(self.random.randint(40, 400))
        self.put(name, lines)
        self.files.append((name, lines))
        return self.say(self.host.read(name))

    def edit(self):
        name, lines = self.random.choice(self.files[-6:])
        old = lines.pop(self.random.randrange(len(lines)))
        step = self.say(self.host.edit(name, old, "\n".join(self.code(6))))

        def once_in_view(request):
            if old in request.text:
                return step
            self.rereads += 1
            self.model.steps.appendleft(step)
            return self.host.read(name)

        return once_in_view

    def test(self):
        name = f"logs/{next(self.serial)}.txt"
        self.put(name, [f"PASSED test_{line[:40]}" for line in self.code(self.random.randint(10, 250))])
        return self.say(self.host.shell(f"cat {name}"))

    def play(self):
        while self.produced < 3 * self.model.window:
            steps = [self.read() for _ in range(self.random.randint(1, 4))]
            for _ in range(self.random.randint(1, 3)):
                steps += [*(self.edit() for _ in range(self.random.randint(1, 2))), self.test()]
            self.host.turn(f"Task {next(self.serial)}: mend the {self.random.choice(NAMES)} module.", *steps)


def summarise(request):
    """Filler of 5% of the input, from 200 to 2,000 tokens, under the heading that OpenCode 2 demands."""
    tokens = min(2000, max(200, request.tokens // 20))
    return "## Objective\n" + " ".join([SUMMARY] * int(tokens * BYTES_PER_TOKEN / len(SUMMARY)))


def measure(driver, wired, window, seed):
    with (
        tempfile.TemporaryDirectory() as folder,
        Sandbox(folder) as sandbox,
        ScriptedModel(window=window) as model,
        driver(sandbox, model) as host,
    ):
        model.side = summarise
        if wired:
            host.setup()
        else:
            model.reasoning.regime = "open_turn"  # the host's own compaction keeps reasoning that is bound elsewhere
        host.start()
        session = Session(host, seed)
        session.play()
    for request, refusal in model.refused:
        print(f"refused {request}: {refusal}")
    side = [request.usage for request in model.side_requests if request.usage]
    side_cost = sum(usage.billed() + OUTPUT_PRICE * usage.output for usage in side)
    return {
        "billed": round(sum(request.usage.billed() for request in model.requests) + side_cost),
        "of which side calls": round(side_cost),
        "requests": len(model.requests),
        "refused": len(model.refused),
        "rebuilds": sum(not later.extends(earlier) for earlier, later in itertools.pairwise(model.requests)),
        "files read again": session.rereads,
        "largest prompt": max(request.tokens for request in model.requests),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--window", type=int, default=200_000)
    parser.add_argument("--host", choices=[driver.name for driver in HOSTS])
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for driver in (driver for driver in HOSTS if options.host in (None, driver.name)):
        stock, ours = (measure(driver, wired, options.window, options.seed) for wired in (False, True))
        print(f"{driver.name:<22}{'stock':>12}{'ours':>12}")
        for name in stock:
            print(f"  {name:<20}{stock[name]:>12,}{ours[name]:>12,}")
        print(f"  {'ours / stock':<20}{ours['billed'] / stock['billed']:>24.2f}", flush=True)


if __name__ == "__main__":
    main()
