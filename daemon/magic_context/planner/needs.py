"""What the agent still needs of the steps in view. All the rest is reclaimable."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from magic_context.planner.layout import part_size, step_size
from magic_context.planner.limits import Limits
from magic_context.planner.state import View
from magic_context.transcript.steps import Item, Step

FILE_KINDS = ("read", "write", "edit")
# Fetching a text again costs writing it to the cache, which is about twelve requests' rent on it, and one more
# request, which costs the rent on a whole prompt. So a small text is worth keeping for longer than a large one.
REWRITE_STEPS = 12
PROMPT_TOKENS = 25_000
SMALL = 1000  # below this, the size of a text no longer says how long it matters
OUTPUT_SHARE = 0.15  # a command's output is used at once, or is out of date


@dataclass
class Needs:
    recent: int  # ordinal of the first step that stays as it is
    steps: set[int] = field(default_factory=set)  # older steps that stay
    results: set[int] = field(default_factory=set)  # tags of the results in them that stay whole


def _horizon(tokens: int, limits: Limits) -> float:
    """For how many idle steps a text of this size is kept."""
    return limits.patience * (REWRITE_STEPS + PROMPT_TOKENS / max(tokens, SMALL))


def _recent(steps: Sequence[Step], view: View, limits: Limits) -> int:
    """The index of the first recent step. The last step is always one: the model has not seen its results yet."""
    index, room = len(steps) - 1, limits.recent
    # A result too large for the room is still read in the reply after it, and used in the one after that.
    spare = 2 if limits.recent else 0
    room -= step_size(steps[index], view)
    while index > 0 and steps[index - 1].ordinal > view.folded:
        room -= step_size(steps[index - 1], view)
        if room < 0 and len(steps) - index > spare - 1:
            break
        index -= 1
    return index


def _intact(item: Item, view: View) -> bool:
    return item.result is not None and item.result.tag not in view.shown and item.result.tag not in view.queued


def needs(steps: Sequence[Step], view: View, limits: Limits) -> Needs:
    first = _recent(steps, view, limits)
    found = Needs(steps[first].ordinal, {step.ordinal for step in steps if step.pinned})
    found.steps.update(view.held if limits.working else view.held[-1:])
    now = steps[-1].clock
    touched: dict[str, int] = {}  # by file name
    complete: set[str] = set()  # files whose whole content a later item shows
    asked: set[tuple[str, str]] = set()
    files: dict[str, list[tuple[Step, Item]]] = {}
    others: list[tuple[Step, Item]] = []
    prompt = todo = False
    for step in reversed(steps):
        if step.words and not prompt:
            prompt = True
            found.steps.add(step.ordinal)
        for name in step.names:
            touched.setdefault(name, step.clock)
        for item in reversed(step.items):
            for name in item.names:
                touched.setdefault(name, step.clock)
            if item.kind == "todo" and not todo and item.result and not item.result.error:
                todo = True
                found.steps.add(step.ordinal)
                found.results.add(item.call.tag)
            question = (item.call.tool, item.call.text)
            if question in asked or item.kind == "todo" or not _intact(item, view):
                continue
            asked.add(question)
            if step.ordinal in view.held and limits.working:
                found.results.add(item.call.tag)
            elif item.kind in FILE_KINDS and item.path:
                if item.path not in complete and item.result and not item.result.error:
                    files.setdefault(item.path, []).append((step, item))
                if item.whole:
                    complete.add(item.path)
            elif step.ordinal < found.recent:
                others.append((step, item))

    room = limits.working

    def size(item: Item) -> int:
        return item.call.tokens + (part_size(item.result, view) if item.result else 0)

    def keep(step: Step, item: Item) -> None:
        found.steps.add(step.ordinal)
        found.results.add(item.call.tag)

    wanted: list[tuple[float, int, list[tuple[Step, Item]]]] = []
    for path, group in files.items():
        idle = now - touched.get(path.rpartition("/")[2], group[0][0].clock)
        wanted.append((idle / _horizon(sum(size(item) for _, item in group), limits), group[0][0].ordinal, group))
    for step, item in others:
        share = OUTPUT_SHARE if item.kind in ("command", "search") else 0.5
        wanted.append(((now - step.clock) / (share * _horizon(size(item), limits)), step.ordinal, [(step, item)]))
    for staleness, _, group in sorted(wanted, key=lambda entry: entry[:2]):
        if staleness > 1:
            break
        # Newest first, and no skipping: a read without the edits that followed it would mislead.
        for step, item in group:
            if size(item) > room:
                break
            room -= size(item)
            keep(step, item)
    return found
