"""Keeps a request within the provider's limits on bytes and images. The oldest images leave first.

An image that the model has not seen yet leaves only after a refusal: a limit that we know may not be this route's.
"""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from magic_context.planner import stand_ins, tuning
from magic_context.planner.keep.needs import usual_target
from magic_context.planner.positions import START
from magic_context.planner.rewrite.rebuild import rebuild
from magic_context.planner.situation import Terms
from magic_context.planner.state import State
from magic_context.planner.view import View
from magic_context.transcript.message import Part
from magic_context.transcript.steps import Step


class Shown(NamedTuple):
    """An attachment, or a result with images, that is in view."""

    part: Part
    ordinal: int
    seen: bool  # the model has replied to it
    sizes: list[int]  # of each image, in bytes of base64


class Load(NamedTuple):
    """What a request weighs."""

    bytes: int
    images: int

    def without(self, shown: Shown) -> "Load":
        return Load(self.bytes - sum(shown.sizes), self.images - len(shown.sizes))

    def exceeds(self, terms: Terms, share: float = 1.0) -> bool:
        return 0 < terms.max_bytes * share < self.bytes or 0 < terms.max_images * share < self.images


def in_view(steps: Sequence[Step], view: View) -> list[Shown]:
    """Oldest first."""
    last_reply = next((step.ordinal for step in reversed(steps) if step.is_reply), 0)
    return [
        Shown(part, ordinal, step.ordinal < last_reply, [len(media.data) for media in part.media])
        for step in steps
        for part, ordinal in step.hideable()
        if part.media and part.tag not in view.stand_ins
    ]


def load(shown: Sequence[Shown], tokens: int) -> Load:
    sizes = [size for each in shown for size in each.sizes]
    return Load(tokens * tuning.BYTES_PER_TOKEN + sum(sizes), len(sizes))


def _leaving(state: State) -> list[Shown]:
    terms, refused = state.situation.terms, state.situation.refused in ("images", "image")
    shown = in_view(state.steps, state.view)
    weight, leaving, others = load(shown, state.size), [], []
    for each in (each for each in shown if each.seen or refused):
        if 0 < terms.max_image_bytes < max(each.sizes):
            leaving.append(each)
            weight = weight.without(each)
        else:
            others.append(each)
    if weight.exceeds(terms):
        for each in others:
            if weight.exceeds(terms, tuning.IMAGES_LEFT if each.seen else 1.0):
                leaving.append(each)
                weight = weight.without(each)
    if refused and not leaving:  # no limit that we know explains it
        # Of too many, the old ones go. One that is faulty is among those that the provider has never accepted.
        return [each for each in shown if each.seen == (state.situation.refused == "images")] or shown
    return leaving


def relieve(state: State) -> View | None:
    """A view with fewer images, if the limits call for one."""
    if not (leaving := _leaving(state)):
        return None
    view = state.view
    notes = {
        each.part.tag: stand_ins.without_images(each.part, each.ordinal, view.tagged, each.seen) for each in leaving
    }
    lighter = state.showing(replace(view, stand_ins=view.stand_ins | notes))
    return rebuild(lighter, usual_target(lighter), START)
