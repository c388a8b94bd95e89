"""The colours of runs and costs, and a marker shape for each colour, so that colour is never the only cue."""

from functools import cache
from math import cos, pi, sin

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPainterPath, QPen, QPixmap, QPolygonF

from nnstudio.gui.widgets import theme

# (corner count, rotation in turns, relative radius of the edge midpoints). No corners is a disc; a radius < 1 a star.
SHAPES = ((0, 0, 1), (4, 1 / 8, 1), (3, 0, 1), (4, 0, 1), (3, 1 / 2, 1), (5, 0, 0.5), (5, 0, 1), (4, 1 / 8, 0.45))
# Neither blue nor orange, which mean a sign or a class. Preferences store an index, so the order must not change.
LIGHT_RUN_COLORS = ("#7a4fb5", "#009e73", "#cc3d8f", "#8f8400", "#3a3f47", "#b01e35", "#4f9a1a", "#8c6a62")
DARK_RUN_COLORS = ("#b79af2", "#2cc99c", "#f283bf", "#e3dc55", "#d9dce1", "#f26579", "#93d65c", "#c4a49c")


def get_run_color(index: int | None, colors: theme.Theme | None = None) -> QColor:
    """Return the colour of a run or cost in the theme `colors`, by default the current one. None gives grey."""
    colors = colors or theme.get_current()
    series = DARK_RUN_COLORS if colors is theme.DARK else LIGHT_RUN_COLORS
    return QColor(colors.muted if index is None else series[index % len(series)])


def paint_marker(
    painter: QPainter, index: int, center: QPointF, radius: float, edge_color: QColor, fill_color: QColor
) -> None:
    corner_count, rotation, inner_radius = SHAPES[index % len(SHAPES)]
    path = QPainterPath()
    if corner_count:
        points = []
        for step in range(2 * corner_count):
            angle = 2 * pi * (rotation + step / (2 * corner_count))
            distance = 1.25 * radius * (inner_radius * cos(pi / corner_count) if step % 2 else 1)
            points.append(center + QPointF(distance * sin(angle), -distance * cos(angle)))
        path.addPolygon(QPolygonF(points))
        path.closeSubpath()
    else:
        path.addEllipse(QRectF(center.x() - radius, center.y() - radius, 2 * radius, 2 * radius))
    painter.setPen(QPen(edge_color, 1.2))
    painter.setBrush(fill_color)
    painter.drawPath(path)


def get_marker_icon(index: int) -> QIcon:
    """Return the marker of a run or cost."""
    return _render_icon(index, get_run_color(index).name())


def get_class_icon(index: int) -> QIcon:
    return _render_icon(index, theme.get_current().get_series_color(index).name())


@cache
def _render_icon(index: int, color: str) -> QIcon:
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        paint_marker(painter, index, QPointF(16, 16), 10, QColor(color), QColor(color))
    return QIcon(pixmap)
