"""All that a request is planned from, as one value."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

from magic_context.planner.layout import Piece, lay_out, total, visible
from magic_context.planner.situation import Meter, Situation
from magic_context.planner.view import View
from magic_context.transcript.steps import Step, Timeline


@dataclass(frozen=True)
class State:
    timeline: Timeline
    view: View
    meter: Meter
    situation: Situation

    def showing(self, view: View) -> "State":
        return dataclasses.replace(self, view=view)

    @cached_property
    def steps(self) -> list[Step]:
        """Those in view."""
        return visible(self.timeline, self.view)

    @cached_property
    def pieces(self) -> list[Piece]:
        return lay_out(self.timeline, self.view)

    @property
    def size(self) -> int:
        """Of the whole prompt."""
        return self.situation.fixed_tokens + total(self.pieces)

    @property
    def cache_expired(self) -> bool:
        life, last = self.situation.terms.ttl, self.meter.time
        return bool(life and last and self.situation.now - last > life)
