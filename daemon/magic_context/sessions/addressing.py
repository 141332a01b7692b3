"""Puts the planner's edits in the host's terms. Most requests repeat the last one's, so those are done once."""

import itertools
from collections.abc import Iterator, Sequence

from magic_context.adapter import Codec
from magic_context.transcript.edits import Cut, Edit, Insert, PartEdit, Patch
from magic_context.transcript.message import Json


def _patches(codec: Codec, raw: Sequence[Json], edits: Sequence[Edit]) -> Iterator[Patch]:
    """For the edits of one message."""
    index = edits[0].message
    parts: list[PartEdit] = []
    for edit in edits:
        if isinstance(edit, Cut):
            yield Patch("cut", (index,), edit.end - index)
        elif isinstance(edit, Insert):
            yield Patch("insert", (index,), codec.user_message(edit.text, index, raw[min(index, len(raw) - 1)]))
        else:
            parts.append(edit)
    if parts:
        yield from codec.patch(raw[index], parts)


class Addressed:
    """The patches for one list of a host's, as of the last answer."""

    def __init__(self) -> None:
        self.patches: list[Patch] = []
        self._done: list[tuple[list[Edit], int]] = []  # a message's edits, and where its patches end

    def keep(self, messages: int) -> None:
        """The host's list has changed after that many messages."""
        while self._done and self._done[-1][0][0].message >= messages:
            self._done.pop()

    def update(self, codec: Codec, raw: Sequence[Json], edits: Sequence[Edit]) -> int:
        """Returns how many patches at the start are as they were."""
        groups = [list(group) for _, group in itertools.groupby(edits, lambda edit: edit.message)]
        pairs = itertools.takewhile(lambda pair: pair[0][0] == pair[1], zip(self._done, groups, strict=False))
        self._done = [done for done, _ in pairs]
        same = self._done[-1][1] if self._done else 0
        self.patches = self.patches[:same]
        for group in groups[len(self._done) :]:
            self.patches += _patches(codec, raw, group)
            self._done.append((group, len(self.patches)))
        return same
