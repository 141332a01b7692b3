"""A file as the agent last knew it, worked out from its reads and edits. Each line is held once.

A wrong text would be worse than a long one, so whatever we cannot be sure of carries the reason for doubt.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from magic_context.transcript.touches import Span, Touch

_TELLING = 16  # characters; a shorter line, such as a closing bracket, is found all over a file
_MARGIN = 6  # lines on either side of a change
CHANGED_UNSEEN = "the file was later found to differ"
EDIT_NOT_APPLIED = "it lacks a later edit of yours"


def _telling(text: str) -> set[str]:
    return {line for line in text.split("\n") if len(line.strip()) >= _TELLING}


def _offset(old: Span, new: Span) -> int | None:
    """How many lines after the old span's start the new one begins, by the lines that they share or else by numbers."""
    places: dict[str, int | None] = {}
    for at, line in enumerate(old.text.split("\n")):
        places[line] = None if line in places or len(line.strip()) < _TELLING else at
    lines = new.text.split("\n")
    votes = Counter(place - at for at, line in enumerate(lines) if (place := places.get(line)) is not None)
    by_number = new.start - old.start if old.start and new.start else None
    for offset, count in votes.most_common(1):
        # A few shared lines may be code that the file has twice.
        overlap = min(old.text.count("\n") + 1, offset + len(lines)) - max(offset, 0)
        if count > overlap / 4 and (by_number is None or count > _MARGIN or abs(offset - by_number) <= _MARGIN):
            return offset
    return by_number


def _absorb(new: Span, old: Span) -> tuple[Span, list[Span], bool]:
    """The new span, joined to the old one where they agree; what is left of the old one; and whether they differ."""
    olds, news, offset = old.text.split("\n"), new.text.split("\n"), _offset(old, new)
    if offset is None or not -len(news) < offset < len(olds):
        return new, [] if old.text in new.text else [old], False
    before, after = olds[: max(offset, 0)], olds[offset + len(news) :]
    pairs = list(zip(olds[max(offset, 0) :], news[max(-offset, 0) :], strict=False))
    start = new.start or (old.start and max(1, old.start + offset))
    if not old.doubt and all(was.strip() == now.strip() for was, now in pairs):
        if offset >= 0:
            news[0] = max(news[0], olds[offset], key=len)  # a host may trim the start of a command's output
        return Span(start and max(1, start - len(before)), "\n".join(before + news + after)), [], False
    rest = [
        Span(old.start, "\n".join(before), old.doubt),
        Span(start and start + len(news), "\n".join(after), old.doubt),
    ]
    return new, [span for span in rest if span.text.strip()], not old.doubt


def _overlap(left: str, right: str) -> int:
    """The length of the longest end of `left` with which `right` begins, or 0 if it could be chance."""
    at = max(0, len(left) - len(right)) - 1
    while len(right) >= _TELLING and (at := left.find(right[:_TELLING], at + 1)) >= 0:
        if right.startswith(left[at:]):
            return len(left) - at
    return 0


def _outside(span: Span, old: str) -> Span:
    """What an edit leaves of a span that does not hold all of its old text."""
    text = span.text
    first, last = _overlap(old, text), len(text) - _overlap(text, old)
    start = span.start and span.start + text.count("\n", 0, first)
    return span._replace(start=start, text="" if text in old else text[first:last])


def _loose(text: str) -> str:
    return re.sub(r"\W+", "", text)


def _in_order(spans: Iterable[Span]) -> tuple[Span, ...]:
    return tuple(sorted((span for span in spans if span.text), key=lambda span: (not span.start, span.start)))


