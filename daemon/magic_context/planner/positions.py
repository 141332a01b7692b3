"""Places in a request. They order messages and the blocks between them, and they survive a rebuild."""

from typing import Literal, NewType, get_args

Position = NewType("Position", int)
BlockKind = Literal["history", "outlines", "files"]  # in the order in which they stand in front of one message

START = Position(-1)  # in front of everything that we can change
BRIEFING = Position(0)

_KINDS = get_args(BlockKind)
_SLOTS = len(_KINDS) + 1


def after_message(ordinal: int) -> Position:
    return Position(_SLOTS * ordinal)


def before_message(ordinal: int, kind: BlockKind = "history") -> Position:
    return Position(_SLOTS * (ordinal - 1) + 1 + _KINDS.index(kind))


def first_open_ordinal(boundary: Position) -> int:
    """The first message in front of which any block can be inserted without touching the boundary."""
    return (boundary + _SLOTS - 1) // _SLOTS + 1
