"""A file as the agent last knew it, worked out from its reads and edits.

A read and the edits that followed it say the same things several times over, and leave the model to apply them in
its head. The merged text is shorter and current. It stands in for the result of the last of those calls, so it
remains a tool's output and gains no authority. A wrong text would be worse than a long one: in any doubt, there is
no merge.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from magic_context.planner.state import View
from magic_context.transcript.activity import ToolUse, arguments, file_text, strings
from magic_context.transcript.steps import Item, Timeline

_OPENING = "[In place of this result: "
_WHOLE, _PARTS = "the text of", "what you had seen of"
_GAP = "\n[… another part of the file, seen later …]\n"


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
            if old and any(old in piece for piece in self.pieces):
                # Hosts refuse an ambiguous edit unless it is meant for every place.
                self.pieces = [piece.replace(old, new) for piece in self.pieces]
            elif self.whole or not old or any(_loose(old) in _loose(piece) for piece in self.pieces):
                raise _Doubt  # the host matched loosely, or something else has changed the file
            else:
                self.pieces.append(new)

    def apply(self, item: Item, use: ToolUse) -> None:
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


def _loose(text: str) -> str:
    return re.sub(r"\W+", "", text)


def is_merged(stand_in: str) -> bool:
    return stand_in.startswith(_OPENING)


def _misses_a_change(timeline: Timeline, chain: Sequence[Item]) -> bool:
    """Such as one that has left the view, or one that spelt the path another way."""
    tags, path = {item.call.tag for item in chain}, f"/{chain[-1].path}"
    steps = timeline.steps[timeline.index_after(chain[0].ordinal) - 1 : timeline.index_after(chain[-1].ordinal)]
    return any(
        item.kind in ("write", "edit")
        and chain[0].call.tag < item.call.tag < chain[-1].call.tag
        and item.call.tag not in tags
        and not (item.result and item.result.error)
        and (not item.path or path.endswith(f"/{item.path}") or f"/{item.path}".endswith(path))
        for step in steps
        for item in step.items
    )


def _merge(timeline: Timeline, chain: Sequence[Item], view: View) -> str | None:
    if _misses_a_change(timeline, chain):
        return None
    known = _Known()
    try:
        for item in chain:
            if is_merged(earlier := view.shown.get(item.call.tag, "")):
                known = _Known(earlier.partition("\n")[2].split(_GAP), earlier.startswith(_OPENING + _WHOLE))
            else:
                known.apply(item, timeline.tools[item.call.tool])
    except _Doubt:
        return None
    heading = f"{_OPENING}{_WHOLE if known.whole else _PARTS} {chain[-1].path!r} after this call, going by your edits]"
    return f"{heading}\n{_GAP.join(filter(None, known.pieces))}"


def merged(timeline: Timeline, chain: Sequence[Item], view: View) -> str | None:
    """`chain` holds the successful calls on one file that are in view, oldest first."""
    if len(chain) < 2 or not any(item.kind == "edit" or item.call.tag in view.shown for item in chain):
        return None
    key = (tuple(item.call.tag for item in chain), view.shown.get(chain[0].call.tag))
    if chain[-1].memo is None or chain[-1].memo[0] != key:
        for item in chain:
            item.memo = None
        chain[-1].memo = (key, _merge(timeline, chain, view))
    return chain[-1].memo[1]
