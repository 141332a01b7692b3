"""A file as the agent last knew it, worked out from its reads and edits.

A read and the edits that followed it say the same things several times over, and leave the model to apply them in
its head. The merged text is shorter and current. It stands in for the result of the last of those calls, so it
remains a tool's output and gains no authority. A wrong text would be worse than a long one: in any doubt, there is
no merge.
"""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from magic_context.planner.stand_ins import Kind
from magic_context.planner.view import View
from magic_context.transcript.activity import ToolUse, arguments, file_text, strings
from magic_context.transcript.steps import Timeline, ToolCall

_OPENING = "[In place of this result: "
_WHOLE, _PARTS = "the text of", "parts, a later one overruling an earlier, of"
_GAP = "\n[… another part of the file …]\n"
_LOOK_BACK = 600  # steps
_TELLING = 16  # characters; a shorter line, such as a closing bracket, is found all over a file
_MARGIN = 4  # lines on either side of a change


class Texts(NamedTuple):
    """Stand-ins for a file. Each is empty where there is none."""

    known: str = ""  # all that the agent has seen of it
    changed: str = ""  # only the surroundings of its own edits, which is where it most often returns


class _Doubt(Exception):
    pass


@dataclass
class _Known:
    pieces: list[str] = field(default_factory=list)
    whole: bool = False  # the first piece is all of the file

    def read(self, text: str, whole: bool) -> None:
        if whole:
            self.pieces, self.whole = [text], True
        elif not any(text in piece for piece in self.pieces):
            self.pieces = [*(piece for piece in self.pieces if piece not in text), text]
            self.whole = False  # something else has changed the file, and the later piece is the truer one

    def edit(self, olds: list[str], news: list[str]) -> None:
        # Hosts differ on whether the edits of one call see each other's work.
        if not olds or len(olds) != len(news) or any(old in new for n, old in enumerate(olds) for new in news[:n]):
            raise _Doubt
        for old, new in zip(olds, news, strict=True):
            found = any(old in piece for piece in self.pieces)
            if not old or (not found and (self.whole or any(_loose(old) in _loose(piece) for piece in self.pieces))):
                raise _Doubt  # the host matched loosely, or something else has changed the file
            # Hosts refuse an ambiguous edit unless it is meant for every place.
            self.pieces = [piece.replace(old, new) if old in piece else _outside(piece, old) for piece in self.pieces]
            self.pieces += [] if found else [new]

    def apply(self, item: ToolCall, use: ToolUse) -> None:
        given = arguments(item.call)
        if item.kind == "edit":
            self.edit(list(strings(given, use.old)), list(strings(given, use.new)))
        elif item.kind == "write" and (content := list(strings(given, use.new))):
            self.read(content[0], whole=True)
        elif (
            item.kind == "read" and item.result and not item.result.media and (text := file_text(item.result.text, use))
        ):
            self.read(text, item.whole)
        else:
            raise _Doubt


def _overlap(left: str, right: str) -> int:
    """The length of the longest end of `left` with which `right` begins, or 0 if it could be chance."""
    at = max(0, len(left) - len(right)) - 1
    while len(right) >= _TELLING and (at := left.find(right[:_TELLING], at + 1)) >= 0:
        if right.startswith(left[at:]):
            return len(left) - at
    return 0


def _outside(piece: str, old: str) -> str:
    """What an edit leaves of a piece that does not hold all of its old text."""
    return "" if piece in old else piece[_overlap(old, piece) : len(piece) - _overlap(piece, old)]


def _loose(text: str) -> str:
    return re.sub(r"\W+", "", text)


def may_change(item: ToolCall, path: str) -> bool:
    if item.kind not in ("write", "edit"):
        return item.may_rewrite(path)
    same = not item.path or f"/{path}".endswith(f"/{item.path}") or f"/{item.path}".endswith(f"/{path}")
    return same and not (item.result and item.result.error)


def _misses_a_change(timeline: Timeline, chain: Sequence[ToolCall]) -> bool:
    """Such as one that has left the view, or one that spelt the path another way."""
    tags = {item.call.tag for item in chain}
    steps = timeline.steps[timeline.index_after(chain[0].ordinal) - 1 : timeline.index_after(chain[-1].ordinal)]
    between = (item for step in steps for item in step.items if chain[0].call.tag < item.call.tag < chain[-1].call.tag)
    return any(item.call.tag not in tags and may_change(item, chain[-1].path) for item in between)


def _written_lines(timeline: Timeline, last: ToolCall) -> set[str]:
    """What the agent's edits have put in a file, including those that have left the view."""
    end = timeline.index_after(last.ordinal)
    items = (item for step in timeline.steps[max(0, end - _LOOK_BACK) : end] for item in step.items)
    edits = (item.call for item in items if item.kind == "edit" and item.path == last.path)
    texts = (text for call in edits for text in strings(arguments(call), timeline.tools[call.tool].new))
    return {line for text in texts for line in text.split("\n") if len(line.strip()) >= _TELLING}


def _around(piece: str, wanted: set[str]) -> Iterator[str]:
    lines = piece.split("\n")
    near = {at + step for at, line in enumerate(lines) if line in wanted for step in range(-_MARGIN, _MARGIN + 1)}
    for is_near, run in itertools.groupby(enumerate(lines), lambda pair: pair[0] in near):
        if is_near:
            yield "\n".join(line for _, line in run)


def _stand_in(extent: str, path: str, pieces: Iterable[str]) -> str:
    text = _GAP.join(filter(None, pieces))
    return text and f"{_OPENING}{extent} {path!r} after this call, going by your edits]\n{text}"


def _merge(timeline: Timeline, chain: Sequence[ToolCall], view: View) -> Texts:
    if _misses_a_change(timeline, chain):
        return Texts()
    known, path = _Known(), chain[-1].path
    try:
        for item in chain:
            if view.kind_of(item.call.tag) == Kind.MERGED:
                earlier = view.stand_ins[item.call.tag].text
                known = _Known(earlier.partition("\n")[2].split(_GAP), earlier.startswith(_OPENING + _WHOLE))
            else:
                known.apply(item, timeline.tools[item.call.tool])
    except _Doubt:
        return Texts()
    written = _written_lines(timeline, chain[-1])
    changed = (run for piece in known.pieces for run in _around(piece, written))
    return Texts(_stand_in(_WHOLE if known.whole else _PARTS, path, known.pieces), _stand_in(_PARTS, path, changed))


def merged(timeline: Timeline, chain: Sequence[ToolCall], view: View) -> Texts:
    """`chain` holds the successful calls on one file that are in view, oldest first."""
    if not any(item.kind == "edit" or item.call.tag in view.stand_ins for item in chain):
        return Texts()
    if any(item.call.tag in view.pending_stand_ins and view.kind_of(item.call.tag) == Kind.MERGED for item in chain):
        return Texts()  # the agent has dropped that text
    key = (tuple(item.call.tag for item in chain), view.stand_ins.get(chain[0].call.tag))
    if chain[-1].memo is None or chain[-1].memo[0] != key:
        for item in chain:
            item.memo = None
        chain[-1].memo = (key, _merge(timeline, chain, view))
    return Texts(*chain[-1].memo[1])
