"""All that a request is planned from, as one value."""

import dataclasses
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from magic_context.planner.layout import Piece, lay_out, position, total, visible
from magic_context.planner.positions import Position, after_message
from magic_context.planner.situation import Fetches, Meter, Situation
from magic_context.planner.stand_ins import Kind
from magic_context.planner.view import Block, View
from magic_context.transcript.files import File, Visit
from magic_context.transcript.steps import Step, Timeline
from magic_context.transcript.tool_call import ToolCall


@dataclass(frozen=True)
class State:
    timeline: Timeline
    view: View
    meter: Meter
    situation: Situation

    def showing(self, view: View) -> "State":
        return dataclasses.replace(self, view=view)

    @cached_property
    def steps(self) -> list[Step]:
        """Those in view."""
        return visible(self.timeline, self.view)

    @cached_property
    def pieces(self) -> list[Piece]:
        return lay_out(self.timeline, self.view)

    @property
    def size(self) -> int:
        """Of the whole prompt."""
        return self.situation.fixed_tokens + total(self.pieces)

    @property
    def cache_expired(self) -> bool:
        life, last = self.situation.terms.ttl, self.meter.time
        return bool(life and last and self.situation.now - last > life)

    @property
    def fetches(self) -> Fetches:
        """In this session and the project's latest others."""
        own, others = self.meter.fetches, self.situation.project_fetches
        return Fetches(own.let_go + others.let_go, own.again + others.again)

    @cached_property
    def _calls(self) -> dict[int, Step]:
        return {item.call.tag: step for step in self.steps for item in step.items}

    def shows_result(self, item: ToolCall) -> bool:
        """Whether the result is in view, whole or clipped."""
        return item.call.tag in self._calls and self.view.kind_of(item.call.tag) not in (Kind.HIDDEN, Kind.SUMMARY)

    def shows(self, visit: Visit) -> bool:
        """A change is in a call's arguments, whatever has become of its result."""
        if visit.touch.kind == "read":
            return self.shows_result(visit.item)
        return visit.tag in self._calls and self.view.kind_of(visit.tag) != Kind.OVERTAKEN

    def visits(self, file: File, before: int = 2**62) -> list[Visit]:
        """Without those that the agent has let go of, by a drop or a molt."""
        view = self.view
        return file.between(max(view.molted, view.dropped_files.get(file.path, 0)), before, view.dropped)

    def texts_of(self, file: File, before: int) -> list[str]:
        """What the model can see of a file in front of a step. Our own blocks may hold other files too."""
        touches = [visit.touch for visit in file.between(0, before, frozenset()) if self.shows(visit)]
        texts = [span.text for touch in touches for span in touch.spans]
        texts += [new for touch in touches for _, new in touch.edits]
        return texts + [each.text for each in self.view.inserted if file.path in each.files]

    @cached_property
    def inserted_sizes(self) -> Counter[File]:
        by_path, sizes = self.timeline.files.by_path, Counter[File]()
        for each in self.view.inserted:
            sizes.update({by_path[path]: size for path, size in each.files.items() if path in by_path})
        return sizes

    @cached_property
    def first_texts(self) -> dict[File, Position]:
        """For each file whose text is in view, where that begins."""
        by_path, found = self.timeline.files.by_path, list[tuple[Position, File]]()
        for each in self.view.inserted:
            at = position(each) if isinstance(each, Block) else after_message(each.ordinal)
            found += [(at, by_path[path]) for path in each.files if path in by_path]
        for step in self.steps:
            for file, visit in (pair for item in step.items for pair in self.timeline.files.visited_by(item)):
                is_text = visit.touch.kind in ("read", "write") or self.view.kind_of(visit.tag) == Kind.MERGED
                if is_text and self.shows(visit):
                    found.append((position(step), file))
        return {file: at for at, file in sorted(found, key=lambda pair: -pair[0])}

    @cached_property
    def files(self) -> list[File]:
        """Those whose text is in view, or that a call in view reads or changes."""
        items = (item for step in self.steps for item in step.items)
        visited = (pair for item in items for pair in self.timeline.files.visited_by(item))
        return list(
            dict.fromkeys([*self.first_texts, *(file for file, visit in visited if visit.touch.kind != "rewrite")])
        )
