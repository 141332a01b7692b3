"""The files and results that ask to stay in view, and how strong each one's case is."""

import itertools
from collections.abc import Collection, Sequence
from typing import NamedTuple

from magic_context.planner import tuning
from magic_context.planner.keep import file_text
from magic_context.planner.keep.limits import Limits
from magic_context.planner.layout import part_size, stand_in_size
from magic_context.planner.stand_ins import Kind, StandIn
from magic_context.planner.view import View
from magic_context.transcript.steps import Step, Timeline, ToolCall

INSTRUCTIONS = ("SKILL.md", "AGENTS.md", "CLAUDE.md")  # read once, and then followed for a long time


class Use(NamedTuple):
    step: Step
    item: ToolCall
    kind: str  # "file", "summary", "change" for what only corrects another, or the kind of its tool
    since: int  # the clock from which it counts as idle


class Merge(NamedTuple):
    """One text that can stand for several calls on a file."""

    uses: Sequence[Use]  # oldest first; the last one carries the text
    stand_in: StandIn
    gain: int


class Candidate(NamedTuple):
    """A file or a result that asks for room."""

    reuse_chance: float  # that the agent comes back to it
    staleness: float  # at 1, it has cost as much to keep as it is likely to cost to fetch again
    idle: int
    uses: list[Use]  # newest first
    merge: Merge | None = None
    excerpt: Merge | None = None  # what will do if there is no room for all of it


def use_size(use: Use, view: View) -> int:
    return use.item.call.tokens + (part_size(use.item.result, view) if use.item.result else 0)


def _staleness(idle: int, tokens: int, reuse_chance: float, limits: Limits) -> float:
    return (
        idle
        / limits.patience
        / max(
            tuning.LEAST_IDLE_STEPS,
            reuse_chance * (tuning.REWRITE_STEPS + tuning.INTERRUPTION / max(tokens, tuning.SMALL_RESULT)),
        )
    )


def _live(steps: Sequence[Step], view: View) -> list[Use]:
    """Newest first, the results that nothing later repeats or supersedes."""
    live = []
    asked: set[tuple[str, str]] = set()
    complete: set[str] = set()
    acted = steps[-1].reply_count
    for step in reversed(steps):
        for item in reversed(step.items):
            tag, question = item.call.tag, (item.call.tool, item.call.text)
            if item.kind in ("write", "edit"):
                acted = step.reply_count
            stand_in = view.pending_stand_ins.get(tag) or view.stand_ins.get(tag)
            is_merged = stand_in is not None and stand_in.kind == Kind.MERGED
            # The effect of a change is in its arguments, whatever has become of its result.
            is_file = item.is_file and (item.kind != "read" or not stand_in or is_merged)
            if not item.result or (stand_in and stand_in.kind == Kind.HIDDEN and not is_file) or question in asked:
                continue
            if not is_file:
                asked.add(question)
            elif item.result.error or item.path in complete:
                continue
            elif item.whole or is_merged:
                complete.add(item.path)
            elif item.kind == "read":
                asked.add(question)
            # What the agent looks up is not idle while it is still exploring, but only once it has acted on it.
            kind = "file" if is_file else "summary" if stand_in else "read" if item.prints_file else item.kind
            live.append(Use(step, item, kind, step.reply_count if kind == "command" else acted))
        if step.user_parts:
            acted = step.reply_count
    return live


def _is_replaced(use: Use, view: View) -> bool:
    stand_in = view.pending_stand_ins.get(use.item.call.tag) or view.stand_ins.get(use.item.call.tag)
    return stand_in is not None and stand_in.kind != Kind.MERGED


def _merges(timeline: Timeline, uses: list[Use], view: View, fold: int) -> list[Merge | None]:
    """For all that is known of the file, and for its changed parts. None where that gains too little."""
    older = list(itertools.takewhile(lambda use: use.kind == "file" and use.step.ordinal <= fold, reversed(uses)))
    while older and _is_replaced(older[-1], view):
        older.pop()
    texts = file_text.merged(timeline, [use.item for use in older], view)
    size = sum(use_size(use, view) for use in older) - sum(use.item.call.tokens for use in older[-1:])
    merged = (StandIn(Kind.MERGED, text) for text in texts)
    merges = (Merge(older, each, size - stand_in_size(each) if each.text else 0) for each in merged)
    return [merge if merge.gain >= tuning.LEAST_MERGE_GAIN else None for merge in merges]


def _with_changes(uses: list[Use], changes: Sequence[Use], paths: Collection[str]) -> list[Use]:
    """What a command printed or changed cannot be merged, so each change stays for as long as the older text does."""
    later = (use for use in changes if use.item.call.tag > uses[-1].item.call.tag)
    found = [use for use in later if any(file_text.may_change(use.item, path) for path in paths)]
    return sorted(uses + found, key=lambda use: -use.item.call.tag)


def candidates(
    timeline: Timeline, steps: Sequence[Step], view: View, limits: Limits, recent: int, fold: int
) -> list[Candidate]:
    """Those that are still worth their rent, the strongest first."""
    now, found = steps[-1].reply_count, []
    mentioned = {name: step.reply_count for step in steps for name in step.names}
    edited = {name for step in steps for item in step.items if item.kind == "edit" for name in item.names}
    changes = [Use(step, item, "change", 0) for step in steps for item in step.items if item.rewrites or item.is_file]
    rewrites = [use for use in changes if use.item.rewrites]
    by_path: dict[str, list[Use]] = {}
    for use in _live(steps, view):
        if use.kind == "file":
            by_path.setdefault(use.item.path, []).append(use)
        elif use.step.ordinal < recent and use.kind != "todo":
            idle, reuse_chance = now - use.since, tuning.REUSE_CHANCES.get(use.kind, tuning.OTHER_REUSE_CHANCE)
            if use.kind == "read" and (names := use.item.names & edited):
                idle, reuse_chance = (
                    now - max(use.since, *(mentioned[name] for name in names)),
                    tuning.REUSE_CHANCES["named"],
                )
            uses = _with_changes([use], changes, use.item.names) if use.kind == "read" else [use]
            found.append(
                Candidate(reuse_chance, _staleness(idle, use_size(use, view), reuse_chance, limits), idle, uses)
            )
    for path, uses in by_path.items():
        while uses and _is_replaced(uses[-1], view):  # with nothing before it to correct, it may go
            uses.pop()
        if not uses:
            continue
        name = path.rpartition("/")[2]
        idle = now - max(uses[0].since, mentioned.get(name, 0))
        uses = _with_changes(uses, rewrites, [path])
        merge, excerpt = _merges(timeline, uses, view, fold)
        size = sum(use_size(use, view) for use in uses) - (merge.gain if merge else 0)
        changed, named = path in timeline.habits.changed, name in timeline.named or name in INSTRUCTIONS
        expected = 1 if changed else tuning.REUSE_CHANCES["named" if named else "read"]
        reuse_chance = max(timeline.habits.odds(changed, idle, now, expected), expected * (name in INSTRUCTIONS))
        staleness = _staleness(idle, size, reuse_chance, limits)
        if staleness > 1 and excerpt:
            size += (merge.gain if merge else 0) - excerpt.gain
            staleness, merge = _staleness(idle, size, reuse_chance, limits), excerpt
        found.append(Candidate(reuse_chance, staleness, idle, uses, merge, excerpt))
    worthwhile = (candidate for candidate in found if candidate.staleness <= 1)
    return sorted(
        worthwhile,
        key=lambda candidate: (candidate.staleness - tuning.CHANCE_WEIGHT * candidate.reuse_chance, candidate.idle),
    )
