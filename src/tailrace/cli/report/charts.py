"""Where things go on a chart. The template turns these positions into SVG."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

MOST_TICKS = 7
# By name, a value for each epoch, or None where it was not measured.
Series = Mapping[str, Sequence[float | None]]


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    whole_numbers: bool = False

    def place(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        return (value - self.low) / (self.high - self.low)

    def ticks(self) -> list[tuple[float, str]]:
        """Round values, each with its text."""
        least = max((self.high - self.low) / MOST_TICKS, self.whole_numbers)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
        counts = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(count * step, f"{count * step:.8g}") for count in counts]


class Curves(NamedTuple):
    x: Axis
    y: Axis
    lines: dict[str, list[tuple[float, float]]]


def axis_around(title: str, low: float, high: float, *, whole_numbers: bool = False) -> Axis:
    """An axis with some room at each end, even where all values are one."""
    margin = 0.06 * ((high - low) or abs(high) or 1)
    return Axis(title, low - margin, high + margin, whole_numbers)


def curves(title: str, series: Series) -> Curves:
    lines: dict[str, list[tuple[float, float]]] = {}
    for name, values in series.items():
        for epoch, value in enumerate(values, 1):
            if value is not None:
                lines.setdefault(name, []).append((epoch, value))
    epochs, heights = zip(*(point for line in lines.values() for point in line), strict=True)
    x = axis_around("epoch", 1, max(epochs), whole_numbers=True)
    return Curves(x, axis_around(title, min(heights), max(heights)), lines)
