"""The model's part, written ahead.

A step is the reply to one request: a string, a `call(...)`, a list of those, a Refusal, or a function from the
request to any of these.
"""

import itertools
import threading
from collections import deque

from tests.rig.provider import Provider
from tests.rig.request import Refusal, text_of

SUMMARY = "The agent ran the commands that the user asked for, read their output and found nothing wrong."
_ids = itertools.count(1)


def call(tool, /, **arguments):
    """A tool call. Its `id` is known ahead, so that a test can look for its result."""
    return {"type": "tool_use", "id": f"toolu_s{next(_ids):06}", "name": tool, "input": arguments}


class ScriptedModel(Provider):
    """Answers an agent's requests from the script, "Done." once it has run out, and side requests with `side`."""

    def __init__(self, *, window=100_000, reasoning="bound", **options):
        super().__init__(self._next, window=window, reasoning=reasoning, **options)
        self.requests = []  # the main agent's accepted requests
        self.side_requests = []  # summaries, titles and the like
        self.side = SUMMARY  # one step, used for each of them
        self.is_agent = lambda request: bool(request.tools)
        self.steps = deque()
        self.errors = []  # raised by functions in the script
        self.closing = threading.Event()  # a step that never answers waits for this
        self._lanes = {}

    def __exit__(self, *error):
        self.closing.set()
        super().__exit__(*error)

    def play(self, *steps):
        self.steps.extend(steps)

    def lane(self, marker, *steps):
        """Script another conversation, known by `marker` in its user's text. Returns its growing list of requests."""
        self._lanes[marker] = deque(steps), []
        return self._lanes[marker][1]

    def check(self):
        """Fail if a step did, or if a request broke a rule. A test removes the refusals that it expects."""
        if self.errors:
            raise self.errors[0]
        assert not self.refused, "the provider refused: " + "; ".join(f"{r}: {why}" for r, why in self.refused[:3])

    def _next(self, request):
        if not self.is_agent(request):
            self.side_requests.append(request)
            return self._blocks(self.side, request)
        said = [text_of(part.block) for part in request.history if part.role == "user" and part.kind == "text"]
        lanes = (lane for marker, lane in self._lanes.items() if any(marker in text for text in said))
        steps, requests = next(lanes, (self.steps, self.requests))
        requests.append(request)
        blocks = self._blocks(steps.popleft() if steps else "Done.", request)
        if self.reasoning.regime:
            blocks.insert(0, {"type": "thinking", "thinking": f"Thinking about step {len(requests)}."})
        return blocks

    def _blocks(self, step, request):
        try:
            step = step(request) if callable(step) else step
        except Refusal:
            raise
        except Exception as error:
            self.errors.append(error)
            self.steps.clear()
            step = "The script failed."
        if isinstance(step, Refusal):
            raise step
        blocks = step if isinstance(step, list) else [step]
        blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
        names = {name: tool["name"] for name, tool in request.tools.items()}
        return [block | {"name": names[block["name"]]} if block.get("name") in names else block for block in blocks]
