"""A view laid out in the order in which it is sent and cached."""

import functools
from typing import NamedTuple

from magic_context.planner.placeholders import is_hidden
from magic_context.planner.state import Block, Mark, View
from magic_context.transcript.message import Part
from magic_context.transcript.numbering import PART_TOKENS
from magic_context.transcript.steps import Step, Timeline
from magic_context.transcript.tokens import estimate, rough

TAG_TOKENS = 3
START = -1  # the position in front of everything; the briefing is at 0

_counted = functools.lru_cache(maxsize=2000)(estimate)


class Piece(NamedTuple):
    position: int
    tokens: int
    source: Step | Block | str


def position(source: Step | Block) -> int:
    """Orders steps and the blocks between them. A step has its last message's, so a finished step keeps it."""
    return 2 * source.end if isinstance(source, Step) else 2 * source.before - 1


def visible(timeline: Timeline, view: View) -> list[Step]:
    kept = [step for ordinal in view.kept if (step := timeline.step_at(ordinal))]
    return kept + timeline.steps[timeline.index_after(view.folded) :]


def is_open(tag: int, view: View) -> bool:
    """Whether a part's content is in view, whole or in short."""
    return tag not in view.shown or not is_hidden(view.shown[tag])


def stand_in_size(text: str) -> int:
    return _counted(text) + TAG_TOKENS + PART_TOKENS


def part_size(part: Part, view: View) -> int:
    text = view.shown.get(part.tag)
    return part.tokens + TAG_TOKENS * view.tagged if text is None else stand_in_size(text)


def step_size(step: Step, view: View) -> int:
    size = step.solid if step.ordinal in view.unreasoned else step.solid + step.reasoning
    for item in step.items:
        if item.result:
            size += part_size(item.result, view)
    for part in step.words:
        size += part_size(part, view)
    return size


def lay_out(timeline: Timeline, view: View) -> list[Piece]:
    pieces = [Piece(0, rough(view.briefing), view.briefing)] if view.briefing else []
    pieces += [Piece(position(block), block.tokens, block) for block in view.blocks]
    added = {notice.ordinal: rough(notice.text) for notice in view.notices}
    for step in visible(timeline, view):
        pieces.append(Piece(2 * step.end, step_size(step, view) + added.get(step.end, 0), step))
    return sorted(pieces, key=lambda piece: piece.position)


def total(pieces: list[Piece], after: int = START) -> int:
    return sum(piece.tokens for piece in pieces if piece.position > after)


def mark_of(piece: Piece) -> Mark | None:
    """How a shim finds the end of this piece in the provider's payload."""
    source = piece.source
    if not isinstance(source, Step):
        return Mark(text=source if isinstance(source, str) else source.text)
    results = [part for part in source.entries[-1].message.parts if part.kind == "result"]
    return Mark(call=results[-1].call_id) if results else None
