"""A simulated prompt cache. Entries are written only at marks and found only near marks.

They expire by the cache's own clock, which stands still unless a test moves it.
"""

from dataclasses import dataclass

from tests.rig.request import compact

LOOK_BACK = 20
MIN_CACHED_TOKENS = 1024
SHORT_LIFE, LONG_LIFE = 300, 3600  # seconds


@dataclass(frozen=True, slots=True)
class Usage:
    uncached: int = 0
    written: int = 0
    read: int = 0
    output: int = 0
    long_lived: bool = False  # what was written is kept for an hour

    def billed(self, read_price=0.1):
        """The prompt's price, in tokens of plain input."""
        return self.uncached + (2 if self.long_lived else 1.25) * self.written + read_price * self.read


class Cache:
    def __init__(self):
        self.now = 0.0
        self._expiries = {}

    def use(self, request, output):
        settings = compact([request.body.get("thinking"), request.body.get("tool_choice")])

        def key(part):
            return request.model, "" if part.role in ("tools", "prompt") else settings, part.prefix

        marks = [part for part in request.parts if part.marks]
        if request.body.get("cache_control"):
            marks.append(request.parts[-1])
        marks = [mark for mark in marks if mark.total >= MIN_CACHED_TOKENS]
        reachable = (
            part
            for mark in marks
            for part in request.parts
            if part.total <= mark.total and 0 <= mark.position - part.position < LOOK_BACK
        )
        alive = (part for part in reachable if self._expiries.get(key(part), 0) > self.now)
        hit = max(alive, key=lambda part: part.total, default=None)
        long_lived = any(mark.long_lived for mark in marks)
        life = LONG_LIFE if long_lived else request.body.get("cache_life", SHORT_LIFE)
        for part in filter(None, [hit, *marks]):
            self._expiries[key(part)] = self.now + life
        read = hit.total if hit else 0
        written = marks[-1].total - read if marks else 0
        return Usage(request.tokens - written - read, written, read, output, long_lived)
