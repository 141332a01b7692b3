"""What the agent sets out to do. A workload yields the user's prompts and the agent's steps, in order.

Nothing here knows what a request holds: a step only states what the agent must have in view to take it. The
proportions follow twelve public sessions of Claude Code, Codex and Pi. There, most replies make one call and half say
a sentence first. A whole file is read once, and after that some 45 lines of it at a time. Half of all edits come
within five steps of a read of their file, and a tenth more than 68 steps after it.
"""

import itertools
import re
from dataclasses import dataclass
from pathlib import Path

from tests.benchmarks.reacting.project import Function
from tests.rig.request import BYTES_PER_TOKEN

WINDOWS_FILLED = 3


@dataclass(frozen=True)
class Prompt:
    text: str


@dataclass(frozen=True)
class Output:
    """A line that a command printed."""

    command: str
    line: str


@dataclass(frozen=True)
class Step:
    calls: tuple[dict, ...] = ()  # none in the answer that ends a turn
    text: str = ""
    needs: tuple[Function | Output, ...] = ()
    edits: str = ""  # the file that it changes
    runs_tests: bool = False


def _with_line_before(excerpt, line):
    return f"{re.match(r' *', excerpt)[0]}{line}\n{excerpt}"


def _finding(function):
    return (
        f"- `{function.name}` ({function.path}:{function.first}) does not check its state before "
        f"`{function.excerpt.splitlines()[0].strip()}`, so a caller that retries can leave the object half updated. "
        "Checking first and raising a clear error would be safer."
    )


