"""Cache breakpoints. They let a rebuild keep a stable head, and rewrite only what follows it."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from magic_context.planner import tuning
from magic_context.planner.layout import Piece, mark_of
from magic_context.planner.positions import START, Position, after_message
from magic_context.planner.situation import Mark
from magic_context.planner.state import State
from magic_context.planner.view import Block
from magic_context.transcript.steps import Step

LOOK_BACK = 20  # content blocks in front of a mark in which Anthropic looks for an entry


class Marks(NamedTuple):
    marks: tuple[Mark, ...]
    cached: dict[Position, float]  # the entries that exist after this request
    anchors: list[Position]


def _lasts(piece: Piece) -> bool:
    """Whether the next rebuild will probably leave it alone."""
    source = piece.source
    return not source.items if isinstance(source, Step) else not isinstance(source, Block) or source.kind != "files"


def _blocks_in(pieces: Sequence[Piece]) -> int:
    steps = [piece.source for piece in pieces if isinstance(piece.source, Step)]
    return len(pieces) + sum(len(entry.message.parts) for step in steps for entry in step.entries)


def _at_rebuild(state: State, recent: int, boundary: Position, is_cached: bool) -> list[Position]:
    """Read up to the boundary, and write entries where the next rebuild may start."""
    new = [piece for piece in state.pieces if boundary < piece.position < after_message(recent)]
    lasting = list(itertools.takewhile(_lasts, new))
    ends = [[piece.position for piece in pieces if mark_of(piece)][-1:] for pieces in (lasting, new)]
    first = min((at for end in ends for at in end), default=boundary)
    reaches_back = first > boundary and _blocks_in([piece for piece in new if piece.position <= first]) < LOOK_BACK
    read = [boundary] if is_cached and not reaches_back else []
    return list(dict.fromkeys(itertools.chain(read, *ends)))


def place_marks(state: State, recent: int, boundary: Position | None, lost: bool) -> Marks:
    """`boundary` is set at a rebuild, and `lost` says that the cache has nothing."""
    pieces, meter, situation = state.pieces, state.meter, state.situation
    if not situation.terms.marked or not situation.marks:
        return Marks((), meter.cached, meter.anchors)
    by_position = {piece.position: piece for piece in pieces}
    limit = START if lost else pieces[-1].position if boundary is None else boundary
    cached = {at: used for at, used in meter.cached.items() if at <= limit and at in by_position}
    anchors = [at for at in meter.anchors if at in cached]
    if boundary is None:
        wanted = sorted(anchors, key=cached.__getitem__)  # those closest to expiry
    else:
        wanted = _at_rebuild(state, recent, limit, limit in cached)
    wanted = wanted[: situation.marks]
    ends = [pieces[-1].position] if mark_of(pieces[-1]) else []
    cached |= dict.fromkeys(wanted + ends, situation.now)
    anchors = sorted({*anchors, *wanted})
    while len(anchors) > tuning.MOST_ANCHORS:
        del anchors[-3]  # the oldest cover the most, and the newest two are the likeliest boundaries
    newest = set(sorted(cached)[-tuning.MOST_CACHE_ENTRIES :])
    cached = {at: used for at, used in cached.items() if at in newest or at in anchors}
    return Marks(tuple(mark for at in wanted if (mark := mark_of(by_position[at]))), cached, anchors)
