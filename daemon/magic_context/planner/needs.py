"""What the agent still needs of the steps in view. All the rest is reclaimable."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from magic_context.planner import files
from magic_context.planner.layout import part_size, stand_in_size, step_size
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
# A named file is one that the user spoke of. A file that was only read lasts about twenty steps, which is enough to
# edit a batch of them in turn. For files, the session's own habits then correct these.
ODDS = {"summary": 1.0, "named": 0.35, "read": 0.14, "command": 0.015, "search": 0.015}
OTHER_ODDS = 0.2  # a subagent's report or a fetched page is slow to get again
INSTRUCTIONS = ("SKILL.md", "AGENTS.md", "CLAUDE.md")  # read once, and then followed for a long time
ODDS_LEAD = 0.3  # when room is short, a likely file outranks a fresher but unlikely one
IN_USE_STEPS = 8  # times patience and odds: for how long something counts as in use
LEAST_MERGE_GAIN = 200


class Use(NamedTuple):
    step: Step
    item: Item
    kind: str  # "file", "summary", or the kind of its tool
    since: int  # the clock from which it counts as idle


class Merge(NamedTuple):
    """One text that can stand for several calls on a file."""

    uses: Sequence[Use]  # oldest first; the last one carries the text
    text: str
    gain: int


@dataclass
class Needs:
    recent: int  # ordinal of the first step that stays as it is
    fold: int  # steps up to this ordinal may leave
    steps: set[int] = field(default_factory=set)  # older steps that stay whatever they hold
    results: set[int] = field(default_factory=set)  # tags of older results that stay, and keep their steps
    merges: list[Merge] = field(default_factory=list)

    def keeps(self, step: Step) -> bool:
        return step.ordinal in self.steps or any(item.call.tag in self.results for item in step.items)


class Claim(NamedTuple):
    """A file or a result that asks for room."""

    odds: float  # that the agent comes back to it
    staleness: float  # at 1, it has cost as much to keep as it is likely to cost to fetch again
    idle: int
    uses: list[Use]  # newest first
    merge: Merge | None = None


def first_recent(steps: Sequence[Step], view: View, limits: Limits) -> int:
    """The ordinal of the first recent step. The last step is always one: the model has not seen its results yet."""
    if not steps:
        return view.folded + 1
    index = len(steps) - 1
    room = limits.recent - step_size(steps[index], view)
    while index > 0 and steps[index - 1].ordinal > view.folded:
        room -= step_size(steps[index - 1], view)
        if room < 0 and (index < len(steps) - 1 or not limits.recent):
            break
        index -= 1
    return steps[index].ordinal


def _size(use: Use, view: View) -> int:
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
            # An edit's effect is in its arguments, whatever has become of its result.
            is_file = item.is_file and (item.kind == "edit" or not stand_in or files.is_merged(stand_in))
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
            kind = "file" if is_file else "summary" if stand_in else item.kind
            live.append(Use(step, item, kind, step.clock if kind == "command" else acted))
        if step.words:
            acted = step.clock
    return live


def _is_replaced(use: Use, view: View) -> bool:
    stand_in = view.queued.get(use.item.call.tag) or view.shown.get(use.item.call.tag)
    return stand_in is not None and not files.is_merged(stand_in)


def _merge(timeline: Timeline, uses: list[Use], view: View, fold: int) -> Merge | None:
    older = [use for use in reversed(uses) if use.step.ordinal <= fold]
    while older and _is_replaced(older[-1], view):
        older.pop()
    if text := files.merged(timeline, [use.item for use in older], view):
        gain = sum(_size(use, view) for use in older) - stand_in_size(text) - older[-1].item.call.tokens
        return Merge(older, text, gain) if gain >= LEAST_MERGE_GAIN else None
    return None


def _claims(timeline: Timeline, steps: Sequence[Step], view: View, limits: Limits, found: Needs) -> list[Claim]:
    """Those that are still worth their rent, the strongest first."""
    now, claims = steps[-1].clock, []
    mentioned = {name: step.clock for step in steps for name in step.names}
    by_path: dict[str, list[Use]] = {}
    for use in _live(steps, view):
        if use.kind == "file":
            by_path.setdefault(use.item.path, []).append(use)
        elif use.step.ordinal < found.recent and use.kind != "todo":
            idle, odds = now - use.since, ODDS.get(use.kind, OTHER_ODDS)
            claims.append(Claim(odds, _staleness(idle, _size(use, view), odds, limits), idle, [use]))
    for path, uses in by_path.items():
        while uses and _is_replaced(uses[-1], view):  # with nothing before it to correct, it may go
            uses.pop()
        if not uses:
            continue
        merge = _merge(timeline, uses, view, found.fold)
        size = sum(_size(use, view) for use in uses) - (merge.gain if merge else 0)
        name = path.rpartition("/")[2]
        idle = now - max(uses[0].since, mentioned.get(name, 0))
        changed, named = path in timeline.habits.changed, name in timeline.named or name in INSTRUCTIONS
        expected = 1 if changed else ODDS["named" if named else "read"]
        odds = max(timeline.habits.odds(changed, idle, now, expected), expected * (name in INSTRUCTIONS))
        claims.append(Claim(odds, _staleness(idle, size, odds, limits), idle, uses, merge))
    worthwhile = (claim for claim in claims if claim.staleness <= 1)
    return sorted(worthwhile, key=lambda claim: (claim.staleness - ODDS_LEAD * claim.odds, claim.idle))


def _standing(steps: Sequence[Step], view: View, limits: Limits, found: Needs) -> None:
    """What stays however old it is: the host's instructions, the latest prompt and todo list, and a molt's handoff."""
    held = view.held if limits.working else view.held[-1:]
    found.steps.update(step.ordinal for step in steps if step.pinned or step.ordinal in held)
    found.results.update(item.call.tag for step in steps if step.ordinal in held for item in step.items)
    found.steps.update([step.ordinal for step in steps if step.words][-1:])
    todos = [i for step in steps for i in step.items if i.kind == "todo" and i.result and not i.result.error]
    found.results.update(item.call.tag for item in todos[-1:])


def needs(timeline: Timeline, steps: Sequence[Step], view: View, limits: Limits, recent: int, fold: int) -> Needs:
    found = Needs(recent, fold)
    if not steps:
        return found
    _standing(steps, view, limits, found)
    room, spare = limits.working, limits.spare
    for claim in _claims(timeline, steps, view, limits, found):
        sizes = [_size(use, view) for use in claim.uses]
        size = sum(sizes) - (claim.merge.gain if claim.merge else 0)
        # An agent that reads twenty files to make one decision needs all twenty until it has made it, and one large
        # file that it is changing must not be lost for lack of room.
        in_use = claim.idle <= limits.patience * max(1, IN_USE_STEPS * claim.odds)
        if in_use and room < size <= room + spare:
            spare, room = spare - (size - room), size
        if claim.merge and size <= room:
            found.merges.append(claim.merge)
            count = len(sizes)
        else:  # the newest, with no skipping: a read without the edits that followed it would mislead
            fitting = [total for total in itertools.accumulate(sizes) if total <= room]
            count, size = len(fitting), max(fitting, default=0)
        room -= size
        found.results.update(use.item.call.tag for use in claim.uses[:count])
    return found
