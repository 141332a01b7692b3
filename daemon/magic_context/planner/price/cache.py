"""Cache breakpoints. They let a rebuild keep a stable head, and rewrite only what follows it."""

from typing import NamedTuple

from magic_context.planner import tuning
from magic_context.planner.layout import mark_of
from magic_context.planner.positions import START, Position, after_message
from magic_context.planner.situation import Mark
from magic_context.planner.state import State


class Marks(NamedTuple):
    marks: tuple[Mark, ...]
    cached: dict[Position, float]  # the entries that exist after this request
    anchors: list[Position]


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
        # Read up to the boundary, and write an entry where the settled steps end: the next rebuild may start there.
        settled = [piece.position for piece in pieces if piece.position < after_message(recent) and mark_of(piece)]
        wanted = list(dict.fromkeys(([boundary] if boundary in cached else []) + settled[-1:]))
    wanted = wanted[: situation.marks]
    ends = [pieces[-1].position] if mark_of(pieces[-1]) else []
    cached |= dict.fromkeys(wanted + ends, situation.now)
    anchors = sorted({*anchors, *wanted})
    while len(anchors) > tuning.MOST_ANCHORS:
        del anchors[-3]  # the oldest cover the most, and the newest two are the likeliest boundaries
    newest = set(sorted(cached)[-tuning.MOST_CACHE_ENTRIES :])
    cached = {at: used for at, used in cached.items() if at in newest or at in anchors}
    return Marks(tuple(mark for at in wanted if (mark := mark_of(by_position[at]))), cached, anchors)
