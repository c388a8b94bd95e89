"""A histogram of amounts."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from nnstudio.analysis.value_axes import Interval, choose_color_interval
from nnstudio.gui.plots.value_frame import ValueFrame
from nnstudio.gui.widgets.color_scale import get_scale_color
from nnstudio.nn.arrays import Array

MIN_BIN_COUNT, MAX_BIN_COUNT = 5, 30


def compute_bin_edges(values: Array) -> Array:
    """Whole numbers get bins of a whole width. Otherwise some bins would span more of them than others do."""
    low, high = float(values.min()), float(values.max())
    bin_count = int(np.clip(np.sqrt(len(values)), MIN_BIN_COUNT, MAX_BIN_COUNT))
    if high - low < 1e9 and max(-low, high) < 1e15 and (values == values.round()).all():
        width = np.ceil((high - low + 1) / bin_count)
        edges: Array = low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1)
        return edges
    return np.linspace(*((low, high) if low < high else Interval.from_values(values)), bin_count + 1)


class Histogram(QWidget):
    """Its bars take the colours that their values have on the map and the plane."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(100, 70)
        self.counts: Array = np.zeros(1, int)
        self.edges: Array = np.array([0.0, 1.0])
        self._title, self._x_label, self._color_interval = "", "", Interval(0, 1)

    def show_values(self, values: Array, title: str, x_label: str) -> None:
        self._title, self._x_label, self._color_interval = title, x_label, choose_color_interval(values)
        self.counts, self.edges = np.histogram(values, compute_bin_edges(values) if len(values) else [0.0, 1.0])
        self.setAccessibleDescription(f"{title}, by {x_label}")
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        x_interval, y_interval = Interval.from_values(self.edges), Interval(0, max(5, 1.05 * self.counts.max()))
        frame = ValueFrame.from_intervals(self.size(), x_interval, y_interval)
        area, shades = frame.area, self._color_interval.to_fractions((self.edges[:-1] + self.edges[1:]) / 2)
        xs = (area.left() + x_interval.to_fractions(self.edges) * area.width()).round()
        heights = np.ceil(y_interval.to_fractions(self.counts) * area.height())  # so that a single outlier is visible
        with QPainter(self) as painter:
            frame.paint(painter, self._title, self._x_label)
            for left, right, height, shade in zip(xs[:-1], xs[1:], heights, shades, strict=True):
                bar = QRectF(left, area.bottom() - height, max(1, right - left - 1), height)
                painter.fillRect(bar, get_scale_color(shade))
