"""The price of carrying reclaimable tokens, against the price of a rebuild."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from magic_context.history.outlines import outline_size
from magic_context.planner import tuning
from magic_context.planner.keep.needs import Needs, Target
from magic_context.planner.keep.working_set import text_size
from magic_context.planner.layout import Piece, part_size, position, stand_in_size
from magic_context.planner.positions import START, Position, after_message
from magic_context.planner.situation import Terms
from magic_context.planner.stand_ins import Kind
from magic_context.planner.state import State
from magic_context.transcript.steps import Step


class RebuildOption(NamedTuple):
    """A rebuild that leaves everything up to `boundary` alone."""

    boundary: Position
    gain: int
    rent: float
    price: float
    saving: float  # on each later request

    @property
    def repaid(self) -> float:
        """The share of its price that rent has reached."""
        return self.rent / self.price


def best_boundary(options: Sequence[RebuildOption]) -> Position:
    """Rent says when to rebuild. Where to start is chosen by what that will save until the next rebuild."""
    best = max(options, key=lambda option: option.saving * tuning.HORIZON_STEPS - option.price, default=None)
    return best.boundary if best else START


def rewrite_price(terms: Terms) -> float:
    """What a token costs to write again, over reading it from the cache."""
    return max(terms.write - terms.read, 0)


def _reclaimable(state: State, needs: Needs, piece: Piece, step: Step) -> int:
    view = state.view
    if step.ordinal <= needs.fold and not needs.keeps(step):
        quoted = (said.part for said in step.user_said if said.part.tag not in view.pending_stand_ins)
        return piece.tokens - sum(part.tokens for part in quoted)
    strips = step.ordinal < needs.recent and state.situation.terms.reasoning == "strip"
    gain = step.reasoning if strips and step.ordinal not in view.without_reasoning else 0
    for part, _ in step.hideable():
        # The agent's summaries wait for a rebuild, and are no reason for one.
        if (pending := view.pending_stand_ins.get(part.tag)) and pending.kind == Kind.HIDDEN:
            gain += max(0, part_size(part, view) - stand_in_size(pending))
        elif needs.hides(state, step, part):
            gain += part_size(part, view) - tuning.WORTH_HIDING // 2
    return gain


def gains(state: State, target: Target) -> list[int]:
    """The tokens that each piece would give up, counting on the summaries that are still to be written."""
    needs, found = target.needs, Counter[Position]()
    if state.situation.historian and needs.recent:
        needs = dataclasses.replace(needs, fold=state.timeline.end_before(needs.recent))
    for piece in state.pieces:
        if isinstance(step := piece.source, Step) and (gain := _reclaimable(state, needs, piece, step)):
            # A file's calls can go only in a rebuild that starts in front of its first text.
            touched = (file for item in step.items for file in state.timeline.files.touched_by(item))
            found[min([piece.position, *(state.first_texts.get(file, piece.position) for file in touched)])] += gain
    for file, kept in needs.files.items():
        calls = [position(held) for visit in kept.current[:1] if (held := state.timeline.step_at(visit.step))]
        if (first := state.first_texts.get(file, min(calls, default=None))) is not None and not kept.in_place:
            outline = 0 if kept.text is kept.known else outline_size(file.path, kept.known, target.limits.outlines)
            found[first] += state.inserted_sizes[file] - outline - (text_size(kept.text) if kept.text else 0)
    if outlines := [block for block in state.view.blocks if block.kind == "outlines"]:
        found[position(outlines[0])] += max(0, sum(block.tokens for block in outlines) - target.limits.outlines)
    return [found[piece.position] for piece in state.pieces]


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
    if terms.marked and state.situation.is_unmarked:  # the system prompt and tools are written again too
        price += state.situation.fixed_tokens * rewrite_price(terms)
    for index in range(len(pieces) - 1, -1, -1):
        piece = pieces[index]
        gain += gains[index]
        rent += paid.get(piece.position, 0.0)
        if piece.position <= after_message(state.meter.head):  # what is newer has to be written anyway
            price += (piece.tokens - gains[index]) * rewrite_price(terms)
        boundary = pieces[index - 1].position if index else START
        if is_cached(state, boundary):
            yield RebuildOption(boundary, gain, rent, max(price, tuning.REBUILD_FEE), gain * terms.read)
