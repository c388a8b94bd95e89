"""A scatter plot of a regression's errors, in which the mouse or the keyboard selects an example."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from nnstudio.analysis.residuals import ErrorPlot
from nnstudio.gui.plots.value_frame import ValueFrame
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.focus import get_arrow_direction
from nnstudio.gui.widgets.images import render_colors
from nnstudio.gui.widgets.markers import get_run_color
from nnstudio.nn.arrays import Array

HIT_RADIUS, RING_RADIUS = 12, 7  # pixels
KEYBOARD_HELP = "Click a point to try its example. The arrow keys go through the examples along the horizontal axis."


def render_density(positions: Array, shape: tuple[int, int], radius: float, color: QColor) -> QImage:
    """Render a disc at each of `positions` (x and y in pixels), more opaque where many overlap.

    The work depends on `shape` and not on the number of discs, so every example can be drawn, with its outliers.
    """
    columns, rows = np.rint(positions).astype(np.intp).clip(0, np.array(shape[::-1]) - 1).T
    counts = np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape).astype(np.float32)
    reach = int(radius + 0.5)
    padded, density = np.pad(counts, reach), np.zeros(shape, np.float32)
    for row, column in np.ndindex(2 * reach + 1, 2 * reach + 1):
        if (coverage := min(1.0, radius + 0.5 - float(np.hypot(row - reach, column - reach)))) > 0:
            density += coverage * padded[row : row + shape[0], column : column + shape[1]]
    min_opacity = 0.7 if len(positions) < 1000 else 0.35
    crowding = np.log(np.maximum(density, 1)) / np.log(max(2.0, float(density.max())))
    opacity = np.minimum(density, 1) * (min_opacity + (1 - min_opacity) * crowding)
    colors = (255 * opacity).astype(np.uint32) << 24 | color.rgb() & 0xFFFFFF
    return render_colors(colors, QImage.Format.Format_ARGB32)


class ErrorScatter(QWidget):
    activated = Signal(int)  # the index of an example

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(100, 70)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.plot: ErrorPlot | None = None
        self.selected_index: int | None = None
        self._fractions: Array = np.empty((0, 2))
        self._color_index = 0
        self._density_cache: tuple[object, QImage] = (None, QImage())  # a cache key and the rendered points

    def show_plot(self, plot: ErrorPlot | None, color_index: int = 0) -> None:
        self.plot, self._color_index, self._density_cache = plot, color_index, (None, QImage())
        self._fractions = plot.to_fractions() if plot else np.empty((0, 2))
        if plot is None:
            self.selected_index = None
        self.update()

    def select_example(self, index: int) -> None:
        self.selected_index = index
        self.update()

    def compute_positions(self) -> Array:
        """Return (example_count, 2): each point in pixels, or NaN if its example has no prediction."""
        if self.plot is None:
            return self._fractions
        area = self._create_frame(self.plot).area
        positions: Array = (area.left(), area.bottom()) + self._fractions.clip(0, 1) * (area.width(), -area.height())
        return positions

    def _create_frame(self, plot: ErrorPlot) -> ValueFrame:
        return ValueFrame.from_intervals(self.size(), plot.x_interval, plot.y_interval)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        distances = np.hypot(*(self.compute_positions() - (event.position().x(), event.position().y())).T)
        if (distances <= HIT_RADIUS).any():
            self.activated.emit(int(np.nanargmin(distances)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        indices = np.flatnonzero(np.isfinite(self._fractions).all(axis=1))
        if not (direction := get_arrow_direction(event)) or not len(indices):
            super().keyPressEvent(event)
            return
        order = indices[np.argsort(self._fractions[indices, 0], kind="stable")]
        rank = next((rank + sum(direction) for rank in np.flatnonzero(order == self.selected_index)), 0)
        self.activated.emit(int(order[rank % len(order)]))

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.plot is None:
            return
        colors, frame, positions = theme.get_current(), self._create_frame(self.plot), self.compute_positions()
        area = frame.area
        with QPainter(self) as painter:
            frame.paint(painter, self.plot.title, self.plot.x_label)
            painter.drawImage(0, 0, self._render_points(positions))
            if self.hasFocus():
                painter.setPen(QColor(colors.link))
                painter.drawRect(QRectF(area.toRect()))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(colors.text), 2 if theme.is_presenting() else 1, Qt.PenStyle.DashLine))
            left_y, right_y = (area.bottom() - fraction * area.height() for fraction in self.plot.perfect_line)
            painter.drawLine(QLineF(area.left(), left_y, area.right(), right_y))
            if self.selected_index is not None and np.isfinite(positions[self.selected_index]).all():
                painter.setPen(QPen(QColor(colors.text), 2))
                painter.drawEllipse(QPointF(*positions[self.selected_index]), RING_RADIUS, RING_RADIUS)

    def _render_points(self, positions: Array) -> QImage:
        ratio, color = self.devicePixelRatioF(), get_run_color(self._color_index)
        if (key := (self.size(), ratio, color.rgb(), self.font().key())) != self._density_cache[0]:
            radius = 3 if len(positions) < 300 else 2 if len(positions) < 5000 else 1.2
            radius *= ratio * (1.3 if theme.is_presenting() else 1)
            shape = round(self.height() * ratio), round(self.width() * ratio)
            image = render_density(ratio * positions[np.isfinite(positions).all(axis=1)], shape, radius, color)
            image.setDevicePixelRatio(ratio)
            self._density_cache = key, image
        return self._density_cache[1]
