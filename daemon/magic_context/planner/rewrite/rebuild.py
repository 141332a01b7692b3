"""Makes the view that follows a rebuild. Whatever lies at or before the boundary stays as it was sent."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from magic_context.planner import stand_ins, tuning
from magic_context.planner.keep.limits import Limits
from magic_context.planner.keep.needs import Needs, Target
from magic_context.planner.layout import position
from magic_context.planner.positions import START, Position, after_message, first_open_ordinal
from magic_context.planner.rewrite import briefing, reasoning
from magic_context.planner.rewrite.departures import departures
from magic_context.planner.rewrite.file_blocks import file_blocks, without_dropped
from magic_context.planner.rewrite.history_blocks import NeedsFullRebuild, history_blocks
from magic_context.planner.stand_ins import Kind, Reason, StandIn
from magic_context.planner.state import State
from magic_context.planner.view import View
from magic_context.transcript.steps import Step
from magic_context.transcript.tool_call import ToolCall


def _without_old_prompts(state: State, needs: Needs, limits: Limits) -> Needs:
    """Let old prompts and handoffs fold into history. While one is in view, the host cannot cut its list beyond it."""
    steps, parts, now = set(needs.steps), set(needs.parts), state.timeline.steps[-1].reply_count
    for step in state.steps:
        if now - step.reply_count < tuning.LONGEST_HOLD or any(said.is_standing for said in step.said):
            continue
        has_image = any(part.media and part.tag not in state.view.stand_ins for part in step.user_parts)
        quotable = step.tokens < limits.words // 4 and not has_image
        if step.ordinal in state.view.handoff_steps:
            parts -= {item.call.tag for item in step.items}
        if quotable or step.ordinal in state.view.handoff_steps:
            steps.discard(step.ordinal)
    return dataclasses.replace(needs, steps=steps, parts=parts)


def _with_dependencies(state: State, needs: Needs, boundary: Position) -> Needs:
    """Keep the later steps that the unchanged start needs: prompts that it does not quote, and changes to its files."""
    head = [block for block in state.view.blocks if position(block) <= boundary and block.kind == "history"]
    covered = max((block.end for block in head), default=0)
    steps = needs.steps | {step.ordinal for step in state.steps if step.is_prompt and step.ordinal <= covered}
    parts, files = set(needs.parts), dict(needs.files)
    for file, first in state.first_texts.items():
        if first <= boundary and file in files:
            # The changes to a text that the agent has dropped are about to leave, so it must not stay.
            if first < after_message(state.dropped_through(file)):
                raise NeedsFullRebuild
            parts.update(visit.tag for visit in files[file].current)
            files[file] = files[file]._replace(in_place=True, text=None)
    return dataclasses.replace(needs, steps=steps, parts=parts, files=files)


def _is_overtaken(state: State, item: ToolCall, needs: Needs) -> bool:
    """A write that stays beside another call would pass for the file's current text."""
    written = state.timeline.files.touched_by(item) if any(touch.kind == "write" for touch in item.touches) else ()
    changes = (visit for file in written for visit in file.visits if visit.touch.kind != "read")
    return item.call.tag not in needs.parts and any(visit.tag > item.call.tag for visit in changes)


def _stand_ins(state: State, needs: Needs, staying: Sequence[Step], boundary: Position) -> dict[int, StandIn]:
    view, tagged, head = state.view, state.situation.tagged, state.timeline.head
    found = {}
    for step in staying:
        may_change = position(step) > boundary
        items = {item.call.tag: item for item in step.items}
        for part, ordinal in step.hideable():
            earlier, item, new = view.stand_ins.get(part.tag), items.get(part.tag), None
            if may_change and part.tag in view.pending_stand_ins:
                new = view.pending_stand_ins[part.tag]
            elif may_change and item and step.ordinal < needs.recent and _is_overtaken(state, item, needs):
                new = None if earlier and earlier.kind == Kind.OVERTAKEN else stand_ins.OVERTAKEN
            elif may_change and needs.hides(state, step, part):
                new = stand_ins.hidden(part, item, ordinal, tagged, needs.reasons.get(part.tag, Reason.SUPERSEDED))
            elif earlier and earlier.kind == Kind.HIDDEN and view.tagged != tagged:
                new = stand_ins.hidden(part, item, ordinal, tagged, earlier.reason)
            if stand_in := replace(stand_ins.with_instructions(new, item), since=head) if new else earlier:
                found[part.tag] = stand_in
    return found


