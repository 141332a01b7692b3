"""Plays a workload as the model. Before each step it fetches whatever the step needs and the request does not show."""

import random
import re
from dataclasses import dataclass

from tests.benchmarks.cost.model import OUTPUT_PRICE, summary
from tests.benchmarks.cost.recording import readable
from tests.benchmarks.reacting.workloads import Output, Prompt
from tests.rig.provider import Provider
from tests.rig.request import text_of

TRIES = 3  # to get what one step needs into view at once; then the agent goes on without it
SHORT_FILE = 200  # lines; such a file is read whole sooner than searched
STEP_SECONDS, TYPING_SECONDS = 8, 45
SLOW_TESTS_SECONDS, AWAY_SECONDS = 360, 900  # both outlast a cache of five minutes
SLOW_EVERY, AWAY_EVERY = 5, 2  # test runs and prompts
THOUGHT = "That is not yet what I am looking for. I should check how it is used before I change anything. " * 4
READ_PRICES = {"claude-opus-5-6": 0.05}  # other models have 0.1


@dataclass
class Score:
    requests: int = 0
    rereads: int = 0  # calls that fetched something again
    gave_up: int = 0  # steps that were taken without what they needed
    side_calls: int = 0
    billed: float = 0  # prompts, and the output of side calls and re-reads, in tokens of plain input
    output: float = 0  # the rest of the bill, which is the same with and without us
    peak: int = 0  # tokens of the largest prompt
    claimed: float | None = None  # our ledger's cost as a share of its baseline


def shows(view, need):
    """Line by line, since hosts number lines, and an edit shows a function's new lines apart from its old ones."""
    return all(line.strip() in view for line in ([need.line] if isinstance(need, Output) else need.lines))


class Agent(Provider):
    def __init__(self, clock, *, window, pauses):
        super().__init__(self._next, window=window)
        self.score, self.error = Score(), None
        self.is_agent = lambda request: bool(request.tools)  # a driver may know better
        self._clock, self._pauses, self._rng = clock, pauses, random.Random(0)
        self._prompts = self._test_runs = 0
        self._request, self._replies, self._is_fetching = None, iter(()), False

    def work(self, host, project, workload):
        self._host, self._project = host, project
        for prompt in workload:
            assert isinstance(prompt, Prompt), f"{host.name} stopped in the middle of a turn: {self.refused[-1:]}"
            self._prompts += 1
            self._wait(AWAY_SECONDS if self._pauses and self._prompts % AWAY_EVERY == 0 else TYPING_SECONDS)
            self._replies = self._turn(workload)
            host.prompt(prompt.text)
            if self.error:
                raise self.error

    def _wait(self, seconds):
        self.cache.now += seconds
        self._clock.shift(self.cache.now)

    def _next(self, request):
        if not self.is_agent(request):
            return [{"type": "text", "text": f"## Objective\n{summary(request)}"}]  # OpenCode 2 demands the heading
        self._request, self._is_fetching, self._took = request, False, STEP_SECONDS
        try:
            # After compacting, a host may ask the model to go on although it has finished.
            return next(self._replies, [{"type": "text", "text": "Nothing is left to do."}])
        except Exception as error:
            self.error = self.error or error
            return [{"type": "text", "text": "The workload failed."}]

    def _answer(self, request):
        super()._answer(request)
        score, output = self.score, OUTPUT_PRICE * request.usage.output
        with self._lock:
            score.billed += request.usage.billed(READ_PRICES.get(request.model, 0.1))
            if not self.is_agent(request):
                score.side_calls += 1
                score.billed += output
                return
            score.requests += 1
            score.peak = max(score.peak, request.tokens)
            score.billed += output * self._is_fetching
            score.output += output * (not self._is_fetching)
            self._wait(self._took)

    def _turn(self, workload):
        """Yields replies. After each, `_request` is the request that followed it."""
        for step in workload:
            yield from self._fetch(step.needs)
            self._test_runs += step.runs_tests
            if self._pauses and step.runs_tests and self._test_runs % SLOW_EVERY == 0:
                self._took = SLOW_TESTS_SECONDS
            thought = [{"type": "thinking", "thinking": THOUGHT}] * (self._rng.random() < 0.25)
            yield [*thought, *[{"type": "text", "text": step.text}] * bool(step.text), *step.calls]
            if not step.calls:
                return
            if step.edits and self._failure(edit := step.calls[0]):
                # After its own compaction, a host may want the file read before it is changed.
                yield self._again([self._host.read(step.edits)])
                self._is_fetching = True
                yield [edit := edit | {"id": edit["id"] + "b"}]
                assert not self._failure(edit), f"an edit failed: {self._failure(edit)}"

    def _failure(self, call):
        blocks = (part.block for part in self._request.history if part.block.get("tool_use_id") == call["id"])
        return next((text_of(block) for block in blocks if block.get("is_error")), "")

    def _view(self):
        return readable(part.block for part in self._request.parts)

    def _again(self, calls):
        self.score.rereads += len(calls)
        self._is_fetching = True
        return calls

    def _fetch(self, needs):
        host = self._host
        for tried in range(TRIES + 1 if needs else 0):
            view = self._view()
            if not (missing := [need for need in needs if not shows(view, need)]):
                return
            if tried == TRIES:
                self.score.gave_up += 1
                return
            calls = [host.shell(need.command) for need in missing if isinstance(need, Output)]
            functions = [need for need in missing if not isinstance(need, Output)]
            # To judge many files it reads them again as it did at first. For one or two places, it goes to the spot.
            paths = list(dict.fromkeys(function.path for function in functions))
            whole = [path for path in paths if not tried and (len(needs) > 3 or self._is_short(path))]
            spots = [function for function in functions if function.path not in whole]
            if lost := [function for function in spots if not _knows_place(view, function)]:
                yield self._again([host.shell(f"grep -n 'def {each.name}' {each.path}") for each in lost])
            calls += map(host.read, whole)
            calls += [host.read_lines(each.path, max(1, each.first - 10), len(each.lines) + 35) for each in spots]
            yield self._again(calls)

    def _is_short(self, path):
        return self._project.text(path).count("\n") <= SHORT_FILE


def _knows_place(view, function):
    """Whether some line shows the function's name beside about its line number, as a search or an outline does."""
    for found in re.finditer(rf"\b{function.name}\b", view):
        around = view[max(0, found.start() - 80) : found.start()].rpartition("\n")[2]
        around += view[found.end() : found.end() + 80].partition("\n")[0]
        if any(abs(int(number) - function.first) <= 10 for number in re.findall(r"\b\d{1,5}\b", around)):
            return True
    return False
