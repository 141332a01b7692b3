"""Plays the model's part in a recording, and keeps the score."""

import itertools
import json
import math
import statistics
import threading
import time
from collections import deque
from dataclasses import dataclass, field

from tests.benchmarks.cost.recording import MIN_PROMPT, TOOLS, readable
from tests.rig.cache import Usage
from tests.rig.provider import Provider
from tests.rig.request import BYTES_PER_TOKEN, TAG, Refusal, count_tokens

MARK = "[replayed]"  # see recorded_tools.ts
OUTPUT_PRICE = 5
LOOKUP_TOKENS, LOOKUP_CALL = 2000, 100  # what a live agent would fetch, and write, to make up for a miss
STALL_SECONDS = 2.0
MAX_UNSCRIPTED = 20  # replies in one turn beyond the recording
DROP_EVERY = 10  # steps
SPARED_STEPS = 3  # an agent does not drop what it has only just seen
FILLER = "The user asked for changes, and the assistant read the code, edited it and checked the result. "


@dataclass
class Score:
    steps: int = 0
    billed: float = 0  # in tokens of plain input; output counts for side requests only
    lookups: float = 0  # the price of one more request for each miss
    first_request: int = 0  # tokens
    edits: int = 0  # edit calls whose old text appeared earlier in the recording
    grounded: int = 0  # those whose request still showed it
    naming: int = 0  # replies that use a name which a tool showed first
    informed: int = 0  # those whose request still showed every such name
    misses: list[dict] = field(default_factory=list, repr=False)  # the steps that failed either test
    prompts: int = 0  # typed before the last turn
    prompts_kept: int = 0  # those that the last request shows verbatim
    blocked: int = 0  # side requests that the agent waited for
    drops: int = 0
    overheads: list[float] = field(default_factory=list, repr=False)  # ms from a reply to the next request of its loop
    daemon_mb: float | None = None
    refused: list[str] = field(default_factory=list, repr=False)

    @property
    def bill(self):
        return self.billed + self.lookups

    @property
    def overhead(self):
        return statistics.median_low(self.overheads) if self.overheads else None


def is_main(request):
    return request.model == "main" and any(MARK in tool.get("description", "") for tool in request.tools.values())


