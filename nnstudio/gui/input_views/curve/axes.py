"""The mapping between data coordinates and pixels, and the painting of the grid and its ticks."""

from dataclasses import dataclass

import numpy as np
from pyqtgraph import arrayToQPath
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter, QPainterPath

from nnstudio.analysis.plane import Extent
from nnstudio.analysis.value_axes import MAX_TICK_COUNT, Interval
from nnstudio.gui.widgets import theme
from nnstudio.nn.arrays import Array

MAX_OVERSHOOT = 2000  # pixels; a diverged curve is cut off this far outside the plot, as Qt's coordinates overflow
TICK_MARGIN = 7  # pixels between a tick's label and the plot


@dataclass(frozen=True)
class Axes:
    rect: QRectF
    extent: Extent

    def to_pixel_x(self, x: Array) -> Array:
        left, right, _, _ = self.extent
        return np.asarray(self.rect.left() + (x - left) / (right - left) * self.rect.width())

    def to_pixel_y(self, y: Array) -> Array:
        _, _, bottom, top = self.extent
        with np.errstate(all="ignore"):
            pixels = self.rect.top() + (top - y) / (top - bottom) * self.rect.height()
        return np.asarray(np.clip(pixels, -MAX_OVERSHOOT, self.rect.bottom() + MAX_OVERSHOOT))

    def to_pixel(self, x: float, y: float) -> QPointF:
        return QPointF(float(self.to_pixel_x(np.array(x))), float(self.to_pixel_y(np.array(y))))

    def to_data(self, pixel: QPointF) -> tuple[float, float]:
        """Return the coordinates of `pixel`, limited to the extent."""
        left, right, bottom, top = self.extent
        x = left + (pixel.x() - self.rect.left()) / self.rect.width() * (right - left)
        y = top - (pixel.y() - self.rect.top()) / self.rect.height() * (top - bottom)
        return min(max(x, left), right), min(max(y, bottom), top)

    def create_path(self, x: Array, y: Array, connect: str = "finite") -> QPainterPath:
        path: QPainterPath = arrayToQPath(self.to_pixel_x(x), self.to_pixel_y(y), connect=connect)
        return path


def get_tick_font() -> QFont:
    return theme.create_font(1 if theme.is_presenting() else 0.82)


def list_ticks(low: float, high: float, max_count: float) -> dict[float, str]:
    """Return the label of each multiple of a round step from `low` to `high`."""
    ticks = Interval(low, high).list_ticks(min(max_count, MAX_TICK_COUNT))
    return {low + fraction * (high - low): label for fraction, label in ticks}


def fit_axes(bounds: QRectF, extent: Extent) -> Axes:
    """Return the largest axes within `bounds` that leave room for the ticks, and for a line of text above."""
    metrics = QFontMetrics(get_tick_font())
    line_height = metrics.height()
    rect = bounds.adjusted(0, 1.7 * line_height, -0.7 * line_height, -line_height - TICK_MARGIN)
    rect.setHeight(max(1, rect.height()))
    label_width = max(map(metrics.horizontalAdvance, _list_y_ticks(rect, extent).values()), default=0)
    rect.setLeft(min(bounds.left() + label_width + TICK_MARGIN + 2, rect.right() - 1))
    return Axes(rect, extent)


def _list_y_ticks(rect: QRectF, extent: Extent) -> dict[float, str]:
    return list_ticks(extent.bottom, extent.top, rect.height() / (1.8 * QFontMetrics(get_tick_font()).height()))


def paint_grid(painter: QPainter, axes: Axes) -> None:
    colors, rect, extent = theme.get_current(), axes.rect, axes.extent
    painter.setFont(get_tick_font())
    metrics = painter.fontMetrics()
    for value, label in _list_y_ticks(rect, extent).items():
        y = round(axes.to_pixel(extent.left, value).y())
        painter.fillRect(QRectF(rect.left(), y, rect.width(), 1), QColor(colors.border))
        painter.setPen(QColor(colors.muted))
        label_rect = QRectF(0, y - metrics.height() / 2, rect.left() - TICK_MARGIN, metrics.height())
        painter.drawText(label_rect, Qt.AlignmentFlag.AlignRight, label)
    label_width = max(map(metrics.horizontalAdvance, list_ticks(extent.left, extent.right, 8).values()), default=0)
    for value, label in list_ticks(extent.left, extent.right, rect.width() / (label_width + 24)).items():
        width = metrics.horizontalAdvance(label)
        x = min(axes.to_pixel(value, extent.bottom).x() - width / 2, rect.right() + metrics.height() / 2 - width)
        painter.drawText(QPointF(x, rect.bottom() + TICK_MARGIN + metrics.ascent()), label)
