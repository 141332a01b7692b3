"""What stands in for hidden content. Each says how to get the original back."""

from magic_context.transcript.message import Part
from magic_context.transcript.text import escape, shorten, untag

WORTH_HIDING = 60  # tokens; the placeholder would save nothing on a shorter result
OVERTAKEN = "[Written. The file has been changed since, so this is not its current text.]"


def dropped(tag: int) -> str:
    return f"[dropped §{tag}§]"


def is_hidden(stand_in: str) -> bool:
    """Whether nothing of the content is left in it."""
    return stand_in.startswith(("[dropped §", "[hidden: "))


def _handle(tag: int, ordinal: int, tagged: bool) -> str:
    return f"ctx_expand tag={tag}" if tagged else f"ctx_expand message={ordinal}"


def hidden(result: Part, ordinal: int, tagged: bool) -> str:
    """The call stays beside it and says what was asked, so this adds only the size and how it ended."""
    lines = result.text.strip().splitlines()
    what = "an image" if result.media else f"{len(lines)} lines" if len(lines) > 1 else f"{len(result.text)} characters"
    if result.error and lines:
        what += f", failed: {escape(untag(shorten(lines[-1], 100)))}"
    return f"{dropped(result.tag)} {what}" if tagged else f"[hidden: {what}; {_handle(result.tag, ordinal, tagged)}]"


def clipped(text: str, share: float, tag: int, ordinal: int, tagged: bool) -> str:
    """The start and the end of a text that cannot fit."""
    keep = int(len(text) * share / 2)
    gap = f"\n[… {len(text) - 2 * keep} characters left out to fit; {_handle(tag, ordinal, tagged)} …]\n"
    return text[:keep] + gap + text[len(text) - keep :]


def summarised(tag: int, call_id: str, summary: str) -> str:
    return f"[your summary of {call_id}; original: ctx_expand tag={tag}]\n{escape(untag(summary))}"
