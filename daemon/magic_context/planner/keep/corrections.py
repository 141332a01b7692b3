"""A file's old text would pass for current without the changes to it, so they leave no sooner than it does."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from magic_context.planner.keep.file_text import may_change
from magic_context.planner.layout import is_open, position
from magic_context.planner.positions import Position
from magic_context.planner.stand_ins import Kind
from magic_context.planner.view import View
from magic_context.transcript.steps import Step, ToolCall


class Correction(NamedTuple):
    step: Step
    item: ToolCall
    of: Position  # the position of the first text in view that it makes out of date


def corrections(steps: Sequence[Step], view: View) -> Iterator[Correction]:
    first: dict[str, Position] = {}  # by path; of a file that a command printed, only the name is known
    for step in steps:
        for item in step.items:
            tag, at = item.call.tag, []
            if item.is_file and (item.kind != "read" or view.kind_of(tag) == Kind.MERGED):
                at = [first[key] for key in (item.path, *item.names) if key in first]
            elif item.rewrites:
                at = [first[path] for path in first if item.may_rewrite(path)]
            if at:
                yield Correction(step, item, min(at))
            if item.is_file and (item.kind != "read" or is_open(tag, view)):
                first.setdefault(item.path, position(step))
            elif item.prints_file and is_open(tag, view):
                first = dict.fromkeys(item.names, position(step)) | first


def overtaken(steps: Sequence[Step]) -> set[int]:
    """Tags of the writes whose file was changed again. One may stay for the sake of another call in its step."""
    items = [item for step in steps for item in step.items]
    writes = ((item, items[at + 1 :]) for at, item in enumerate(items) if item.kind == "write" and item.whole)
    return {item.call.tag for item, later in writes if any(may_change(other, item.path) for other in later)}