def _with_blocks(state: State, target: Target, boundary: Position, opener: Step | None) -> View:
    """`state` has the new view, with only the blocks in front of the boundary."""
    view, needs, earliest = state.view, target.needs, first_open_ordinal(boundary)
    in_turn = opener and any(step is opener for step in state.steps)
    last = opener.ordinal if opener and in_turn else state.timeline.head + 1
    history = history_blocks(state, target.limits, earliest, min(view.history_through + 1, last))
    through = state.timeline.end_before(needs.recent) if needs.recent <= state.timeline.head else state.timeline.head
    files = file_blocks(state, needs.files, min(through + 1, last), through, target.limits.outlines)
    if any(position(block) <= boundary for block in (*history, *(each for each in files if each.files))):
        raise NeedsFullRebuild
    added = [block for block in (*history, *files) if position(block) > boundary]
    return replace(view, blocks=tuple(sorted((*view.blocks, *added), key=position)))


def _with_files_as_shown(state: State, boundary: Position, view: View) -> View:
    """Where nothing may be hidden, the files that we inserted stay too, unless the agent has dropped them."""
    shown = {entry.ordinal for step in state.steps for entry in step.entries}
    blocks = [block for block in state.view.blocks if block.kind != "history" and position(block) > boundary]
    notices = [each for each in state.view.notices if each.files and after_message(each.ordinal) > boundary]
    return replace(
        view,
        blocks=tuple(sorted([*view.blocks, *(without_dropped(state, block) for block in blocks)], key=position)),
        notices=(*view.notices, *(without_dropped(state, each) for each in notices if each.ordinal in shown)),
    )


def rebuild(state: State, target: Target, boundary: Position) -> View:
    view, situation, steps = state.view, state.situation, state.steps
    fold = max(target.needs.fold, view.history_through)
    if boundary >= after_message(fold):  # every foldable step lies in the part that this rebuild must not change
        fold = view.history_through
    needs = dataclasses.replace(target.needs, fold=fold)
    if boundary == START:
        needs = _without_old_prompts(state, needs, target.limits) if needs.recent else needs
    else:
        needs = _with_dependencies(state, needs, boundary)
    if (opener := reasoning.turn_opener(state)) and fold < state.timeline.head:
        needs = dataclasses.replace(needs, steps=needs.steps | {opener.ordinal})
    staying = [step for step in steps if step.ordinal > fold or position(step) <= boundary or needs.keeps(step)]
    untouched = {part.tag for step in steps if position(step) <= boundary for part, _ in step.hideable()}
    new = replace(
        briefing.with_notices(view, [notice for notice in view.notices if after_message(notice.ordinal) <= boundary]),
        model=situation.terms.name,
        fixed=situation.fixed,
        tagged=situation.tagged,
        blocks=tuple(block for block in view.blocks if position(block) <= boundary),
        history_through=fold,
        older_steps=tuple(step.ordinal for step in staying if step.ordinal <= fold),
        stand_ins=_stand_ins(state, needs, staying, boundary),
        without_reasoning=view.without_reasoning & {step.ordinal for step in staying},
        pending_stand_ins={tag: each for tag, each in view.pending_stand_ins.items() if tag in untouched},
    )
    if boundary == START:
        current = situation.briefing
        new = replace(
            new, briefing=briefing.render(current), briefing_at_rebuild=current, briefing_with_updates=current
        )
    new = _with_blocks(state.showing(new), Target(needs, target.limits), boundary, opener)
    if not needs.recent:
        new = _with_files_as_shown(state, boundary, new)
    changed = [step for step in staying if position(step) > boundary]
    new = replace(new, without_reasoning=reasoning.stripped(state.showing(new), changed))
    return replace(new, left=departures(state, state.showing(new), needs))
