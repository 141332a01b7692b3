"""What stands in for hidden content. Each says how to get the original back."""

from enum import StrEnum

from msgspec import Struct

from magic_context.transcript.message import Part
from magic_context.transcript.text import escape, shorten, untag


class Kind(StrEnum):
    HIDDEN = "hidden"  # a placeholder: nothing of the content is left
    SUMMARY = "summary"  # the agent's own, or one that it asked for
    CLIPPED = "clipped"  # the start and the end of a text that cannot fit
    SPILLED = "spilled"  # a preview of a result that was written to a file
    MERGED = "merged"  # a file's text, with the agent's edits applied
    OVERTAKEN = "overtaken"  # a warning that the file has changed since


class StandIn(Struct, frozen=True, array_like=True):
    kind: Kind
    text: str


OVERTAKEN = StandIn(Kind.OVERTAKEN, "[Written. The file has been changed since, so this is not its current text.]")


def dropped(tag: int) -> StandIn:
    return StandIn(Kind.HIDDEN, f"[dropped §{tag}§]")


def _handle(tag: int, ordinal: int, tagged: bool) -> str:
    return f"ctx_expand tag={tag}" if tagged else f"ctx_expand message={ordinal}"


def hidden(result: Part, ordinal: int, tagged: bool) -> StandIn:
    """The call stays beside it and says what was asked, so this adds only the size and how it ended."""
    lines = result.text.strip().splitlines()
    what = "an image" if result.media else f"{len(lines)} lines" if len(lines) > 1 else f"{len(result.text)} characters"
    if result.error and lines:
        what += f", failed: {escape(untag(shorten(lines[-1], 100)))}"
    if tagged:
        return StandIn(Kind.HIDDEN, f"{dropped(result.tag).text} {what}")
    return StandIn(Kind.HIDDEN, f"[hidden: {what}; {_handle(result.tag, ordinal, tagged)}]")


def clipped(text: str, share: float, tag: int, ordinal: int, tagged: bool) -> StandIn:
    """The start and the end of a text that cannot fit."""
    keep = int(len(text) * share / 2)
    gap = f"\n[… {len(text) - 2 * keep} characters left out to fit; {_handle(tag, ordinal, tagged)} …]\n"
    return StandIn(Kind.CLIPPED, text[:keep] + gap + text[len(text) - keep :])


def without_images(part: Part, ordinal: int, tagged: bool, seen: bool) -> StandIn:
    """A result keeps its text. An image that was refused would be refused again, so the agent is told to shrink it."""
    what = "An image" if len(part.media) == 1 else f"{len(part.media)} images"
    why = "left out to keep the request small" if seen else "that the provider refused. A smaller copy may pass"
    return StandIn(
        Kind.CLIPPED, f"{part.text}\n[{what} {why}. Original: {_handle(part.tag, ordinal, tagged)}]".lstrip()
    )


def summarised(tag: int, call_id: str, summary: str) -> StandIn:
    heading = f"[your summary of {call_id}; original: ctx_expand tag={tag}]"
    return StandIn(Kind.SUMMARY, f"{heading}\n{escape(untag(summary))}")
