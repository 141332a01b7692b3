"""All that a request is planned from, as one value."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from magic_context.planner.layout import Piece, lay_out, position, total, visible
from magic_context.planner.positions import Position, after_message
from magic_context.planner.situation import Fetches, Meter, Situation
from magic_context.planner.stand_ins import Kind
from magic_context.planner.view import Block, View
from magic_context.transcript.file_text import FileText
from magic_context.transcript.files import NO_END, File, Visit, matches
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
    def _calls(self) -> set[int]:
        return {item.call.tag for step in self.steps for item in step.items}

    def shows_result(self, item: ToolCall) -> bool:
        """Whether the result is in view, whole or clipped."""
        return item.call.tag in self._calls and self.view.kind_of(item.call.tag) not in (Kind.HIDDEN, Kind.SUMMARY)

    def shows(self, visit: Visit) -> bool:
        """A change is in a call's arguments, whatever has become of its result."""
        if visit.touch.kind == "read":
            return self.shows_result(visit.item)
        return visit.tag in self._calls and self.view.kind_of(visit.tag) != Kind.OVERTAKEN

    def is_pinned(self, file: File) -> bool:
        return any(matches(file.path, pattern) for pattern in (*self.view.pinned_files, *self.situation.keep_files))

    def dropped_through(self, file: File) -> int:
        """The ordinal up to which the agent has dropped a file: our text of it, or a read that replaced all before.

        To drop only a second copy of what is in view lets go of nothing else.
        """
        reads = (file.reads[tag] for tag in sorted(file.reads.keys() & self.view.dropped, reverse=True))
        step = next((read.step for read in reads if read.touch.whole and not self._is_second_copy(file, read)), 0)
        return max(step, self.view.dropped_files.get(file.path, 0))

    def _is_second_copy(self, file: File, read: Visit) -> bool:
        texts = self.texts_of(file, read.step)
        return bool(read.touch.spans) and all(any(span.text in text for text in texts) for span in read.touch.spans)

    def _let_go_through(self, file: File) -> int:
        return max(self.dropped_through(file), 0 if self.is_pinned(file) else self.view.molted)

    def visits(self, file: File, before: int = NO_END) -> Iterator[Visit]:
        """Newest first, without those that the agent has let go of, by a drop or a molt."""
        return file.latest(self._let_go_through(file), before, self.view.dropped)

    def known(self, file: File, before: int = NO_END) -> FileText:
        """What those visits leave known."""
        return file.text(self._let_go_through(file), before, self.view.dropped)

    def tag_of(self, file: File, before: int = NO_END) -> int:
        """Under which our text of a file is shown, to be dropped or pinned by; 0 where tags are not shown."""
        visits = file.latest(before=before, dropped=self.view.dropped)
        return next(visit.tag for visit in visits if visit.touch.kind != "rewrite") if self.view.tagged else 0

    @cached_property
    def visits_in_view(self) -> dict[File, list[Visit]]:
        """Those of the calls in view, whatever has become of their results. Oldest first."""
        found: dict[File, list[Visit]] = {}
        for item in (item for step in self.steps for item in step.items):
            for file, visit in self.timeline.files.visited_by(item):
                found.setdefault(file, []).append(visit)
        return found

    def texts_of(self, file: File, before: int = NO_END) -> list[str]:
        """What the model can see of a file in front of a step. Our own blocks may hold other files too."""
        visits = (visit for visit in self.visits_in_view.get(file, ()) if visit.step < before)
        touches = [visit.touch for visit in visits if self.shows(visit)]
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
        in_view = self.visits_in_view.items()
        visited = [file for file, visits in in_view if any(visit.touch.kind != "rewrite" for visit in visits)]
        return list(dict.fromkeys([*self.first_texts, *visited]))
