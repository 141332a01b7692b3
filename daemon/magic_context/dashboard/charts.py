"""Geometry for the charts. A plot is one unit wide for each item and HEIGHT high, and the page stretches it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

HEIGHT = 1000
_STEPS = [f"V{HEIGHT - height}h1" for height in range(HEIGHT + 1)]


class Scale(NamedTuple):
    ticks: list[float]  # from zero to the top

    def y(self, value: float) -> float:
        """From the top, in percent."""
        return round(100 - 100 * value / self.ticks[-1], 2)

    def steps(self, values: Iterable[float]) -> str:
        """An SVG path with a level stretch for each value. It starts on the floor, so `V1000Z` closes an area."""
        factor = HEIGHT / self.ticks[-1]
        return "".join([_STEPS[max(0, int(value * factor))] for value in values])


class Share(NamedTuple):
    name: str
    value: float
    start: float  # in percent
    width: float


def round_step(span: float, most: int) -> float:
    """The smallest round number, 1 at least, that divides the span into at most so many parts."""
    rough = max(span / most, 1)
    power = 10 ** math.floor(math.log10(rough))
    return float(next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough))


def scale(highest: float) -> Scale:
    step = round_step(highest, 5)
    return Scale([step * index for index in range(max(1, math.ceil(highest / step)) + 1)])


def round_numbers(first: int, last: int) -> Sequence[int]:
    step = int(round_step(last - first, 8))
    return range(math.ceil(first / step) * step, last + 1, step)


def shares(values: Mapping[str, float], whole: float = 0) -> list[Share]:
    """The parts of a stacked bar. They fill it, unless `whole` is larger than their sum."""
    whole, start, found = max(whole, sum(values.values())) or 1, 0.0, []
    for name, value in values.items():
        found.append(Share(name, value, round(start, 2), round(100 * value / whole, 2)))
        start += 100 * value / whole
    return found
