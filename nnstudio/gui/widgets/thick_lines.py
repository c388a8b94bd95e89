"""Thick antialiased lines, painted as shifted copies of a one-pixel line.

Qt has a fast rasterizer for one-pixel lines only. A wider pen outlines and fills the path, which is 3 to 10 times
slower than these copies.
"""

from functools import cache
from math import ceil, cos, sin, tau

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

DASH_PATTERNS = {  # in line widths, before the copies lengthen each dash by one
    Qt.PenStyle.DashLine: (3, 3),
    Qt.PenStyle.DotLine: (0.6, 2.4),
    Qt.PenStyle.DashDotLine: (3, 3, 0.6, 3),
}


def paint_thick_path(
    painter: QPainter, path: QPainterPath, color: QColor, width: float, style: Qt.PenStyle = Qt.PenStyle.SolidLine
) -> None:
    """Paint `path` in an opaque `color`. `path` and `width` are in logical pixels."""
    pixel_ratio = painter.device().devicePixelRatioF()
    pen = QPen(color, 1)
    pen.setCosmetic(True)
    if style in DASH_PATTERNS:
        pen.setDashPattern([length * width * pixel_ratio for length in DASH_PATTERNS[style]])
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for x, y in _list_offsets(width * pixel_ratio):
        painter.strokePath(path.translated(x / pixel_ratio, y / pixel_ratio), pen)


@cache
def _list_offsets(width: float) -> list[tuple[float, float]]:
    """Return offsets on concentric circles, at which one-pixel lines cover a line of `width` device pixels."""
    offsets, outer_radius = [(0.0, 0.0)], (width - 1) / 2
    circle_count = ceil(outer_radius / 0.8)
    for number in range(1, circle_count + 1):
        radius = outer_radius * number / circle_count
        count = 4 if radius < 0.8 else 8
        offsets += [(radius * cos(tau * index / count), radius * sin(tau * index / count)) for index in range(count)]
    return offsets
