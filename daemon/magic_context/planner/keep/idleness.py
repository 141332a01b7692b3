"""For how long the agent has left something alone, and for how long that is worth waiting."""

import itertools
from collections.abc import Iterable, Sequence
from functools import cached_property

from magic_context.planner import tuning
from magic_context.planner.state import State
from magic_context.transcript.files import File, Visit

INSTRUCTION_FILES = ("SKILL.md", "AGENTS.md", "CLAUDE.md")  # read once, and then followed


class Idleness:
    """Counts in replies. What was read or changed is in hand, not idle, until the next change or the next prompt."""

    def __init__(self, state: State, files: Iterable[File]) -> None:
        self._state, self._files, self._timeline = state, files, state.timeline
        self._now = state.timeline.steps[-1].reply_count

    def _acted(self, ordinal: int) -> int:
        step = self._timeline.acted_on(ordinal)
        return step.reply_count if step else self._now

    @cached_property
    def _turns(self) -> list[tuple[int, int]]:
        """For each change that followed a read: when the agent began to act after that read, and the change's turn."""
        pairs = (pair for file in self._files for pair in itertools.pairwise(file.visits[-tuning.TURN_VISITS :]))
        return [
            (self._acted(read.step), change.reply_count)
            for read, change in pairs
            if read.touch.kind == "read" and change.touch.kind in ("edit", "write")
        ]

    def of_lookup(self, ordinal: int) -> int:
        return self._now - self._acted(ordinal)

    def of_file(self, file: File, visits: Sequence[Visit]) -> int:
        last = next(visit for visit in reversed(visits) if visit.touch.kind != "rewrite" or "*" not in visit.touch.path)
        since = acted = self._acted(last.step)
        if last.touch.kind == "read":
            # Files are often changed in turn. This one waits while others that were read no later are having theirs.
            since = max([acted, *(changed for began, changed in self._turns if began <= acted)])
        if named := self._timeline.last_mention(file.name):
            # A file that a prompt names is in hand, and so is one in the answer that the prompt follows.
            prompt = named if named.is_prompt else None if named.items else self._timeline.acted_on(named.ordinal)
            since = max(since, self._acted(prompt.ordinal) if prompt else named.reply_count)
        return self._now - since

    def hold(self, tokens: int, chance: float) -> float:
        """The replies after which keeping a text has cost as much as fetching it again is likely to.

        Fetching costs writing it to the cache, and a request of its own. So a small text is kept longer than a large.
        """
        terms, fetches = self._state.situation.terms, self._state.fetches
        back_off = 1 + tuning.BACK_OFF * fetches.again / (fetches.let_go + tuning.BACK_OFF)
        replies = terms.write / max(terms.read, 0.01) + tuning.INTERRUPTION / max(tokens, tuning.SMALL_RESULT)
        return replies * chance * back_off * tuning.STRATEGIES[self._state.situation.strategy].patience