@dataclass(frozen=True)
class FileText:
    spans: tuple[Span, ...] = ()
    whole: bool = False  # the one span is all of the file
    focus: frozenset[str] = frozenset()  # lines that the agent's edits wrote, which is where it returns most

    def after(self, touch: Touch, doubt: str) -> "FileText":
        """`doubt` says why the text may be out of date, should this touch be a command."""
        if touch.kind == "rewrite":
            return self._doubted(doubt)
        if touch.kind == "edit":
            return self._edited(touch)
        if touch.whole:
            return FileText(touch.spans, bool(touch.spans), self.focus)
        known = self
        for span in touch.spans:
            known = known._with(span)
        return known

    def checked_against(self, read: Touch) -> "FileText":
        """For a read whose text the agent has dropped. We take nothing from it but that the file differs."""
        if not (self.spans and read.spans):
            return self
        later = self.after(read, "").spans
        agrees = all(any(span.text.strip() in other.text for other in later) for span in self.spans)
        return self if agrees else self._doubted(CHANGED_UNSEEN)

    @property
    def is_doubted(self) -> bool:
        return any(span.doubt for span in self.spans)

    def _doubted(self, doubt: str) -> "FileText":
        return replace(self, spans=tuple(span._replace(doubt=span.doubt or doubt) for span in self.spans))

    def _with(self, new: Span) -> "FileText":
        others, differs = list[Span](), False
        for old in self.spans:
            new, rest, differs_here = _absorb(new, old)
            others += rest
            differs = differs or differs_here
        if differs:  # whatever changed these lines may have changed any others
            others = [span._replace(doubt=span.doubt or CHANGED_UNSEEN) for span in others]
        is_whole = self.whole and new.start <= 1 and [span.text.rstrip() for span in self.spans] == [new.text.rstrip()]
        return FileText(_in_order([*others, new]), is_whole, self.focus)

    def _edited(self, touch: Touch) -> "FileText":
        edits = touch.edits
        # Hosts differ on whether the edits of one call see each other's work.
        chained = any(old in new for at, (old, _) in enumerate(edits) for _, new in edits[:at])
        if not edits or (chained and touch.every_place):
            return self._doubted(EDIT_NOT_APPLIED)
        known = self
        for old, new in edits:
            known = known._replaced(old, new, touch.every_place)
        return replace(known, focus=self.focus.union(*(_telling(new) for _, new in edits)))

    def _replaced(self, old: str, new: str, every_place: bool) -> "FileText":
        counts = [span.text.count(old) if old else 0 for span in self.spans]
        found = sum(counts)
        if found == 1 or (found and every_place):
            spans, shift = [], 0
            for span, count in zip(self.spans, counts, strict=True):
                moved = span._replace(start=span.start and max(1, span.start + shift))
                spans.append(moved._replace(text=span.text.replace(old, new)) if count else moved)
                shift += count * (new.count("\n") - old.count("\n"))
            return replace(self, spans=_in_order(spans))
        known = self
        if found or self.whole or any(_loose(old) in _loose(span.text) for span in self.spans):
            known = self._doubted(EDIT_NOT_APPLIED)  # the host matched loosely, or something else changed the file
        return FileText(_in_order([*(_outside(span, old) for span in known.spans), Span(0, new)]), False, self.focus)

    @cached_property
    def focused(self) -> "FileText":
        """Only the surroundings of its focus."""
        spans = tuple(part for span in self.spans for part in self._around_focus(span))
        return FileText(spans, self.whole and spans == self.spans, self.focus)

    def _around_focus(self, span: Span) -> Iterator[Span]:
        lines = span.text.split("\n")
        times = Counter(lines)  # a line that is all over the file does not say where the change was
        wanted = [at for at, line in enumerate(lines) if line in self.focus and times[line] <= 2]
        near = {at + step for at in wanted for step in range(-_MARGIN, _MARGIN + 1)}
        for is_near, run in itertools.groupby(range(len(lines)), near.__contains__):
            if is_near:
                first, *rest = run
                text = "\n".join(lines[first : first + len(rest) + 1])
                yield Span(span.start and span.start + first, text, span.doubt)

    @cached_property
    def ranges(self) -> str:
        """Such as "lines 1-40, 90-120"."""
        placed = [f"{span.start}-{span.end}" for span in self.spans if span.start]
        return f"lines {', '.join(placed)}" if placed and len(placed) == len(self.spans) <= 6 else "parts"
