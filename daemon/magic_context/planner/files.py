"""A file as the agent last knew it, worked out from its reads and edits.

A read and the edits that followed it say the same things several times over, and leave the model to apply them in
its head. The merged text is shorter and current. It stands in for the result of the last of those calls, so it
remains a tool's output and gains no authority.
"""

import re
from collections.abc import Sequence

from magic_context.planner.state import View
from magic_context.transcript.activity import ToolUse, arguments, strings, without_line_numbers
from magic_context.transcript.steps import Item, Timeline

_OPENING = "[In place of this result: "
_GAP = "\n[… another part of the file, seen later …]\n"
_HOST_NOTE = re.compile(
    r"\s*(?:\[.*\b[Ll]ines?\b.*\]|\(.*\b(?:[Ll]ines?|file)\b.*\)|</?(?:content|file|path|type)>.*"
    r"|Read file .*, (?:lines \d+-\d+|0 lines)|\[Output truncated\..*\])?"
)


def is_merged(stand_in: str) -> bool:
    return stand_in.startswith(_OPENING)


def _content(result: str) -> str:
    """Without what hosts put around a file, such as how many lines are left."""
    lines = without_line_numbers(result).split("\n")
    while lines and _HOST_NOTE.fullmatch(lines[-1]):
        lines.pop()
    return "\n".join(lines[next((n for n, line in enumerate(lines) if not _HOST_NOTE.fullmatch(line)), 0) :])


def _apply(pieces: list[str], item: Item, use: ToolUse) -> list[str] | None:
    """None if the call's effect cannot be worked out."""
    given = arguments(item.call)
    if item.kind == "write":
        return list(strings(given, use.new))[:1] or None
    if item.kind == "read":
        if not item.result or item.result.media:
            return None
        text = _content(item.result.text)
        return pieces if any(text in piece for piece in pieces) else [*(p for p in pieces if p not in text), text]
    olds, news = list(strings(given, use.old)), list(strings(given, use.new))
    if not olds or len(olds) != len(news):
        return None
    for old, new in zip(olds, news, strict=True):
        if not old or not any(old in piece for piece in pieces):
            if old and len(pieces) == 1 and old.split() and " ".join(old.split()) in " ".join(pieces[0].split()):
                return None  # the host matched loosely, and only it knows where
            pieces = [*pieces, new]
        else:  # hosts refuse an ambiguous edit unless it is meant for every place
            pieces = [piece.replace(old, new) for piece in pieces]
    return pieces


def _merge(timeline: Timeline, chain: Sequence[Item], view: View) -> str | None:
    pieces: list[str] | None = []
    for item in chain:
        if earlier := view.shown.get(item.call.tag):
            pieces = earlier.partition("\n")[2].split(_GAP)
        elif pieces is not None:
            pieces = _apply(pieces, item, timeline.tools[item.call.tool])
    if not pieces:
        return None
    heading = f"{_OPENING}what you had seen of {chain[-1].path!r} up to this call, with your edits applied]"
    return f"{heading}\n{_GAP.join(filter(None, pieces))}"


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
