"""The price of carrying reclaimable tokens, against the price of a rebuild.

Carrying a token costs the cache-read price on every request. A rebuild costs rewriting what survives after its
boundary. We rebuild once the rent paid on what lies after some boundary has reached that boundary's price.
This needs no forecast, and costs at most about twice what hindsight would.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from magic_context.planner import placeholders
from magic_context.planner.changes import corrections
from magic_context.planner.layout import START, Piece, is_open, part_size, position, stand_in_size
from magic_context.planner.needs import Needs
from magic_context.planner.state import Meter, Situation, View
from magic_context.transcript.steps import Step

LEAST_GAIN = 1000  # tokens; where rewriting is free, less is still not worth disturbing the model
FEE = 2000  # on any rebuild, for the chance that the cache no longer has the entry that it counts on
PLACEHOLDER_TOKENS = 12
RETHOUGHT = 0.25  # the share of the recent reasoning that a model is assumed to produce again after losing it


class Offer(NamedTuple):
    """A rebuild that leaves everything up to `boundary` alone."""

    boundary: int
    gain: int
    rent: float
    price: float


def _reclaimable(piece: Piece, view: View, situation: Situation, needs: Needs) -> int:
    step = piece.source
    if not isinstance(step, Step):
        return 0
    if step.ordinal <= needs.fold and not needs.keeps(step):
        return piece.tokens - sum(part.tokens for part in step.words if part.tag not in view.queued)
    gain, old = 0, step.ordinal < needs.recent
    if old and situation.terms.reasoning == "strip" and step.ordinal not in view.unreasoned:
        gain += step.reasoning
    for part, _ in step.hideable():
        # The agent's summaries only ride on a rebuild, so they are no reason for one.
        if placeholders.is_hidden(view.queued.get(part.tag, "")):
            gain += max(0, part_size(part, view) - stand_in_size(view.queued[part.tag]))
        elif old and part.kind == "result" and part.tag not in needs.results and is_open(part.tag, view):
            size = part_size(part, view)
            gain += size - PLACEHOLDER_TOKENS if size > placeholders.WORTH_HIDING else 0
    return gain


def gains(pieces: Sequence[Piece], view: View, situation: Situation, needs: Needs) -> list[int]:
    """The tokens that each piece would give up. What needs a rebuild from an earlier piece counts there."""
    found = Counter({piece.position: _reclaimable(piece, view, situation, needs) for piece in pieces})
    for merge in needs.merges:
        found[position(merge.uses[0].step)] += merge.gain
    steps = [piece.source for piece in pieces if isinstance(piece.source, Step)]
    for step, item, of in corrections(steps, view):
        if step.ordinal <= needs.fold and not needs.keeps(step):
            bound = item.call.tokens + (part_size(item.result, view) if item.result and item.is_file else 0)
            found[position(step)] -= bound
            found[of] += bound
    return [found[piece.position] for piece in pieces]


def is_cached(boundary: int, meter: Meter, situation: Situation) -> bool:
    """Whether a request that changes only what follows this position reads the rest from the cache."""
    if boundary == START or not situation.terms.marked:
        return True
    used, ttl = meter.cached.get(boundary), situation.terms.ttl
    return used is not None and situation.marks > 0 and (not ttl or situation.now - used < ttl * 0.9)


def offers(
    pieces: Sequence[Piece], gains: Sequence[int], view: View, meter: Meter, situation: Situation, needs: Needs
) -> Iterator[Offer]:
    """From the latest boundary to the earliest."""
    terms = situation.terms
    gain, rent, price = 0, 0.0, float(FEE)
    for index in range(len(pieces) - 1, -1, -1):
        piece = pieces[index]
        gain += gains[index]
        rent += meter.rent.get(piece.position, 0.0)
        if piece.position <= 2 * meter.head:  # what is newer has to be written anyway
            price += (piece.tokens - gains[index]) * max(terms.write - terms.read, 0)
        step = piece.source
        if terms.reasoning == "strip" and isinstance(step, Step) and step.ordinal >= needs.recent:
            price += 0 if step.ordinal in view.unreasoned else step.reasoning * terms.output * RETHOUGHT
        boundary = pieces[index - 1].position if index else START
        if is_cached(boundary, meter, situation):
            yield Offer(boundary, gain, rent, price)
