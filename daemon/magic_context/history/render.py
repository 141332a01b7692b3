"""The text of <session-history>: compartments that fade with age, and the user's own words."""

import bisect
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from magic_context.history.compartment import Compartment
from magic_context.history.digest import digest
from magic_context.transcript.steps import Step, Timeline
from magic_context.transcript.text import escape, shorten
from magic_context.transcript.tokens import rough

FULL, BRIEF = 6, 18  # how many of the newest compartments keep their whole summary, and then its opening
BRIEF_CHARACTERS = 280
DIGEST_STEPS = 60
FRAME_TOKENS = 20  # the wrapper, or the closing line for all that did not fit
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s|\n")


@dataclass
class Section:
    start: int
    end: int
    text: str
    quotes: list[str] = field(default_factory=list)
    used: int = 0  # tokens taken from the budget for summaries
    quoted: int = 0  # and from the budget for the user's words
    by_code: bool = False
    squeezed: bool = False  # something was shortened for lack of room, not for its age


def _newest_first(timeline: Timeline, ready: Sequence[Compartment], after: int, through: int) -> Iterator[Compartment]:
    """Compartments that cover the range without a gap. Digests are made only as far as the caller reads."""
    low, high = timeline.index_after(after), timeline.index_after(through)
    while high > low:
        end = timeline.steps[high - 1].end
        found = bisect.bisect_right(ready, end, key=lambda compartment: compartment.end)
        if found and ready[found - 1].end == end:
            compartment = ready[found - 1]
        else:
            floor = max(low, timeline.index_after(ready[found - 1].end) if found else 0)
            # Fixed multiples keep the digests of old spans the same from one rebuild to the next.
            compartment = digest(timeline.steps[max(floor, (high - 1) // DIGEST_STEPS * DIGEST_STEPS) : high])
        yield compartment
        high = timeline.index_after(compartment.start - 1)


def _tiers(compartment: Compartment) -> list[str]:
    heading = f"## {compartment.start}-{compartment.end} · {escape(shorten(compartment.title, 90))}"
    # A summary must not pass for a heading of ours, or for the user's words.
    summary = re.sub(r"(?m)^(#+ *|User \[\d+\]:)", "", escape(compartment.summary))
    opening = summary[:BRIEF_CHARACTERS]
    if len(summary) > BRIEF_CHARACTERS:
        ends = [found.start() for found in _SENTENCE_END.finditer(opening)]
        opening = (
            opening[: ends[-1]] if ends and ends[-1] > BRIEF_CHARACTERS // 4 else shorten(summary, BRIEF_CHARACTERS)
        )
    return [f"{heading}\n{summary}".rstrip(), f"{heading}\n{opening}".rstrip(), heading]


def _quote(section: Section, steps: Sequence[Step], skip: Collection[int], dropped: Collection[int], room: int) -> None:
    for step in reversed(steps):
        text = "\n".join(part.text or "[attachment]" for part in step.user_parts if part.tag not in dropped)
        if step.ordinal in skip or not text:
            continue
        left = room - section.quoted
        quote = f"User [{step.ordinal}]: {escape(text)}"
        # One pasted log must not push out every earlier prompt.
        if rough(quote) > left * 0.7:
            section.squeezed = section.squeezed or rough(quote) < room // 4
            kept = left // 4 if left > 800 else 0
            quote = f"{quote[:kept]} … [the rest: ctx_expand message={step.ordinal}]" if kept else ""
        if quote:
            section.quotes.insert(0, quote)
            section.quoted += rough(quote) + 1
        elif left < 40:
            return


def sections(
    timeline: Timeline,
    ready: Sequence[Compartment],
    span: tuple[int, int],
    budget: int,
    words_budget: int,
    in_view: Collection[int] = (),
    dropped: Collection[int] = (),
) -> list[Section]:
    """Cover the messages after span[0], through span[1], oldest first. `ready` is sorted by its ends.

    The prompts of the steps `in_view`, and those whose tags are `dropped`, are not quoted.
    """
    after, through = span
    made: list[Section] = []
    budget -= 2 * FRAME_TOKENS
    for age, compartment in enumerate(_newest_first(timeline, ready, after, through)):
        tiers = _tiers(compartment)[(age >= FULL) + (age >= FULL + BRIEF) :]
        # Each takes at most half of what is left, so that older ones still get their headings.
        text = next((tier for tier in tiers if rough(tier) + FRAME_TOKENS <= budget // 2), None)
        start = max(compartment.start, after + 1)
        if text is None:
            start = timeline.steps[timeline.index_after(after)].ordinal
            section = Section(start, compartment.end, f"## {start}-{compartment.end} · Earlier work", squeezed=True)
        else:
            section = Section(start, compartment.end, text, by_code=compartment.by_code, squeezed=text is not tiers[0])
        section.used = rough(section.text) + 1
        _quote(section, timeline.between(start - 1, compartment.end), in_view, dropped, words_budget)
        budget, words_budget = budget - section.used, words_budget - section.quoted
        made.append(section)
        if text is None:
            break
    return made[::-1]


def wrap(group: Sequence[Section]) -> str:
    body = "\n\n".join("\n".join([section.text, *section.quotes]) for section in group)
    return f"<session-history>\n{body}\n</session-history>"
