"""Makes the view that follows a rebuild. Whatever lies at or before the boundary stays as it was sent."""

import itertools
from collections.abc import Sequence

from msgspec.structs import replace

from magic_context.history import render
from magic_context.planner import stand_ins, tuning
from magic_context.planner.keep import corrections
from magic_context.planner.keep.limits import Limits
from magic_context.planner.keep.needs import Needs, Target
from magic_context.planner.layout import is_open, part_size, position, visible
from magic_context.planner.positions import START, Position, after_message, first_open_ordinal
from magic_context.planner.rewrite import briefing
from magic_context.planner.situation import Situation
from magic_context.planner.stand_ins import Kind, StandIn
from magic_context.planner.state import State
from magic_context.planner.view import Block, View
from magic_context.transcript.steps import Step, Timeline
from magic_context.transcript.text import escape
from magic_context.transcript.tokens import estimate


def open_turn(timeline: Timeline, view: View) -> list[Step]:
    """The visible replies since the model last finished. A prompt sent along with results does not end a turn."""
    replies = (step for step in reversed(visible(timeline, view)) if step.is_reply)
    return list(itertools.takewhile(lambda step: step.items, replies))[::-1]


def turn_opener(timeline: Timeline, view: View, situation: Situation) -> Step | None:
    """Older Claude models want the open turn to begin with its reasoning. A block within it would begin a new one."""
    turn = open_turn(timeline, view) if situation.terms.reasoning == "keep_turn" else []
    prompts = [step.ordinal for step in visible(timeline, view) if step.user_parts] if turn else []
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
        return render.sections(
            timeline, situation.compartments, (after, view.history_through), *room, view.older_steps, view.dropped
        )

    sections = cover(1)
    if any(section.squeezed for section in sections):
        if view.blocks:
            raise NeedsFullRebuild
        sections = cover(tuning.HISTORY_HEADROOM)
    groups: dict[int, list[render.Section]] = {}
    starts = [*view.older_steps, view.history_through + 1]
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


class NeedsFullRebuild(Exception):
    """Something in front of the boundary has to change too, such as older history that must fade to make room."""


def _without_reasoning(timeline: Timeline, view: View, situation: Situation, changed: Sequence[Step]) -> frozenset[int]:
    policy, ordinals = situation.terms.reasoning, {step.ordinal for step in changed if step.reasoning}
    earlier = view.without_reasoning - ordinals
    if policy == "keep_turn":
        ordinals -= {step.ordinal for step in open_turn(timeline, view)}
    return earlier if policy == "keep" else earlier | ordinals


def _molt_block(timeline: Timeline, view: View) -> Block:
    start = timeline.steps[0].ordinal
    in_view = view.handoff_steps[-1] in view.older_steps or view.handoff_steps[-1] > view.history_through
    handoff = " is in the context call below." if in_view else f":\n{escape(view.handoff)}"
    note = f"## {start}-{max(start, view.molted)} · Shed at a molt\nYour handoff{handoff}"
    text = render.wrap([render.Section(start, view.molted, note)])
    return Block(start, start, view.molted, text, estimate(text))


def _stand_ins(
    staying: Sequence[Step], view: View, situation: Situation, needs: Needs, boundary: Position
) -> dict[int, StandIn]:
    shown = {}
    for step in staying:
        is_new = position(step) > boundary
        for part, ordinal in step.hideable():
            unneeded = part.kind == "result" and step.ordinal < needs.recent and part.tag not in needs.results
            if is_new and part.tag in view.pending_stand_ins:
                shown[part.tag] = view.pending_stand_ins[part.tag]
            elif is_new and unneeded and is_open(part.tag, view) and part_size(part, view) > tuning.WORTH_HIDING:
                shown[part.tag] = stand_ins.hidden(part, ordinal, situation.tagged)
            elif part.tag in view.stand_ins:
                retagged = view.tagged != situation.tagged and view.kind_of(part.tag) == Kind.HIDDEN
                shown[part.tag] = (
                    stand_ins.hidden(part, ordinal, situation.tagged) if retagged else view.stand_ins[part.tag]
                )
    return shown