def filler(tokens):
    size = int(tokens * BYTES_PER_TOKEN)
    return (FILLER * (size // len(FILLER) + 1))[:size]


def summary(request):
    """Filler of 5% of the request's user content, from 200 to 2,000 tokens."""
    given = sum(count_tokens(part.block) for part in request.parts if part.role == "user")
    return filler(min(2000, max(200, given // 20)))


class RecordedModel(Provider):
    """Leaves each call's recorded result in the folder `results`. With `drops`, the agent also calls ctx_reduce."""

    def __init__(self, results, *, window, drops=False):
        super().__init__(self._next, window=window)
        self.score, self.pending = Score(), deque()
        self._results, self._call_ids = results, itertools.count(1)
        self._prompts, self._earlier_prompts, self._last_request = set(), set(), None
        self._unscripted = 0
        self._next_drop = DROP_EVERY if drops else math.inf
        self._recent_calls, self._dropped = deque(maxlen=SPARED_STEPS), set()
        self._serving = threading.local()
        self._replied = None  # when the last reply left, while its tool loop is open
        self._held = 0.0  # seconds since then for which we, not the product, stalled the loop
        self._heard, self._moved = 0.0, threading.Condition()  # when the main loop last showed life

    def begin(self, turn):
        self.pending, self._unscripted = deque(turn.steps), 0
        self._earlier_prompts = set(self._prompts)
        self._prompts.update(prompt for prompt in turn.prompts if len(prompt) >= MIN_PROMPT)

    def interrupt(self):
        """The run died, so the wait for the next request is not a step's overhead."""
        self._replied = None

    def finish(self):
        self._beat(math.inf)
        self.score.refused = [str(refusal) for _, refusal in self.refused]
        visible = readable(part.block for part in self._last_request.parts) if self._last_request else ""
        self.score.prompts = len(self._earlier_prompts)
        self.score.prompts_kept = sum(prompt in visible for prompt in self._earlier_prompts)

    def _serve(self, path, raw, headers):
        """The clock is read outside all parsing and scoring."""
        serving = self._serving
        serving.arrived, serving.main = time.monotonic(), False
        response = super()._serve(path, raw, headers)
        if serving.main:
            with self._moved:
                if self._replied is not None:
                    self.score.overheads.append(1000 * max(0, serving.arrived - self._replied - self._held))
                self._replied, self._held = time.monotonic() if self.pending else None, 0.0
        elif response[0] != 200:
            self.interrupt()
        return response

    def _answer(self, request):
        super()._answer(request)
        with self._moved:
            self.score.billed += request.usage.billed() + (
                0 if is_main(request) else OUTPUT_PRICE * request.usage.output
            )

    def _beat(self, when):
        with self._moved:
            self._heard = max(self._heard, when)
            self._moved.notify_all()

    def _next(self, request):
        if not is_main(request):
            self._hold(self._serving.arrived)
            return [{"type": "text", "text": summary(request)}]
        self._beat(self._serving.arrived)
        if any(MARK not in request.tools[name].get("description", "") for name in TOOLS if name in request.tools):
            raise self._refuse(request, "live_tool", "A replay tool was replaced: recorded calls would really run.")
        if self._unscripted == MAX_UNSCRIPTED:
            raise self._refuse(request, "runaway", "The recording has no reply for this request.")
        self._serving.main, self._last_request = True, request
        self.score.first_request = self.score.first_request or request.tokens
        if not self.pending:
            self._unscripted += 1
            return [{"type": "text", "text": "Done."}]
        return self._drop(request) or self._step(request)

    def _refuse(self, request, kind, message):
        self.refused.append((request, refusal := Refusal(kind, message)))
        return refusal

    def _hold(self, arrived):
        """Keep a side request's answer until the main loop moves. If it does not, it is waiting for the answer."""
        with self._moved:
            if not self._moved.wait_for(lambda: self._heard > arrived, arrived + STALL_SECONDS - time.monotonic()):
                self.score.blocked += 1
                self._held += time.monotonic() - arrived

    def _call_id(self):
        return f"toolu_{next(self._call_ids):08}"

    def _step(self, request):
        step = self.pending.popleft()
        self.score.steps += 1
        if step.edits or step.names:
            self._guard(step, request)
        blocks = [block | {"id": self._call_id()} if block["type"] == "tool_use" else block for block in step.blocks]
        calls = [block["id"] for block in blocks if "id" in block]
        for call, result in zip(calls, step.results, strict=True):
            # A turn that the user interrupted ends on its results.
            (self._results / call).write_text(json.dumps({**result, "terminate": not self.pending}))
        self._recent_calls.append(calls)
        return blocks

    def _guard(self, step, request):
        """Check that the request shows what the step uses, and charge a lookup if it does not."""
        score, visible = self.score, readable(part.block for part in request.parts)
        ungrounded = sum(any(old not in visible for old in olds) for olds in step.edits)
        missing = sorted(name for name in step.names if name not in visible)
        score.edits += len(step.edits)
        score.grounded += len(step.edits) - ungrounded
        score.naming += bool(step.names)
        score.informed += bool(step.names) and not missing
        if missing or ungrounded:
            score.misses.append({"step": score.steps, "names": missing, "edits": ungrounded})
            score.lookups += Usage(written=LOOKUP_TOKENS, read=request.tokens).billed() + OUTPUT_PRICE * LOOKUP_CALL

    def _drop(self, request):
        """When it is due, a ctx_reduce call for the largest result in view that is neither recent nor queued."""
        if self.score.steps < self._next_drop:
            return None
        self._next_drop += DROP_EVERY
        recent = set(itertools.chain(*self._recent_calls))
        tagged = ((TAG.match(text), text) for call, text in request.results.items() if call not in recent)
        sizes = {tag[1]: len(text) for tag, text in tagged if tag and tag[1] not in self._dropped}
        if not sizes:
            return None
        self._dropped.add(largest := max(sizes, key=sizes.get))
        self.score.drops += 1
        return [{"type": "tool_use", "id": self._call_id(), "name": "ctx_reduce", "input": {"drop": largest}}]
