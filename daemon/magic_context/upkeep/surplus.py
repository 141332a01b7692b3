"""Which sessions the retention settings would delete. Values in, values out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from magic_context.config.upkeep import Retention

DAY = 86_400


class Stored(NamedTuple):
    id: int
    updated: float
    size: int  # bytes that deleting it would free


@dataclass(frozen=True)
class Surplus:
    sessions: dict[Stored, str]  # each with the setting that it is over
    hopeless: bool = False  # the size limit would be passed even without every idle session


def surplus(sessions: Sequence[Stored], total: int, limits: Retention, now: float) -> Surplus:
    idle = sorted((each for each in sessions if now - each.updated >= DAY), key=lambda each: each.updated)
    going = {each: "retention.days" for each in idle if 0 < limits.days * DAY < now - each.updated}
    excess = total - sum(each.size for each in going) - limits.max_megabytes * 10**6
    rest = [each for each in idle if each not in going]
    if not limits.max_megabytes or excess <= 0:
        return Surplus(going)
    if sum(each.size for each in rest) < excess:
        return Surplus(going, hopeless=True)
    # Spare every session that can be spared, the latest first: one large session must not take all older ones along.
    spare = sum(each.size for each in rest) - excess
    for each in reversed(rest):
        if each.size <= spare:
            spare -= each.size
        else:
            going[each] = "retention.max_megabytes"
    return Surplus(going)
