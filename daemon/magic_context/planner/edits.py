"""A view, as edits to the host's list."""

from collections.abc import Iterator, Mapping

from magic_context.planner.layout import visible
from magic_context.planner.stand_ins import Kind
from magic_context.planner.view import View
from magic_context.transcript.edits import Cut, Edit, Insert, PartEdit, Prefix, Remove, Replace, Suffix
from magic_context.transcript.message import Entry
from magic_context.transcript.steps import Timeline


def part_edits(entry: Entry, at: int, view: View, strip_reasoning: bool) -> Iterator[PartEdit]:
    message, last = entry.message, None
    for index, part in enumerate(message.parts):
        if part.kind == "reasoning":
            if strip_reasoning:
                yield Remove(at, index)
        elif part.kind == "result" or (part.tag and part.kind != "call" and message.role != "assistant"):
            last = last if part.kind in ("media", "context") else index
            stand_in = view.stand_ins.get(part.tag)
            tag = f"§{part.tag}§ " if view.tagged and part.kind != "context" else ""
            if stand_in is not None:
                yield Replace(at, index, stand_in.text if stand_in.kind == Kind.HIDDEN else tag + stand_in.text)
            elif tag and part.kind != "media" and not part.text.startswith(tag):
                yield Prefix(at, index, tag)
    for notice in view.notices:
        if notice.ordinal == entry.ordinal and last is not None and notice.text not in message.parts[last].text:
            yield Suffix(at, last, f"\n\n{notice.text}")


def edits(timeline: Timeline, view: View, indexes: Mapping[int, int], length: int, base: int = 0) -> list[Edit]:
    """`indexes` places each ordinal in a list of `length` messages, which lacks the first `base` of the branch.

    A message that was not recorded stays or leaves with the one before it.
    """
    found: list[Edit] = []
    texts = [(0, view.briefing)] if view.briefing else []
    texts += [(block.before, block.text) for block in view.blocks]
    texts.reverse()
    depth, first = base, True

    def reach(new_depth: int, index: int) -> None:
        """Cut what lies between the last visible message and this one."""
        start = 0 if first else indexes[timeline.entries[depth].ordinal] if depth < new_depth else index
        if start < index:
            found.append(Cut(start, index))

    for step in visible(timeline, view):
        strip_reasoning = step.ordinal in view.without_reasoning
        # With nothing but reasoning, the message would be empty.
        if step.depth < base or (strip_reasoning and step.reasoning == step.tokens):
            continue
        reach(step.depth, indexes[step.ordinal])
        while texts and texts[-1][0] <= step.ordinal:
            found.append(Insert(indexes[step.ordinal], texts.pop()[1]))
        for entry in step.entries:
            found += part_edits(entry, indexes[entry.ordinal], view, strip_reasoning)
        depth, first = step.depth + len(step.entries), False
    reach(len(timeline.entries), length)
    return found + [Insert(length, text) for _, text in reversed(texts)]
