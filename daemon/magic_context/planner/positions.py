"""Places in a request. They order messages and the history between them, and they survive a rebuild."""

from typing import NewType

Position = NewType("Position", int)

START = Position(-1)  # in front of everything that we can change
BRIEFING = Position(0)


def after_message(ordinal: int) -> Position:
    return Position(2 * ordinal)


def before_message(ordinal: int) -> Position:
    return Position(2 * ordinal - 1)


def first_open_ordinal(boundary: Position) -> int:
    """The first message in front of which text can be inserted without touching the boundary."""
    return (boundary + 1) // 2 + 1
