"""Makes the view that follows a rebuild. Whatever lies at or before the boundary stays as it was sent."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from magic_context.history import render
from magic_context.planner import briefing, changes, placeholders
from magic_context.planner.layout import START, is_open, part_size, position, visible
from magic_context.planner.limits import Limits
from magic_context.planner.needs import LONGEST_HOLD, Needs
from magic_context.planner.state import Block, Situation, View
from magic_context.transcript.steps import Step, Timeline
from magic_context.transcript.text import escape
from magic_context.transcript.tokens import estimate

HEADROOM = 0.7  # a full rebuild that has to shorten history leaves room, so that the next few need not be full


class Target(NamedTuple):
    needs: Needs
    limits: Limits


def open_turn(timeline: Timeline, view: View) -> list[Step]:
    """The visible replies since the model last finished. A prompt sent along with results does not end a turn."""
    replies = (step for step in reversed(visible(timeline, view)) if step.is_reply)
    return list(itertools.takewhile(lambda step: step.items, replies))[::-1]


def turn_opener(timeline: Timeline, view: View, situation: Situation) -> Step | None:
    """Older Claude models want the open turn to begin with its reasoning. A block within it would begin a new one."""
    turn = open_turn(timeline, view) if situation.terms.reasoning == "keep_turn" else []
    prompts = [step.ordinal for step in visible(timeline, view) if step.words] if turn else []
    first = next((step for step in turn if step.ordinal > max(prompts, default=0)), None)
    return first if first and first.reasoning else None


def _blocks(
    timeline: Timeline, view: View, situation: Situation, limits: Limits, earliest: int, latest: int
) -> list[Block]:
    """History from the end of the view's blocks to its fold, placed between two ordinals."""
    after = max([view.molted, *(block.end for block in view.blocks)])
    budget = limits.history - sum(block.used for block in view.blocks)
    words = limits.words - sum(block.quoted for block in view.blocks)

    def cover(share: float) -> list[render.Section]:
        room = int(budget * share), int(words * share)
        return render.sections(timeline, situation.compartments, (after, view.folded), *room, view.kept, view.dropped)

    sections = cover(1)
    if any(section.squeezed for section in sections):
        if view.blocks:
            raise HistoryFull
        sections = cover(HEADROOM)
    groups: dict[int, list[render.Section]] = {}
    starts = [*view.kept, view.folded + 1]
    for section in sections:
        # Sections with no visible step between them share one wrapper.
        following = next(ordinal for ordinal in starts if ordinal >= min(max(section.start, earliest), starts[-1]))
        groups.setdefault(min(following, latest), []).append(section)
    blocks = []
    for before, group in groups.items():
        text = render.wrap(group)
        used, quoted = sum(section.used for section in group) + 10, sum(section.quoted for section in group)
        digests = tuple((section.start, section.end) for section in group if section.by_code)
        blocks.append(Block(before, group[0].start, group[-1].end, text, estimate(text), used, quoted, digests))
    return blocks


class HistoryFull(Exception):
    """Older blocks must fade to make room, so the rebuild has to start in front of them."""


def _unreasoned(timeline: Timeline, view: View, situation: Situation, changed: Sequence[Step]) -> frozenset[int]:
    policy, ordinals = situation.terms.reasoning, {step.ordinal for step in changed if step.reasoning}
    earlier = view.unreasoned - ordinals
    if policy == "keep_turn":
        ordinals -= {step.ordinal for step in open_turn(timeline, view)}
    return earlier if policy == "keep" else earlier | ordinals


def _molt_block(timeline: Timeline, view: View) -> Block:
    start = timeline.steps[0].ordinal
    in_view = view.held[-1] in view.kept or view.held[-1] > view.folded
    handoff = " is in the context call below." if in_view else f":\n{escape(view.handoff)}"
    note = f"## {start}-{max(start, view.molted)} · Shed at a molt\nYour handoff{handoff}"
    text = render.wrap([render.Section(start, view.molted, note)])
    return Block(start, start, view.molted, text, estimate(text))


def _stand_ins(
    staying: Sequence[Step], view: View, situation: Situation, needs: Needs, boundary: int
) -> dict[int, str]:
    shown = {}
    for step in staying:
        is_new = position(step) > boundary
        for part, ordinal in step.hideable():
            unneeded = part.kind == "result" and step.ordinal < needs.recent and part.tag not in needs.results
            if is_new and part.tag in view.queued:
                shown[part.tag] = view.queued[part.tag]
            elif is_new and unneeded and is_open(part.tag, view) and part_size(part, view) > placeholders.WORTH_HIDING:
                shown[part.tag] = placeholders.hidden(part, ordinal, situation.tagged)
            elif part.tag in view.shown:
                retagged = view.tagged != situation.tagged and placeholders.is_hidden(view.shown[part.tag])
                shown[part.tag] = (
                    placeholders.hidden(part, ordinal, situation.tagged) if retagged else view.shown[part.tag]
                )
    return shown