def _unpin_old_prompts(steps: Sequence[Step], view: View, needs: Needs, limits: Limits) -> None:
    """Let old prompts and handoffs fold into history. While one is in view, the host cannot cut its list beyond it."""
    for step in steps:
        if steps[-1].reply_count - step.reply_count < tuning.LONGEST_HOLD or step.pinned:
            continue
        quotable = step.tokens < limits.words // 4 and not any(part.media for part in step.user_parts)
        if step.ordinal in view.handoff_steps or (step.user_parts and quotable):
            needs.steps.discard(step.ordinal)
            needs.results -= {item.call.tag for item in step.items if step.ordinal in view.handoff_steps}


def _keep_dependencies(
    steps: Sequence[Step], view: View, needs: Needs, blocks: Sequence[Block], boundary: Position
) -> None:
    """Keep the later steps that the unchanged start needs: prompts that it does not quote, and edits to its files."""
    covered = max((block.end for block in blocks), default=0)
    needs.steps.update(step.ordinal for step in steps if step.user_parts and step.ordinal <= covered)
    for step, item, of in corrections.corrections(steps, view):
        if of <= boundary and item.is_file:
            needs.results.add(item.call.tag)
        elif of <= boundary:
            needs.steps.add(step.ordinal)


def rebuild(state: State, target: Target, boundary: Position) -> View:
    timeline, view, situation = state.timeline, state.view, state.situation
    steps, fold = state.steps, max(target.needs.fold, view.history_through)
    if boundary >= after_message(fold):  # every foldable step lies in the part that this rebuild must not change
        fold = view.history_through
    merges = [m for m in target.needs.merges if position(m.uses[0].step) > boundary]
    absorbed = {use.item.call.tag for merge in merges for use in merge.uses[:-1]}
    needs = Needs(target.needs.recent, fold, set(target.needs.steps), set(target.needs.results))
    if boundary == START:
        _unpin_old_prompts(steps, view, needs, target.limits)
    opener = turn_opener(timeline, view, situation)
    if opener and opener.ordinal <= fold < timeline.head:
        needs.steps.add(opener.ordinal)
        if position(opener) <= boundary:
            raise NeedsFullRebuild
    blocks = tuple(block for block in view.blocks if position(block) <= boundary)
    _keep_dependencies(steps, view, needs, blocks, boundary)
    needs.results -= absorbed
    staying = [step for step in steps if step.ordinal > fold or position(step) <= boundary or needs.keeps(step)]
    changed = [step for step in staying if position(step) > boundary]
    shown = _stand_ins(staying, view, situation, needs, boundary)
    unneeded = {item.call.tag for step in changed if step.ordinal <= fold for item in step.items} - needs.results
    shown = dict.fromkeys(unneeded & corrections.overtaken(steps), stand_ins.OVERTAKEN) | shown
    shown |= {merge.uses[-1].item.call.tag: merge.stand_in for merge in merges}
    untouched = {part.tag for step in steps if position(step) <= boundary for part, _ in step.hideable()}
    dropped = {part.tag for step in steps for part in step.user_parts if part.tag in view.pending_stand_ins} - untouched

    new = replace(
        briefing.with_notices(view, [notice for notice in view.notices if after_message(notice.ordinal) <= boundary]),
        model=situation.terms.name,
        fixed=situation.fixed,
        tagged=situation.tagged,
        blocks=blocks,
        history_through=fold,
        older_steps=tuple(step.ordinal for step in staying if step.ordinal <= fold),
        stand_ins=shown,
        without_reasoning=view.without_reasoning & {step.ordinal for step in staying},
        pending_stand_ins={tag: each for tag, each in view.pending_stand_ins.items() if tag in untouched},
        dropped=view.dropped | dropped,
    )
    if boundary == START:
        current = situation.briefing
        new = replace(
            new, briefing=briefing.render(current), briefing_at_rebuild=current, briefing_with_updates=current
        )
    head = [_molt_block(timeline, new)] if new.molts and boundary == START else []
    earliest = first_open_ordinal(boundary)
    latest = opener.ordinal if opener and opener.ordinal in new.older_steps else fold + 1
    blocks = (*blocks, *head, *_blocks(timeline, new, situation, target.limits, earliest, latest))
    return replace(new, blocks=blocks, without_reasoning=_without_reasoning(timeline, new, situation, changed))
