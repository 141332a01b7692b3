"""What stands in for content that has left the view. Each says what that was, and how to get it back."""

from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from magic_context.transcript.file_text import FileText
from magic_context.transcript.message import Part
from magic_context.transcript.text import escape, shorten, untag
from magic_context.transcript.tool_call import ToolCall


class Kind(StrEnum):
    HIDDEN = "hidden"  # a placeholder: nothing of the content is left
    SUMMARY = "summary"  # the agent's own, or one that it asked for
    CLIPPED = "clipped"  # the start and the end of a text that cannot fit
    SPILLED = "spilled"  # a preview of a result that was written to a file
    TIDIED = "tidied"  # the same output without terminal codes and redrawn lines
    MERGED = "merged"  # a file's text with the agent's edits applied; only views of format 1 have it
    OVERTAKEN = "overtaken"  # a warning that the file has changed since


class Reason(StrEnum):
    """Why something left the view. These names are stored; `WHY` has the words for people."""

    UNKNOWN = ""
    IDLE = "idle"
    SUPERSEDED = "superseded"
    MOVED = "moved"
    NO_ROOM = "no room"
    AGENT = "agent"
    TOO_LARGE = "too large"
    NOISE = "noise"
    IMAGES = "images"
    SUMMARISED = "summarised"
    REASONING = "reasoning"


WHY = {
    Reason.UNKNOWN: "it was no longer needed",
    Reason.IDLE: "the agent had moved on from it",
    Reason.SUPERSEDED: "a later call showed or changed the same thing",
    Reason.MOVED: "its file is now shown once, with the agent's edits applied",
    Reason.NO_ROOM: "the window had no room for it",
    Reason.AGENT: "the agent asked for that",
    Reason.TOO_LARGE: "it was too large to fit",
    Reason.NOISE: "terminal codes and redrawn progress lines say nothing",
    Reason.IMAGES: "the provider limits the images and bytes of a request",
    Reason.SUMMARISED: "a summary now stands for it",
    Reason.REASONING: "this model refuses reasoning that follows a change",
}


class StandIn(Struct, frozen=True, array_like=True):
    kind: Kind
    text: str
    reason: Reason = Reason.UNKNOWN
    since: int = 0  # the last ordinal of the request that first showed it, if that was a rebuild


OVERTAKEN = StandIn(
    Kind.OVERTAKEN, "[Written. The file has been changed since, so this is not its current text.]", Reason.SUPERSEDED
)


def with_instructions(stand_in: StandIn, item: ToolCall | None) -> StandIn:
    """What the host put into a result and still means, such as a folder's AGENTS.md, stays in that result."""
    lost = [text for text in item.instructions if text not in stand_in.text] if item else []
    return replace(stand_in, text="\n\n".join([stand_in.text, *lost]))


def _handle(tag: int, ordinal: int, tagged: bool) -> str:
    return f"ctx_expand tag={tag}" if tagged else f"ctx_expand message={ordinal}"


def _verdict(item: ToolCall | None) -> str:
    verdict = item.verdict if item else None
    is_check = item and item.check and item.check.known
    return escape(untag(str(verdict))) if verdict and (is_check or verdict.passed is not None) else ""


def _what(part: Part, item: ToolCall | None) -> str:
    lines = part.text.strip().splitlines()
    if part.media:
        return "an image"
    if item and (reads := [touch for touch in item.touches if touch.kind == "read"]):
        extent = FileText(reads[0].spans).ranges if reads[0].spans else f"{len(lines)} lines"
        return escape(f"{extent} of {shorten(', '.join(touch.path for touch in reads), 200)}")
    size = f"{len(lines)} lines" if len(lines) > 1 else f"{len(part.text)} characters"
    failure = f"failed: {escape(untag(shorten(lines[-1], 100)))}" if part.error and lines else ""
    return ", ".join(filter(None, [size, _verdict(item) or failure]))


def dropped(tag: int, item: ToolCall | None) -> StandIn:
    """A check keeps its verdict, or an earlier one would pass for the latest."""
    return StandIn(Kind.HIDDEN, f"[dropped §{tag}§] {_verdict(item)}".rstrip(), Reason.AGENT)


def hidden(part: Part, item: ToolCall | None, ordinal: int, tagged: bool, reason: Reason) -> StandIn:
    about = f"{_what(part, item)}; {_handle(part.tag, ordinal, tagged)}"
    return StandIn(Kind.HIDDEN, f"[dropped §{part.tag}§] {about}" if tagged else f"[hidden: {about}]", reason)


def clipped(text: str, share: float, tag: int, item: ToolCall | None, ordinal: int, tagged: bool) -> StandIn:
    """The start and the end of a text that cannot fit."""
    keep, verdict = int(len(text) * share / 2), _verdict(item)
    about = f"{len(text) - 2 * keep} characters left out to fit; {_handle(tag, ordinal, tagged)}"
    gap = f"\n[… {about}; {verdict} …]\n" if verdict else f"\n[… {about} …]\n"
    return StandIn(Kind.CLIPPED, text[:keep] + gap + text[len(text) - keep :], Reason.TOO_LARGE)


def without_images(part: Part, ordinal: int, tagged: bool, seen: bool) -> StandIn:
    """A result keeps its text. An image that was refused would be refused again, so the agent is told to shrink it."""
    what = "An image" if len(part.media) == 1 else f"{len(part.media)} images"
    why = "left out to keep the request small" if seen else "that the provider refused. A smaller copy may pass"
    text = f"{part.text}\n[{what} {why}. Original: {_handle(part.tag, ordinal, tagged)}]"
    return StandIn(Kind.CLIPPED, text.lstrip(), Reason.IMAGES)


def summarised(tag: int, call_id: str, summary: str) -> StandIn:
    heading = f"[your summary of {call_id}; original: ctx_expand tag={tag}]"
    return StandIn(Kind.SUMMARY, f"{heading}\n{escape(untag(summary))}", Reason.AGENT)
