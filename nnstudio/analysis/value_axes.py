"""The range, ticks and tick labels of an axis of amounts, shared by the window's plots and the report's."""

from collections.abc import Callable, Sequence
from math import ceil, floor, log10
from typing import NamedTuple

import numpy as np

from nnstudio.analysis.curves import choose_tick_step
from nnstudio.nn.arrays import Array

MARGIN_FRACTION = 0.05  # of the range of the values, added on both sides
MAX_MAGNITUDE = 1e100  # a larger value is off every axis, so that the arithmetic on an axis cannot overflow
CLIPPED_FRACTION = 0.01  # of the targets at each end, so that an outlier does not give all the others one colour
MAX_TICK_COUNT = 8
UNITS = ((1e13, 1, ""), (1e9, 1e9, "G"), (1e6, 1e6, "M"), (1e4, 1e3, "k"), (0, 1, ""))  # min magnitude, divisor, suffix


class Interval(NamedTuple):
    low: float
    high: float

    @classmethod
    def from_values(cls, values: Array) -> Interval:
        """Return an interval of nonzero length that contains the finite `values`, with a margin."""
        finite = values[np.abs(values) < MAX_MAGNITUDE]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
        magnitude = max(abs(low), abs(high))
        margin = MARGIN_FRACTION * (high - low if high - low > 1e-12 * magnitude else magnitude or 1)
        return cls(low - margin, high + margin)

    def to_fractions(self, values: Array) -> Array:
        """Map `low` to 0 and `high` to 1."""
        fractions: Array = (values - self.low) / (self.high - self.low)
        return fractions

    def list_ticks(self, max_count: float) -> list[tuple[float, str]]:
        """Return round values within the interval, each as its fraction of the interval and its label."""
        step = choose_tick_step(self.high - self.low, max(2.5, max_count))
        ticks = np.arange(ceil(self.low / step), floor(self.high / step) + 1) * step
        return list(zip(self.to_fractions(ticks).tolist(), format_ticks(ticks.tolist()), strict=True))

    def fit_ticks(self, width: float, measure_text: Callable[[str], float]) -> list[tuple[float, str]]:
        """Return as many of `list_ticks` as fit side by side in `width`, which has the unit of `measure_text`."""
        label_width = max(measure_text(f"{label}00") for _, label in self.list_ticks(MAX_TICK_COUNT))
        return self.list_ticks(min(width / label_width, MAX_TICK_COUNT))


def choose_color_interval(targets: Array) -> Interval:
    """Return the values at the ends of a colour scale. Values beyond them take the colour of the nearer end."""
    ends = np.quantile(targets, [CLIPPED_FRACTION, 1 - CLIPPED_FRACTION]) if len(targets) else targets
    return Interval.from_values(ends if len(targets) and ends[0] < ends[1] else targets)


def format_ticks(ticks: Sequence[float]) -> list[str]:
    """Return short labels in one unit, such as "0", "5k" and "10k", with enough digits to tell them apart."""
    magnitude = max(map(abs, ticks), default=0)
    divisor, suffix = next((divisor, suffix) for minimum, divisor, suffix in UNITS if magnitude >= minimum)
    spacing = min(np.abs(np.diff(ticks)), default=0)
    digits = max(6, ceil(log10(magnitude / spacing)) + 1) if spacing else 6
    labels = (f"{tick / divisor:.{digits}g}{suffix}" if tick else "0" for tick in ticks)
    return [label.replace("e-0", "e-").replace("e+", "e").replace("-", "−") for label in labels]
