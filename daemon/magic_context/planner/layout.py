"""A view laid out in the order in which it is sent and cached."""

import functools
from collections import Counter
from typing import NamedTuple

from magic_context.planner.positions import BRIEFING, START, Position, after_message, before_message
from magic_context.planner.situation import Mark
from magic_context.planner.stand_ins import Kind, StandIn
from magic_context.planner.view import Block, View
from magic_context.transcript.message import Part
from magic_context.transcript.numbering import PART_TOKENS
from magic_context.transcript.steps import Step, Timeline
from magic_context.transcript.tokens import estimate, rough
from magic_context.transcript.tool_call import ToolCall

TAG_TOKENS = 3

_counted = functools.lru_cache(maxsize=2000)(estimate)


class Piece(NamedTuple):
    position: Position
    tokens: int
    source: Step | Block | str


def position(source: Step | Block) -> Position:
    return after_message(source.end) if isinstance(source, Step) else before_message(source.before, source.kind)


def visible(timeline: Timeline, view: View) -> list[Step]:
    kept = [step for ordinal in view.older_steps if (step := timeline.step_at(ordinal))]
    return kept + timeline.steps[timeline.index_after(view.history_through) :]


def is_open(tag: int, view: View) -> bool:
    """Whether a part's content is in view, whole or in short."""
    return view.kind_of(tag) != Kind.HIDDEN


def stand_in_size(stand_in: StandIn) -> int:
    return _counted(stand_in.text) + TAG_TOKENS + PART_TOKENS


def part_size(part: Part, view: View) -> int:
    stand_in = view.stand_ins.get(part.tag)
    if stand_in is not None:
        return stand_in_size(stand_in)
    return part.tokens + (TAG_TOKENS if view.tagged else 0)


def call_size(item: ToolCall, view: View) -> int:
    return item.call.tokens + (part_size(item.result, view) if item.result else 0)


def step_size(step: Step, view: View) -> int:
    size = step.fixed_tokens if step.ordinal in view.without_reasoning else step.fixed_tokens + step.reasoning
    for item in step.items:
        if item.result:
            size += part_size(item.result, view)
    for part in step.user_parts:
        size += part_size(part, view)
    return size


def lay_out(timeline: Timeline, view: View) -> list[Piece]:
    pieces = [Piece(BRIEFING, rough(view.briefing), view.briefing)] if view.briefing else []
    pieces += [Piece(position(block), block.tokens, block) for block in view.blocks]
    added = Counter[int]()
    for notice in view.notices:
        added[notice.ordinal] += _counted(notice.text) if notice.files else rough(notice.text)
    for step in visible(timeline, view):
        pieces.append(Piece(position(step), step_size(step, view) + added[step.end], step))
    return sorted(pieces, key=lambda piece: piece.position)


def total(pieces: list[Piece], after: Position = START) -> int:
    return sum(piece.tokens for piece in pieces if piece.position > after)


def mark_of(piece: Piece) -> Mark | None:
    """How a shim finds the end of this piece in the provider's payload."""
    source = piece.source
    if not isinstance(source, Step):
        return Mark(text=source if isinstance(source, str) else source.text)
    results = [part for part in source.entries[-1].message.parts if part.kind == "result"]
    return Mark(call=results[-1].call_id) if results else None
