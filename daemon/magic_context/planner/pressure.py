"""The safety net under the economics: a request must fit, whatever that costs."""

from msgspec.structs import replace

from magic_context.planner import placeholders
from magic_context.planner.layout import START, lay_out, part_size, stand_in_size, total, visible
from magic_context.planner.limits import bands, limits
from magic_context.planner.needs import Needs, first_recent, needs
from magic_context.planner.rebuild import Target, rebuild
from magic_context.planner.state import Situation, View
from magic_context.transcript.steps import Timeline

SQUEEZES = (1.0, 0.7, 0.45, 0.2, 0.0)
GENTLE = 3  # how many of them the first band may use
RELIEF = 0.5  # the share of the room under the first band that may stay filled, so that relief lasts
LEAST_CLIP = 300  # tokens of a clipped text that always stay


def size_of(timeline: Timeline, view: View, situation: Situation) -> int:
    return situation.fixed_tokens + total(lay_out(timeline, view))


def eager_target(timeline: Timeline, view: View, situation: Situation, squeeze: float = 1.0) -> Target:
    """Fold all but the recent steps, with digests where no summary is ready."""
    allowed, steps = limits(situation, squeeze), visible(timeline, view)
    recent = first_recent(steps, view, allowed)
    return Target(needs(timeline, steps, view, allowed, recent, timeline.end_before(recent)), allowed)


def _clip(timeline: Timeline, view: View, situation: Situation, excess: int) -> View:
    """Shorten the largest texts to a common size, which is as large as it can be."""
    parts = [pair for step in visible(timeline, view) for pair in step.hideable()]
    sizes = [part_size(part, view) for part, _ in parts]
    cap = max(sizes, default=0)
    while cap > LEAST_CLIP and sum(max(0, size - cap) for size in sizes) < excess:
        cap = max(LEAST_CLIP, int(cap * 0.9))
    shown = dict(view.shown)
    for (part, ordinal), size in zip(parts, sizes, strict=True):
        if size <= cap or excess <= 0:
            continue
        if part.media and part.tag not in shown:  # an image cannot be shortened
            shown[part.tag] = placeholders.hidden(part, ordinal, view.tagged)
        else:  # the ends of a text may be denser than its middle
            text = shown.get(part.tag, part.text)
            shown[part.tag] = placeholders.clipped(text, cap * 0.75 / size, part.tag, ordinal, view.tagged)
        excess -= size - stand_in_size(shown[part.tag])
    return replace(view, shown=shown)


def relieve(timeline: Timeline, view: View, situation: Situation, size: int) -> View | None:
    """A smaller view if the size calls for one, and there is one worth having."""
    band = bands(situation)
    overflowed = situation.refused == "overflow"
    if size < band.act and not overflowed:
        return None
    ceiling = min(band.ceiling, int(size * 0.8)) if overflowed else band.ceiling
    goal = min(situation.fixed_tokens + (band.act - situation.fixed_tokens) * RELIEF, ceiling)
    smaller, left = view, size
    for squeeze in SQUEEZES if size >= band.force or overflowed else SQUEEZES[:GENTLE]:
        smaller = rebuild(timeline, view, situation, eager_target(timeline, view, situation, squeeze), START)
        if (left := size_of(timeline, smaller, situation)) <= goal:
            break
    if left > ceiling:
        smaller = _clip(timeline, smaller, situation, left - int(max(goal, ceiling * 0.85)))
        left = size_of(timeline, smaller, situation)
    if left > band.ceiling:
        # What is left cannot be shortened, such as a call's arguments. It leaves whole, and so does the briefing.
        everything = Target(Needs(timeline.head + 1, timeline.head), limits(situation, 0))
        brief = replace(view, handoff=view.handoff[: band.ceiling // 4])
        smaller = rebuild(timeline, brief, replace(situation, briefing={}), everything, START)
        smaller = replace(smaller, told=situation.briefing)
    # Inside the bands, a rebuild that frees little would have to be repeated on every request.
    return smaller if size > ceiling or size - left > 0.08 * band.act else None
