"""What left the view at a rebuild and why, for people to read."""

from collections import Counter

from magic_context.planner.keep.needs import Needs
from magic_context.planner.layout import part_size
from magic_context.planner.stand_ins import Reason
from magic_context.planner.state import State
from magic_context.planner.view import Departure

MOST_NAMED = 12


def departures(before: State, after: State, needs: Needs) -> tuple[Departure, ...]:
    """The largest first."""
    sizes, staying = Counter[tuple[str, Reason]](), {step.ordinal for step in after.steps}
    stripped = after.view.without_reasoning - before.view.without_reasoning
    for step in before.steps:
        stays = step.ordinal in staying
        for item in (item for item in step.items if item.result):
            assert item.result
            stand_in = after.view.stand_ins.get(item.call.tag)
            reason = stand_in.reason if stand_in else needs.reasons.get(item.call.tag, Reason.SUPERSEDED)
            left = part_size(item.result, after.view) if stays else 0
            sizes[item.about, reason] += part_size(item.result, before.view) - left
        if not stays:
            sizes["older messages", Reason.SUMMARISED] += step.fixed_tokens
        elif step.ordinal in stripped:
            sizes["the model's reasoning", Reason.REASONING] += step.reasoning
    for file, size in before.inserted_sizes.items():
        if file in needs.files and needs.files[file].reason != Reason.MOVED:
            sizes[file.path, needs.files[file].reason] += size - after.inserted_sizes[file]
    return tuple(Departure(what, why, size) for (what, why), size in (+sizes).most_common(MOST_NAMED))