def _release(steps: Sequence[Step], view: View, needs: Needs, limits: Limits) -> None:
    """The host cannot shorten its own list past a step that we show. History can quote an old prompt or handoff."""
    for step in steps:
        if steps[-1].clock - step.clock < LONGEST_HOLD or step.pinned:
            continue
        quotable = step.tokens < limits.words // 4 and not any(part.media for part in step.words)
        if step.ordinal in view.held or (step.words and quotable):
            needs.steps.discard(step.ordinal)
            needs.results -= {item.call.tag for item in step.items if step.ordinal in view.held}


def _serve_the_head(steps: Sequence[Step], view: View, needs: Needs, blocks: Sequence[Block], boundary: int) -> None:
    """What stays in front of the boundary counts on some of what follows it."""
    # A block does not quote a prompt that was in view.
    covered = max((block.end for block in blocks), default=0)
    needs.steps.update(step.ordinal for step in steps if step.words and step.ordinal <= covered)
    for step, item, of in changes.corrections(steps, view):
        if of <= boundary and item.is_file:
            needs.results.add(item.call.tag)
        elif of <= boundary:
            needs.steps.add(step.ordinal)


def rebuild(timeline: Timeline, view: View, situation: Situation, target: Target, boundary: int) -> View:
    steps, fold = visible(timeline, view), max(target.needs.fold, view.folded)
    if boundary >= 2 * fold:  # nothing can leave, and its history would land in front of the boundary
        fold = view.folded
    merges = [m for m in target.needs.merges if position(m.uses[0].step) > boundary]
    absorbed = {use.item.call.tag for merge in merges for use in merge.uses[:-1]}
    needs = Needs(target.needs.recent, fold, set(target.needs.steps), set(target.needs.results))
    if boundary == START:
        _release(steps, view, needs, target.limits)
    opener = turn_opener(timeline, view, situation)
    if opener and opener.ordinal <= fold < timeline.head:
        needs.steps.add(opener.ordinal)
        if position(opener) <= boundary:
            raise HistoryFull
    blocks = tuple(block for block in view.blocks if position(block) <= boundary)
    _serve_the_head(steps, view, needs, blocks, boundary)
    needs.results -= absorbed
    staying = [step for step in steps if step.ordinal > fold or position(step) <= boundary or needs.keeps(step)]
    changed = [step for step in staying if position(step) > boundary]
    shown = _stand_ins(staying, view, situation, needs, boundary)
    unneeded = {item.call.tag for step in changed if step.ordinal <= fold for item in step.items} - needs.results
    shown = dict.fromkeys(unneeded & changes.overtaken(steps), placeholders.OVERTAKEN) | shown
    shown |= {merge.uses[-1].item.call.tag: merge.text for merge in merges}
    untouched = {part.tag for step in steps if position(step) <= boundary for part, _ in step.hideable()}
    dropped = {part.tag for step in steps for part in step.words if part.tag in view.queued} - untouched

    new = replace(
        briefing.with_notices(view, [notice for notice in view.notices if 2 * notice.ordinal <= boundary]),
        model=situation.terms.name,
        fixed=situation.fixed,
        tagged=situation.tagged,
        blocks=blocks,
        folded=fold,
        kept=tuple(step.ordinal for step in staying if step.ordinal <= fold),
        shown=shown,
        unreasoned=view.unreasoned & {step.ordinal for step in staying},
        queued={tag: text for tag, text in view.queued.items() if tag in untouched},
        dropped=view.dropped | dropped,
    )
    if boundary == START:
        current = situation.briefing
        new = replace(new, briefing=briefing.render(current), briefed=current, told=current)
    head = [_molt_block(timeline, new)] if new.molts and boundary == START else []
    earliest = (boundary + 1) // 2 + 1
    latest = opener.ordinal if opener and opener.ordinal in new.kept else fold + 1
    blocks = (*blocks, *head, *_blocks(timeline, new, situation, target.limits, earliest, latest))
    return replace(new, blocks=blocks, unreasoned=_unreasoned(timeline, new, situation, changed))
