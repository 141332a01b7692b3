"""A simulated prompt cache. Entries are written only at marks, found only near marks, and never expire."""

from dataclasses import dataclass

from tests.rig.request import compact

LOOK_BACK = 20
MIN_CACHED_TOKENS = 1024


@dataclass(frozen=True, slots=True)
class Usage:
    uncached: int = 0
    written: int = 0
    read: int = 0
    output: int = 0

    @property
    def billed(self):
        """The prompt's price, in tokens of plain input."""
        return self.uncached + 1.25 * self.written + 0.1 * self.read


class Cache:
    def __init__(self):
        self._entries = set()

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
        read = max((part.total for part in reachable if key(part) in self._entries), default=0)
        self._entries.update(map(key, marks))
        written = marks[-1].total - read if marks else 0
        return Usage(request.tokens - written - read, written, read, output)