class Workloads:
    def __init__(self, host, project, rng):
        self.host, self.project, self.rng = host, project, rng
        self._serial = itertools.count(1)

    def review(self):
        """Read 19 files, answer from half of them, and take three questions."""
        folder, paths = self.project.add_part(19)
        yield Prompt(f"Review the code in {folder} for bugs in error handling. Do not change anything.")
        yield self._run(f"wc -l {folder}/*.py")
        for batch in self._batches(paths):
            yield self._read(*batch)
            if self.rng.random() < 0.3:
                yield self._search(self._function(batch[-1]), folder)
        found = [self._function(path) for path in self.rng.sample(paths, 10)]
        yield self._answer("I read all of it. These need attention, the worst first:", *found)
        yield Prompt("Tell me more about the second one. How would it be hit in practice?")
        yield self._search(found[1], folder)
        yield self._answer("It is reached like this:", found[1], self._function(found[1].path))
        named = self.rng.choice([path for path in paths if path not in {function.path for function in found}])
        yield Prompt(f"You said nothing about {Path(named).name}. Is it really fine?")
        yield self._answer("Nearly. There are two smaller things:", self._function(named), self._function(named))
        yield Prompt("Does the same mistake appear anywhere else?")
        yield self._answer("Yes, in three more places:", *map(self._function, self.rng.sample(paths, 3)))

    def change(self):
        """Read twenty files, then edit each in turn, and run the tests now and then."""
        folder, paths = self.project.add_part(20, most_bytes=20_000)
        yield Prompt(
            f"Add audit events to the main entry points of every module in {folder}, and keep the tests green."
        )
        yield self._run(f"ls -l {folder} && grep -rn 'audit' {folder} | head -20")
        for batch in self._batches(paths):
            yield self._read(*batch)
        for done, path in enumerate(paths, 1):
            for _ in range(self.rng.choice([1, 2, 2, 3])):
                yield self._add_audit(self._function(path))
            if done % 5 == 0:
                yield self._test(Path(folder).name + "/", *["-v"] * (done == len(paths)))
        yield Step(text=f"All {len(paths)} modules in {folder} now raise audit events, and the tests pass.")
        missed = self.rng.sample(paths, 2)
        yield Prompt(f"You missed one in {Path(missed[0]).name}. Look for others too.")
        yield self._add_audit(self._function(missed[0]))
        yield self._run(f"grep -c '_audit(' {folder}/*.py")
        yield self._add_audit(self._function(missed[1]))
        yield self._test(Path(folder).name + "/")
        yield Step(text="I added that one and one more. The tests pass.")

    def debug(self, bugs=8):
        """Hunt one bug after another in twelve files, most of them in the same five."""
        folder, paths = self.project.add_part(12)
        read = set()
        for _ in range(bugs):
            yield from self._hunt(folder, self.rng.choice(paths[:5] * 3 + paths), paths, read)

    def long(self):
        """The other three in turn, on new files, until those files alone would fill three windows."""
        tasks = itertools.cycle([self.change, lambda: self.debug(bugs=3), self.review])
        while self.project.copied_bytes / BYTES_PER_TOKEN < WINDOWS_FILLED * self.host.model.window:
            yield from next(tasks)()

    def _hunt(self, folder, path, paths, read):
        """One bug. The traceback shows where it surfaces, which is in other files than its cause."""
        callers = [self._function(other) for other in self.rng.sample([p for p in paths if p != path], 2)]
        culprit, number = self._function(path), next(self._serial)
        broken = _with_line_before(culprit.excerpt, f"_pending_{number}.clear()")
        self.project.replace(path, culprit.excerpt, broken)
        mended = _with_line_before(culprit.excerpt, f"_pending_{number}.flush()")
        error = f"E   AssertionError: expected {number + 2} pending items, found 0"
        frames = [f"{f.path}:{f.first}: in {f.name}\n" + "\n".join(f.lines[:12]) for f in callers]
        fix = mended.splitlines()[0]
        test = self.project.add_test(culprit, fix, f"pending_{number}", "\n".join([*frames, error]))
        failure = Output(self.project.tests(test), error)

        yield Prompt(f"CI is red again in {folder}. Find out why and fix it.")
        yield self._test(Path(folder).name + "/", "-v")
        for caller in callers:
            yield self._look_at(caller, read)
            yield self._search(caller, folder)
        for _ in range(self.rng.randint(1, 3)):  # leads that come to nothing
            suspect = self._function(self.rng.choice([p for p in paths if p != path]))
            yield self._look_at(suspect, read)
            probe = _with_line_before(suspect.excerpt, f'print("DEBUG {suspect.name}", locals())')
            yield self._edit(suspect, suspect.excerpt, probe, failure)
            yield self._test(test)
            yield self._edit(suspect, probe, suspect.excerpt)
        yield self._run(f"grep -rn -B2 -A2 '_pending_{number}' {folder}")
        if path not in read or self.rng.random() < 0.5:  # or else it trusts what it read before
            yield self._look_at(culprit, read)
        yield self._edit(culprit, broken, mended, failure, callers[-1])
        yield self._test(test)
        yield self._test(Path(folder).name + "/")
        yield Step(text=f"`{culprit.name}` in {path} threw away the pending items that `{callers[-1].name}` counts on.")

    def _function(self, path):
        return self.rng.choice(self.project.functions(path))

    def _batches(self, paths):
        left = iter(paths)
        while batch := list(itertools.islice(left, self.rng.choice([1, 1, 1, 2, 3, 4]))):
            yield batch

    def _sometimes(self, text):
        return text if self.rng.random() < 0.5 else ""

    def _read(self, *paths):
        return Step(tuple(map(self.host.read, paths)), self._sometimes(f"Let me read {Path(paths[0]).name}."))

    def _look_at(self, function, read):
        if function.path not in read:
            read.add(function.path)
            return self._read(function.path)
        call = self.host.read_lines(function.path, max(1, function.first - 5), len(function.lines) + 25)
        return Step((call,), self._sometimes(f"Let me look at `{function.name}`."))

    def _run(self, command):
        return Step((self.host.shell(command),))

    def _search(self, function, folder):
        return self._run(f"grep -rn '{function.name}' {folder} | head -40")

    def _test(self, *arguments):
        call = self.host.shell(self.project.tests(*arguments))
        return Step((call,), self._sometimes("Now let me run the tests."), runs_tests=True)

    def _edit(self, function, old, new, *needs):
        said = self._sometimes(f"Now `{function.name}` in {Path(function.path).name}.")
        return Step((self.host.edit(function.path, old, new),), said, (function, *needs), edits=function.path)

    def _add_audit(self, function):
        event = f'_audit("{function.name}", {next(self._serial)})'
        return self._edit(function, function.excerpt, _with_line_before(function.excerpt, event))

    def _answer(self, opening, *functions):
        return Step(text="\n".join([opening, *map(_finding, functions)]), needs=functions)


NAMES = ("review", "change", "debug", "long")
