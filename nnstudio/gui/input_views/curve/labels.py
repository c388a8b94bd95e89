"""Direct labels: each curve's name, beside it and clear of the points and the other curves."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from nnstudio.gui.input_views.curve.axes import Axes
from nnstudio.gui.input_views.curve.scatter import MAX_RESIDUAL_COUNT, Scatter
from nnstudio.gui.widgets import theme
from nnstudio.nn.arrays import Array

if TYPE_CHECKING:
    from nnstudio.gui.input_views.curve.plot import FittedCurve

POSITION_COUNT = 16  # candidate positions along a curve, on each of its sides
SPACING = 6  # pixels between a label and its curve
# Penalties, relative to covering one point
OVERLAP_PENALTY, DISTANCE_PENALTY, AMBIGUITY_PENALTY, MOVE_PENALTY = 100, 0.06, 2.5, 2


class CurveLabels:
    def __init__(self) -> None:
        self.rects: dict[str, QRectF] = {}  # as last painted
        self._choices: dict[str, int] = {}  # each label's last candidate, which it prefers, so that it does not flicker

    def paint_labels(self, painter: QPainter, axes: Axes, curves: Sequence[FittedCurve], scatter: Scatter) -> None:
        painter.setFont(theme.create_font(1.05 if axes.rect.width() > 500 else 0.88, bold=True))
        metrics, sample = painter.fontMetrics(), scatter.take_sample(MAX_RESIDUAL_COUNT)
        points = np.column_stack([axes.to_pixel_x(sample.x), axes.to_pixel_y(sample.y)])
        lines = [np.column_stack([axes.to_pixel_x(c.x), np.nan_to_num(axes.to_pixel_y(c.y))]) for c in curves]
        previous_choices, self._choices, self.rects = self._choices, {}, {}
        background = QColor(theme.get_current().card)
        background.setAlphaF(0.7)
        for index, curve in reversed(list(enumerate(curves))):
            text = metrics.elidedText(curve.label, Qt.TextElideMode.ElideRight, int(0.6 * axes.rect.width()))
            size = np.array([metrics.horizontalAdvance(text) + 6, metrics.height()])
            centers = _list_candidates(axes.rect, lines[index], size)
            penalties = _compute_penalties(centers, size, lines[index], lines[:index] + lines[index + 1 :], points)
            for other in self.rects.values():
                reach = (size + np.array(other.size().toTuple())) / 2
                penalties += OVERLAP_PENALTY * (np.abs(centers - other.center().toTuple()) < reach).all(axis=1)
            if curve.label in previous_choices:
                penalties[previous_choices[curve.label]] -= MOVE_PENALTY
            choice = self._choices[curve.label] = int(penalties.argmin())
            rect = self.rects[curve.label] = QRectF(*(centers[choice] - size / 2), *size.tolist())
            painter.fillRect(rect, background)
            painter.setPen(curve.color)
            painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, text)


def _list_candidates(bounds: QRectF, line: Array, size: Array) -> Array:
    """Return the centres, (2 · POSITION_COUNT, 2), of a label of `size` that is just above or below `line`."""
    half_width, half_height = size / 2
    x = np.linspace(bounds.left() + half_width, bounds.right() - half_width, POSITION_COUNT)
    is_spanned = np.abs(line[:, 0] - x[:, None]) <= half_width + SPACING
    above = np.where(is_spanned, line[:, 1], np.inf).min(axis=1) - half_height - SPACING
    below = np.where(is_spanned, line[:, 1], -np.inf).max(axis=1) + half_height + SPACING
    y = np.clip(np.r_[above, below], bounds.top() + half_height, bounds.bottom() - half_height)
    return np.column_stack([np.r_[x, x], y])


def _compute_penalties(centers: Array, size: Array, line: Array, other_lines: list[Array], points: Array) -> Array:
    def count_covered(pixels: Array) -> Array:
        return np.asarray((np.abs(pixels - centers[:, None]) < size / 2 + 3).all(axis=2).sum(axis=1))

    def measure_distance(pixels: Array) -> Array:
        return np.asarray(np.abs(np.interp(centers[:, 0], *pixels.T) - centers[:, 1]))

    distance = measure_distance(line)
    penalties = count_covered(points) + 0.5 * count_covered(line[::3]) + DISTANCE_PENALTY * distance
    for other in other_lines:  # a label must be clearly nearer to its own curve than to another
        penalties += 0.5 * count_covered(other[::3])
        penalties += AMBIGUITY_PENALTY * np.clip(1 - (measure_distance(other) - distance) / (2 * size[1]), 0, 2)
    return np.asarray(penalties)
