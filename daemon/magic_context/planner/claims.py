"""The files and results that ask to stay in view, and how strong each one's case is."""

import itertools
from collections.abc import Collection, Sequence
from typing import NamedTuple

from magic_context.planner import files
from magic_context.planner.layout import part_size, stand_in_size
from magic_context.planner.limits import Limits
from magic_context.planner.placeholders import is_hidden
from magic_context.planner.state import View
from magic_context.transcript.steps import Item, Step, Timeline

# Fetching a text again costs writing it to the cache, which is about twelve requests' rent on it, and an
# interruption, which we price at a request with a prompt of this size. So a small text is kept longer than a large one.
REWRITE_STEPS = 12
INTERRUPTION = 100_000
LEAST_STEPS = 1.5  # times patience: even a long test log is worked through over several steps
SMALL = 1000  # tokens; below this, size no longer says how long a text matters
# How likely the agent is to need something again, beside a file that it has changed.
# A named file is one that the user spoke of. A file that was only read lasts some fifteen steps, which is enough to
# edit a batch of them in turn. For files, the session's own habits then correct these.
ODDS = {"summary": 1.0, "named": 0.35, "read": 0.14, "command": 0.015, "search": 0.015}
OTHER_ODDS = 0.2  # a subagent's report or a fetched page is slow to get again
INSTRUCTIONS = ("SKILL.md", "AGENTS.md", "CLAUDE.md")  # read once, and then followed for a long time
ODDS_LEAD = 0.3  # when room is short, a likely file outranks a fresher but unlikely one
LEAST_MERGE_GAIN = 200


class Use(NamedTuple):
    step: Step
    item: Item
    kind: str  # "file", "summary", "change" for what only corrects another, or the kind of its tool
    since: int  # the clock from which it counts as idle


class Merge(NamedTuple):
    """One text that can stand for several calls on a file."""

    uses: Sequence[Use]  # oldest first; the last one carries the text
    text: str
    gain: int


class Claim(NamedTuple):
    """A file or a result that asks for room."""

    odds: float  # that the agent comes back to it
    staleness: float  # at 1, it has cost as much to keep as it is likely to cost to fetch again
    idle: int
    uses: list[Use]  # newest first
    merge: Merge | None = None
    excerpt: Merge | None = None  # what will do if there is no room for all of it


def use_size(use: Use, view: View) -> int:
    return use.item.call.tokens + (part_size(use.item.result, view) if use.item.result else 0)


def _staleness(idle: int, tokens: int, odds: float, limits: Limits) -> float:
    return idle / limits.patience / max(LEAST_STEPS, odds * (REWRITE_STEPS + INTERRUPTION / max(tokens, SMALL)))


def _live(steps: Sequence[Step], view: View) -> list[Use]:
    """Newest first, the results that nothing later repeats or supersedes."""
    live = []
    asked: set[tuple[str, str]] = set()
    complete: set[str] = set()
    acted = steps[-1].clock
    for step in reversed(steps):
        for item in reversed(step.items):
            tag, question = item.call.tag, (item.call.tool, item.call.text)
            if item.kind in ("write", "edit"):
                acted = step.clock
            stand_in = view.queued.get(tag) or view.shown.get(tag, "")
            # The effect of a change is in its arguments, whatever has become of its result.
            is_file = item.is_file and (item.kind != "read" or not stand_in or files.is_merged(stand_in))
            if not item.result or (is_hidden(stand_in) and not is_file) or question in asked:
                continue
            if not is_file:
                asked.add(question)
            elif item.result.error or item.path in complete:
                continue
            elif item.whole or files.is_merged(stand_in):
                complete.add(item.path)
            elif item.kind == "read":
                asked.add(question)
            # What the agent looks up is not idle while it is still exploring, but only once it has acted on it.
            kind = "file" if is_file else "summary" if stand_in else "read" if item.prints_file else item.kind
            live.append(Use(step, item, kind, step.clock if kind == "command" else acted))
        if step.words:
            acted = step.clock
    return live


def _is_replaced(use: Use, view: View) -> bool:
    stand_in = view.queued.get(use.item.call.tag) or view.shown.get(use.item.call.tag)
    return stand_in is not None and not files.is_merged(stand_in)


def _merges(timeline: Timeline, uses: list[Use], view: View, fold: int) -> list[Merge | None]:
    """For all that is known of the file, and for its changed parts. None where that gains too little."""
    older = list(itertools.takewhile(lambda use: use.kind == "file" and use.step.ordinal <= fold, reversed(uses)))
    while older and _is_replaced(older[-1], view):
        older.pop()
    texts = files.merged(timeline, [use.item for use in older], view)
    size = sum(use_size(use, view) for use in older) - sum(use.item.call.tokens for use in older[-1:])
    merges = (Merge(older, text, size - stand_in_size(text) if text else 0) for text in texts)
    return [merge if merge.gain >= LEAST_MERGE_GAIN else None for merge in merges]


def _with_changes(uses: list[Use], changes: Sequence[Use], paths: Collection[str]) -> list[Use]:
    """What a command printed or changed cannot be merged, so each change stays for as long as the older text does."""
    later = (use for use in changes if use.item.call.tag > uses[-1].item.call.tag)
    found = [use for use in later if any(files.may_change(use.item, path) for path in paths)]
    return sorted(uses + found, key=lambda use: -use.item.call.tag)


def claims(
    timeline: Timeline, steps: Sequence[Step], view: View, limits: Limits, recent: int, fold: int
) -> list[Claim]:
    """Those that are still worth their rent, the strongest first."""
    now, found = steps[-1].clock, []
    mentioned = {name: step.clock for step in steps for name in step.names}
    edited = {name for step in steps for item in step.items if item.kind == "edit" for name in item.names}
    changes = [Use(step, item, "change", 0) for step in steps for item in step.items if item.rewrites or item.is_file]
    rewrites = [use for use in changes if use.item.rewrites]
    by_path: dict[str, list[Use]] = {}
    for use in _live(steps, view):
        if use.kind == "file":
            by_path.setdefault(use.item.path, []).append(use)
        elif use.step.ordinal < recent and use.kind != "todo":
            idle, odds = now - use.since, ODDS.get(use.kind, OTHER_ODDS)
            if use.kind == "read" and (names := use.item.names & edited):
                idle, odds = now - max(use.since, *(mentioned[name] for name in names)), ODDS["named"]
            uses = _with_changes([use], changes, use.item.names) if use.kind == "read" else [use]
            found.append(Claim(odds, _staleness(idle, use_size(use, view), odds, limits), idle, uses))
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
        expected = 1 if changed else ODDS["named" if named else "read"]
        odds = max(timeline.habits.odds(changed, idle, now, expected), expected * (name in INSTRUCTIONS))
        staleness = _staleness(idle, size, odds, limits)
        if staleness > 1 and excerpt:
            size += (merge.gain if merge else 0) - excerpt.gain
            staleness, merge = _staleness(idle, size, odds, limits), excerpt
        found.append(Claim(odds, staleness, idle, uses, merge, excerpt))
    worthwhile = (claim for claim in found if claim.staleness <= 1)
    return sorted(worthwhile, key=lambda claim: (claim.staleness - ODDS_LEAD * claim.odds, claim.idle))
