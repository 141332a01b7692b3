"""Some hosts keep their cache warm: shortly before it would expire, they send their last request again."""

from typing import Annotated, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import replace

from magic_context.planner.situation import Meter

REFRESH_AT = 0.9  # of the cache's life


class Warming(Struct, frozen=True):
    """What the host has done about that since its last request."""

    refreshes: Annotated[int, Meta(ge=0, le=1000)] = 0
    idle: Annotated[float, Meta(ge=0)] = 0  # seconds since the last of them
    least_prompt: float = 0  # it let the cache go, but would still be keeping a prompt of this many tokens warm


class Pause(NamedTuple):
    """What happened between two requests."""

    seconds: float = 0  # since the cache was last used
    refreshes: int = 0
    least_prompt: float = 0

    def refreshes_without_us(self, prompt: float, life: float) -> int:
        """Where the host let our prompt expire as too small, how often it would have refreshed one of its own size."""
        if 0 < self.least_prompt <= prompt and 0 < life < self.seconds:
            return int(self.seconds / (life * REFRESH_AT))
        return 0


def after_pause(meter: Meter, warming: Warming, now: float) -> tuple[Meter, Pause]:
    """A refresh renews the cache entries that the last request used."""
    if not meter.time:
        return meter, Pause()
    if warming.refreshes:
        renewed = max(meter.time, now - warming.idle)
        cached = {at: renewed if used == meter.time else used for at, used in meter.cached.items()}
        meter = replace(meter, time=renewed, cached=cached)
    return meter, Pause(now - meter.time, warming.refreshes, warming.least_prompt)
