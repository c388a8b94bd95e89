"""Draws thousands of markers with one array assignment, which is cheap enough to animate during training."""

from collections.abc import Callable
from math import ceil

import numpy as np
from PySide6.QtCore import QPointF, QSize
from PySide6.QtGui import QColor, QImage, QPainter

from nnstudio.analysis.value_axes import Interval
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.color_scale import get_scale_color
from nnstudio.gui.widgets.images import render_colors
from nnstudio.gui.widgets.markers import SHAPES, paint_marker
from nnstudio.nn.arrays import Array

SHADE_COUNT = 32

type MarkerPainter = Callable[[QPainter, int, QPointF, float], None]


def paint_class_marker(painter: QPainter, class_index: int, center: QPointF, radius: float) -> None:
    """When the colours repeat, the markers become hollow. After that, each colour takes another shape."""
    colors = theme.get_current()
    cycle, color = class_index // len(SHAPES), colors.get_series_color(class_index)
    paint_marker(painter, class_index + cycle // 2, center, radius, color, QColor(colors.card) if cycle % 2 else color)


def paint_value_marker(painter: QPainter, shade_index: int, center: QPointF, radius: float) -> None:
    """`shade_index` is one of `SHADE_COUNT` steps along the colour scale."""
    color = get_scale_color(shade_index / (SHADE_COUNT - 1))
    paint_marker(painter, 0, center, radius, color, color)


def render_sprite(paint: MarkerPainter, index: int, radius: float, pixel_ratio: float) -> Array:
    """Return a square of ARGB colours, of odd width, with the marker on the card's colour."""
    width = 2 * ceil((1.25 * radius + 1) * pixel_ratio) + 1
    image = QImage(width, width, QImage.Format.Format_RGB32)
    image.fill(QColor(theme.get_current().card))
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(pixel_ratio, pixel_ratio)
        paint(painter, index, QPointF(width, width) / (2 * pixel_ratio), radius)
    return np.array(image.constBits()).view(np.uint32).reshape(width, width)


class MarkerRenderer:
    """Renders a marker for each of `targets`: class indices or, if `color_interval` is given, amounts."""

    def __init__(
        self, targets: Array, radius: float, size: QSize, pixel_ratio: float, color_interval: Interval | None = None
    ) -> None:
        self._pixel_ratio, self._background = pixel_ratio, QColor(theme.get_current().card).rgb()
        paint: MarkerPainter = paint_value_marker if color_interval else paint_class_marker
        if color_interval:
            targets = np.rint(color_interval.to_fractions(targets).clip(0, 1) * (SHADE_COUNT - 1)).astype(int)
        marker_indices, sprite_indices = np.unique(targets, return_inverse=True)
        sprites = np.stack([render_sprite(paint, index, radius, pixel_ratio) for index in marker_indices.tolist()])
        sprites = sprites[sprite_indices]
        self._sprite_width = sprites.shape[1]
        self._shape = tuple(max(self._sprite_width, ceil(n * pixel_ratio)) for n in (size.height(), size.width()))
        # An entry for each pixel of each marker.
        self._example_indices, rows, columns = np.nonzero(sprites != self._background)
        self._offsets = rows * self._shape[1] + columns
        self._colors = sprites[self._example_indices, rows, columns]

    def render_markers(self, positions: Array) -> QImage:
        """`positions` is (example_count, 2): x and y in logical pixels."""
        corners = np.rint(positions * self._pixel_ratio).astype(np.intp) - self._sprite_width // 2
        left, top = corners.clip(0, np.array(self._shape[::-1]) - self._sprite_width).T
        pixels = np.full(self._shape, self._background, np.uint32)
        pixels.ravel()[(top * self._shape[1] + left)[self._example_indices] + self._offsets] = self._colors
        image = render_colors(pixels)
        image.setDevicePixelRatio(self._pixel_ratio)
        return image
