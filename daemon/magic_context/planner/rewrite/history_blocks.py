"""Places history among the steps that stay, so that a request reads in the order in which things happened."""

import bisect
from dataclasses import dataclass, field

from magic_context.history import quotes, record, render
from magic_context.planner import tuning
from magic_context.planner.keep.limits import Limits
from magic_context.planner.state import State
from magic_context.planner.view import Block
from magic_context.transcript.steps import Step
from magic_context.transcript.text import escape
from magic_context.transcript.tokens import estimate, rough

KEPT_CALLS = "(Some calls from these messages are still shown above. This sums up all of them, to their end.)"


class NeedsFullRebuild(Exception):
    """Something in front of the boundary has to change too, such as older history that must fade to make room."""


@dataclass
class _Draft:
    """What goes in front of one message."""

    start: int
    end: int = 0  # of the last summary in it
    paragraphs: list[str] = field(default_factory=list)
    used: int = 0
    quoted: int = 0
    recorded: int = 0
    digests: list[tuple[int, int]] = field(default_factory=list)

    def block(self, before: int) -> Block:
        text, used = render.wrap(self.paragraphs), self.used + render.FRAME_TOKENS
        sizes = (estimate(text), used, self.quoted)
        return Block(before, self.start, self.end, text, *sizes, tuple(self.digests), recorded=self.recorded)


def _sections(state: State, limits: Limits, head: list[Block], after: int) -> list[render.Section]:
    timeline, view = state.timeline, state.view
    in_view, quoted_before = {step.ordinal for step in state.steps}, head[-1].before if head else 0

    def quote(step: Step) -> str:
        is_shown = step.ordinal in in_view or step.ordinal < quoted_before
        return "" if is_shown else quotes.quote(timeline, step, in_view, view.dropped)

    def cover(share: float) -> list[render.Section]:
        budget = int((limits.history - sum(block.used for block in head)) * share)
        words = int((limits.words - sum(block.quoted for block in head)) * share)
        span = (after, view.history_through)
        return render.sections(timeline, state.situation.compartments, span, budget, words, quote, limits.words // 4)

    sections = cover(1)
    if not any(section.squeezed for section in sections):
        return sections
    if head:
        raise NeedsFullRebuild
    return cover(tuning.HISTORY_HEADROOM)


def _molt_note(state: State) -> str:
    view, start = state.view, state.timeline.steps[0].ordinal
    in_view = view.handoff_steps[-1] in view.older_steps or view.handoff_steps[-1] > view.history_through
    handoff = " is in the context call below." if in_view else f":\n{escape(view.handoff)}"
    return f"## {start}-{max(start, view.molted)} · Shed at a molt\nYour handoff{handoff}"


def history_blocks(state: State, limits: Limits, earliest: int, latest: int) -> list[Block]:
    """From the end of the view's history to its fold, in front of messages from `earliest` to `latest`."""
    view, timeline = state.view, state.timeline
    head = [block for block in view.blocks if block.kind == "history"]
    after = max([view.molted, *(block.end for block in head)])
    places = [at for at in view.older_steps if earliest <= at < latest] + [latest]
    drafts: dict[int, _Draft] = {}

    def place(ordinal: int) -> int:
        return places[min(bisect.bisect_left(places, ordinal), len(places) - 1)]

    if view.molts and not head:
        drafts[places[0]] = _Draft(timeline.steps[0].ordinal, view.molted, [_molt_note(state)])
    for section in _sections(state, limits, head, after):
        lines: dict[int, list[str]] = {}
        if not drafts and not head:  # a request must not begin with the model's message
            lines[place(section.start)] = []
        for ordinal, text in sorted(section.quotes.items()):
            lines.setdefault(place(ordinal), []).append(text)
        lines.setdefault(last := place(section.end + 1), [])
        for before, quoted in lines.items():
            draft = drafts.setdefault(before, _Draft(section.start, section.start - 1))
            draft.quoted += sum(rough(text) + 1 for text in quoted)
            if before != last:
                draft.paragraphs.append("\n".join(quoted))
                continue
            kept = (timeline.step_at(at) for at in view.older_steps if section.start <= at < before)
            follows_calls = any(step and step.items for step in kept)
            order = KEPT_CALLS if follows_calls and not draft.paragraphs else ""
            draft.paragraphs.append("\n".join(filter(None, [section.heading, order, *quoted, section.summary])))
            draft.end, draft.used = section.end, draft.used + section.used
            if section.by_code:
                draft.digests.append((section.start, section.end))
    if drafts and after < view.history_through:
        closing, recorded = drafts[max(drafts)], max([view.molted, *(block.recorded for block in head)])
        closing.paragraphs.append(record.text(timeline, recorded, view.history_through))
        closing.recorded = view.history_through
        if older := sum(at >= latest for at in view.older_steps):
            closing.paragraphs.append(f"The next {older} of your replies and the user's are older than this record.")
    if drafts and not any(render.PREAMBLE in block.text for block in head):
        drafts[min(drafts)].paragraphs.insert(0, render.PREAMBLE)
    return [draft.block(before) for before, draft in drafts.items()]
