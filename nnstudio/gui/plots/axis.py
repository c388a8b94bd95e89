"""A plot axis with round ticks and plain or percentage labels."""

from collections.abc import Sequence
from math import ceil, floor, log10
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF

from nnstudio.analysis.curves import choose_tick_step
from nnstudio.analysis.value_axes import format_ticks


class Axis(pg.AxisItem):  # type: ignore[misc]
    is_fraction = False
    min_step = 0.0
    pixels_per_tick = 40

    def __init__(self, side: str) -> None:
        super().__init__(side)
        self.enableAutoSIPrefix(False)  # otherwise a short run's axis is scaled by 0.001
        self.setStyle(tickLength=0, tickTextOffset=6, hideOverlappingLabels=False, maxTickLevel=0)

    def boundingRect(self) -> QRectF:
        """Return an enlarged rectangle, because pyqtgraph omits the end labels if they extend beyond it."""
        return QRectF(super().boundingRect()).adjusted(-20, -12, 20, 12)

    def tickValues(self, low: float, high: float, size: float) -> Any:
        max_ticks = min(max(2, size / self.pixels_per_tick), 10)
        if not self.logMode:
            return [(None, self._compute_linear_ticks(low, high, max_ticks))]
        if high - low < 1:  # over less than a decade, round values are better ticks than powers of ten
            linear_ticks = self._compute_linear_ticks(10**low, 10**high, max_ticks)
            return [(None, [log10(tick) for tick in linear_ticks if tick > 0])]
        powers = np.arange(floor(low), high + 1, ceil((high - low) / max_ticks))
        ticks = (powers[:, None] + np.log10([1, 2, 5] if 3 * (high - low) < max_ticks else [1])).ravel()
        return [(None, list(ticks[(low <= ticks) & (ticks <= high)]))]

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        data_values = [10**value if self.logMode else value for value in values]
        if self.is_fraction:
            return [f"{round(100 * value, 9):.5g}%" for value in data_values]
        if self.orientation == "bottom" and max(data_values, default=0) >= 10_000:
            return [f"{value / 1e6:g}M" if value >= 1e6 else f"{value / 1e3:g}k" if value else "0" for value in values]
        if self.logMode or self.orientation == "bottom":
            return [f"{round(value, 12):.6g}" for value in data_values]
        return format_ticks(data_values)

    def _compute_linear_ticks(self, low: float, high: float, max_ticks: float) -> list[float]:
        step = choose_tick_step(high - low, max_ticks) if high > low else 1
        if high - low >= 2 * self.min_step:
            step = max(step, self.min_step)
        ticks = (index * step for index in range(ceil(low / step - 1e-6), floor(high / step + 1e-6) + 1))
        return [tick for tick in ticks if not self.is_fraction or -1e-9 < tick < 1 + 1e-9]
