"""The price of carrying reclaimable tokens, against the price of a rebuild."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from magic_context.planner import tuning
from magic_context.planner.keep.corrections import corrections
from magic_context.planner.keep.needs import Needs
from magic_context.planner.layout import Piece, is_open, part_size, position, stand_in_size
from magic_context.planner.positions import START, Position, after_message
from magic_context.planner.situation import Situation, Terms
from magic_context.planner.stand_ins import Kind
from magic_context.planner.state import State
from magic_context.planner.view import View
from magic_context.transcript.steps import Step


class RebuildOption(NamedTuple):
    """A rebuild that leaves everything up to `boundary` alone."""

    boundary: Position
    gain: int
    rent: float
    price: float

    @property
    def surplus(self) -> float:
        return self.rent - self.price


def rewrite_price(terms: Terms) -> float:
    """What a token costs to write again, over reading it from the cache."""
    return max(terms.write - terms.read, 0)


def _reclaimable(piece: Piece, view: View, situation: Situation, needs: Needs) -> int:
    step = piece.source
    if not isinstance(step, Step):
        return 0
    if step.ordinal <= needs.fold and not needs.keeps(step):
        return piece.tokens - sum(part.tokens for part in step.user_parts if part.tag not in view.pending_stand_ins)
    gain, old = 0, step.ordinal < needs.recent
    if old and situation.terms.reasoning == "strip" and step.ordinal not in view.without_reasoning:
        gain += step.reasoning
    for part, _ in step.hideable():
        # The agent's summaries wait for a rebuild, and are no reason for one.
        if (pending := view.pending_stand_ins.get(part.tag)) and pending.kind == Kind.HIDDEN:
            gain += max(0, part_size(part, view) - stand_in_size(pending))
        elif old and part.kind == "result" and part.tag not in needs.results and is_open(part.tag, view):
            size = part_size(part, view)
            gain += size - tuning.PLACEHOLDER_TOKENS if size > tuning.WORTH_HIDING else 0
    return gain


def gains(state: State, needs: Needs) -> list[int]:
    """The tokens that each piece would give up. What needs a rebuild from an earlier piece counts there."""
    pieces, view, situation = state.pieces, state.view, state.situation
    found = Counter({piece.position: _reclaimable(piece, view, situation, needs) for piece in pieces})
    for merge in needs.merges:
        found[position(merge.uses[0].step)] += merge.gain
    for step, item, of in corrections(state.steps, view):
        if step.ordinal <= needs.fold and not needs.keeps(step):
            bound = item.call.tokens + (part_size(item.result, view) if item.result and item.is_file else 0)
            found[position(step)] -= bound
            found[of] += bound
    return [found[piece.position] for piece in pieces]


def rent_so_far(state: State, gains: Sequence[int]) -> dict[Position, float]:
    """Rent is owed only on what is reclaimable now: a file that the agent went back to was worth keeping."""
    paid, read = state.meter.rent, state.situation.terms.read
    if not state.situation.is_new:
        return paid
    owed = zip(state.pieces, gains, strict=True)
    return {piece.position: paid.get(piece.position, 0) + gain * read for piece, gain in owed if gain}


def is_cached(state: State, boundary: Position) -> bool:
    """Whether a request that changes only what follows this position reads the rest from the cache."""
    situation = state.situation
    if boundary == START or not situation.terms.marked:
        return True
    used, life = state.meter.cached.get(boundary), situation.terms.ttl * tuning.TRUSTED_CACHE_LIFE
    return used is not None and situation.marks > 0 and (not life or situation.now - used < life)


def options(state: State, needs: Needs, gains: Sequence[int], paid: dict[Position, float]) -> Iterator[RebuildOption]:
    """From the latest boundary to the earliest."""
    pieces, terms = state.pieces, state.situation.terms
    gain, rent, price = 0, 0.0, float(tuning.REBUILD_FEE)
    for index in range(len(pieces) - 1, -1, -1):
        piece = pieces[index]
        gain += gains[index]
        rent += paid.get(piece.position, 0.0)
        if piece.position <= after_message(state.meter.head):  # what is newer has to be written anyway
            price += (piece.tokens - gains[index]) * rewrite_price(terms)
        step = piece.source
        loses_reasoning = terms.reasoning == "strip" and isinstance(step, Step) and step.ordinal >= needs.recent
        if loses_reasoning and isinstance(step, Step) and step.ordinal not in state.view.without_reasoning:
            price += step.reasoning * terms.output * tuning.RETHOUGHT
        boundary = pieces[index - 1].position if index else START
        if is_cached(state, boundary):
            yield RebuildOption(boundary, gain, rent, price)
