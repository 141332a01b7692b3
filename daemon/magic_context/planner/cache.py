"""Cache breakpoints. They let a rebuild keep a stable head, and rewrite only what follows it."""

from collections.abc import Sequence

from magic_context.planner.layout import Piece, mark_of
from magic_context.planner.state import Mark, Meter, Situation

MOST_ANCHORS = 4
MOST_ENTRIES = 60  # of those that earlier requests left at their ends


def place_marks(
    pieces: Sequence[Piece], meter: Meter, situation: Situation, recent: int, boundary: int | None, lost: bool
) -> tuple[Mark, ...]:
    """Choose this request's marks, and note in the meter which entries exist. `boundary` is set at a rebuild."""
    if not situation.terms.marked or not situation.marks:
        return ()
    by_position = {piece.position: piece for piece in pieces}
    limit = -1 if lost else pieces[-1].position if boundary is None else boundary
    cached = {at: used for at, used in meter.cached.items() if at <= limit and at in by_position}
    anchors = [at for at in meter.anchors if at in cached]
    if boundary is None:
        wanted = sorted(anchors, key=cached.__getitem__)  # those closest to expiry
    else:
        # Read up to the boundary, and write an entry where the settled steps end: the next rebuild may start there.
        settled = [piece.position for piece in pieces if piece.position < 2 * recent and mark_of(piece)]
        wanted = list(dict.fromkeys([boundary] * (boundary in cached) + settled[-1:]))
    wanted = wanted[: situation.marks]
    ends = [pieces[-1].position] if mark_of(pieces[-1]) else []
    cached |= dict.fromkeys(wanted + ends, situation.now)
    anchors = sorted({*anchors, *wanted})
    while len(anchors) > MOST_ANCHORS:
        del anchors[-3]
    newest = set(sorted(cached)[-MOST_ENTRIES:])
    meter.anchors, meter.cached = anchors, {at: used for at, used in cached.items() if at in newest or at in anchors}
    return tuple(mark for at in wanted if (mark := mark_of(by_position[at])))
