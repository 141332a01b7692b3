"""How often, in this session, the agent has gone back to a file that it had left alone."""

import bisect
from collections import defaultdict

PRIOR_WEIGHT = 25  # how many files our expectation counts for


class Habits:
    """Kept apart for files that were changed and files that were only read. It learns from every branch."""

    def __init__(self) -> None:
        self.changed: set[str] = set()
        self._last: dict[str, int] = {}  # by path, the clock of its last use
        self._pauses: defaultdict[bool, list[int]] = defaultdict(list)  # sorted lengths of those that ended in a use
        self._left: defaultdict[bool, list[int]] = defaultdict(list)  # sorted values of _last

    def note(self, path: str, clock: int, changes: bool) -> None:
        was_changed = path in self.changed
        if (last := self._last.get(path)) is not None:
            del self._left[was_changed][bisect.bisect_left(self._left[was_changed], last)]
            if clock > last:
                bisect.insort(self._pauses[was_changed], clock - last)
        if changes:
            self.changed.add(path)
        self._last[path] = clock
        bisect.insort(self._left[path in self.changed], clock)

    def odds(self, changed: bool, idle: int, now: int, expected: float) -> float:
        """The share of the files that were idle for this long and then were used again."""
        pauses = self._pauses[changed]
        resumed = len(pauses) - bisect.bisect_right(pauses, idle)
        abandoned = bisect.bisect_left(self._left[changed], now - idle)
        return (resumed + expected * PRIOR_WEIGHT) / (resumed + abandoned + PRIOR_WEIGHT)
