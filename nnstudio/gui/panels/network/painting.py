"""Functions that paint the parts of the network diagram: edges, circles, grids of dots, and feature maps."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from math import copysign

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QImage, QPainter, QPainterPath, QPen

from nnstudio.analysis.contributions import Edge
from nnstudio.gui.panels.network.geometry import LayerColumn
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.images import map_to_colors, render_colors
from nnstudio.nn.arrays import Array

MAX_THICK_EDGE_COUNT = 8  # a wide pen takes ten times as long as a hairline
EDGE_SHADE_COUNT = 6


def add_curve(path: QPainterPath, start: QPointF, end: QPointF) -> None:
    start_x, end_x, end_y = start.x(), end.x(), end.y()
    middle = (start_x + end_x) / 2
    path.moveTo(start)
    path.cubicTo(middle, start.y(), middle, end_y, end_x, end_y)


def paint_edges(
    painter: QPainter, edges: Sequence[Edge], source_column: LayerColumn, target_column: LayerColumn
) -> None:
    """Paint `edges`, ordered from weakest to strongest. Edges with the same pen share a path, which is much faster."""
    sources, targets = source_column.unit_indices, target_column.unit_indices
    output_anchors = {
        index: source_column.get_output_anchor(sources.index(index)) for index in {edge.source for edge in edges}
    }
    input_anchors = {
        index: target_column.get_input_anchor(targets.index(index)) for index in {edge.target for edge in edges}
    }
    first_thick = len(edges) - (
        MAX_THICK_EDGE_COUNT if len(edges) <= 12 else MAX_THICK_EDGE_COUNT // 2 + len(edges) // 16
    )
    strongest_by_sign = {edge.contribution < 0: edge for edge in edges}.values()
    paths: defaultdict[tuple[float, bool], QPainterPath] = defaultdict(QPainterPath)
    for rank, edge in enumerate(edges):
        shade = round(abs(edge.contribution) * EDGE_SHADE_COUNT) + 0.01  # never 0, so that it keeps its sign as a key
        contribution = copysign(shade, edge.contribution) / EDGE_SHADE_COUNT
        is_thick = (rank >= first_thick or edge in strongest_by_sign) and abs(contribution) > 0.25
        add_curve(paths[contribution, is_thick], output_anchors[edge.source], input_anchors[edge.target])
    palette, is_presenting = theme.get_current(), theme.is_presenting()
    for (contribution, is_thick), path in paths.items():
        painter.strokePath(path, _create_edge_pen(contribution, is_thick, palette, is_presenting))


@lru_cache(128)
def _create_edge_pen(contribution: float, is_thick: bool, palette: theme.Theme, is_presenting: bool) -> QPen:
    """A thick edge shows its strength by width, and a thin one by opacity. Thick negative edges are dashed."""
    color = palette.get_sign_color(contribution)
    if not is_thick:
        color.setAlphaF(min(1, (0.3 if is_presenting else 0.14) + 0.7 * abs(contribution)))
        return QPen(color, 0)
    pen = QPen(color, (1.7 if is_presenting else 1) * (0.8 + 1.6 * abs(contribution)))
    if contribution < 0:
        pen.setDashPattern([5, 2])
    return pen


def paint_fan(painter: QPainter, source_column: LayerColumn, target_column: LayerColumn, is_parallel: bool) -> None:
    """Paint a few neutral lines in place of edges that are unknown, too many to show, or lead into folded layers."""
    path, starts, ends = QPainterPath(), _list_row_centers(source_column), _list_row_centers(target_column)
    right = target_column.left - target_column.left_margin + 0.07 * target_column.cell_size
    for start, end in zip(starts, ends, strict=False) if is_parallel else product(starts, ends):
        add_curve(path, QPointF(source_column.rect.right(), start), QPointF(right, end))
    palette = theme.get_current()
    painter.strokePath(path, QPen(QColor(palette.muted if theme.is_presenting() else palette.faint), 0))


def _list_row_centers(column: LayerColumn) -> list[float]:
    """Return the y coordinates of up to 12 evenly spaced rows."""
    rows = {round(index * (column.row_count - 1) / 11) for index in range(12)}
    return [column.top + (row + 0.5) * column.row_height for row in sorted(rows)]


def paint_skip(painter: QPainter, source_column: LayerColumn, target_column: LayerColumn, y: float, text: str) -> None:
    """Paint a line at height `y` from `source_column` to a ⊕ above `target_column`, with `text` on it if that fits."""
    palette, radius = theme.get_current(), 0.33 * QFontMetricsF(theme.create_font()).height()
    start = QPointF(source_column.center_x + min(2 * radius, source_column.width / 4), _get_top(source_column))
    plus = QPointF(target_column.center_x, y)
    bend_x = min(start.x() + 3 * radius, plus.x())
    path = QPainterPath(start)
    path.cubicTo(QPointF(start.x(), y), QPointF(start.x(), y), QPointF(bend_x, y))
    path.lineTo(plus)
    path.lineTo(plus.x(), _get_top(target_column))
    painter.strokePath(path, pen := QPen(QColor(palette.muted), 1.4))
    painter.setPen(pen)
    painter.setBrush(QColor(palette.card))
    painter.drawEllipse(plus, radius, radius)
    for offset in (QPointF(0.6 * radius, 0), QPointF(0, 0.6 * radius)):
        painter.drawLine(plus - offset, plus + offset)
    painter.setFont(theme.create_font(0.8))
    center = QPointF((bend_x + plus.x() - radius) / 2, y)
    rect = painter.boundingRect(QRectF(center, center), Qt.AlignmentFlag.AlignCenter, text).adjusted(-3, 0, 3, 0)
    if rect.left() > bend_x:
        painter.fillRect(rect, QColor(palette.card))
        painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, text)


def _get_top(column: LayerColumn) -> float:
    return column.get_tile_rect(0).top() if column.unit_count else column.top


def paint_folded_layers(painter: QPainter, rect: QRectF) -> None:
    """Paint three overlapping cards, which stand for the layers that are not shown."""
    palette, offset = theme.get_current(), rect.width() / 7
    painter.setPen(QPen(QColor(palette.faint), 1))
    painter.setBrush(QColor(palette.inset))
    for index in (2, 1, 0):
        card = rect.adjusted(index * offset, (2 - index) * offset, (index - 2) * offset, -index * offset)
        painter.drawRoundedRect(card, 4, 4)
    painter.setFont(theme.create_font(bold=True))
    painter.setPen(QColor(palette.muted))
    painter.drawText(card, Qt.AlignmentFlag.AlignCenter, "…")


def paint_label(painter: QPainter, center: QPointF, text: str) -> None:
    """Paint `text` on an opaque background."""
    painter.setFont(theme.create_font())
    rect = painter.boundingRect(QRectF(center, center), Qt.AlignmentFlag.AlignCenter, text).adjusted(-3, 0, 3, 0)
    painter.fillRect(rect, QColor(theme.get_current().card))
    painter.setPen(QColor(theme.get_current().text))
    painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, text)


def paint_circles(painter: QPainter, column: LayerColumn, intensities: Array) -> None:
    palette = theme.get_current()
    painter.setPen(QPen(QColor(palette.muted), 1))
    for position, color in enumerate(map_to_colors(intensities, palette.text).tolist()):
        painter.setBrush(QColor(color))
        painter.drawEllipse(column.get_cell_rect(position).center(), column.radius, column.radius)


def paint_dots(painter: QPainter, column: LayerColumn, intensities: Array) -> None:
    """Paint all dots as one image, since hundreds of ellipses would be too slow."""
    palette, cell_count = theme.get_current(), column.row_count * column.column_count
    colors = map_to_colors(intensities, palette.text, zero_color=palette.border)
    colors = np.pad(colors, (0, cell_count - len(colors))).reshape(column.row_count, -1)
    size = max(1, round(column.cell_size * painter.device().devicePixelRatioF()))
    pixels = colors[:, None, :, None] & _create_disc_mask(size)[None, :, None, :]
    image = render_colors(pixels.reshape(column.row_count * size, -1), QImage.Format.Format_ARGB32)
    painter.drawImage(column.rect, image)


def paint_tiles(painter: QPainter, rects: Sequence[QRectF], colors: Array, is_smooth: bool = False) -> None:
    """Paint a framed image in each of `rects`. `colors` is (len(rects), rows, columns)."""
    _, rows, columns = colors.shape
    strip = render_colors(colors.reshape(-1, columns))
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, is_smooth)
    painter.setPen(QPen(QColor(theme.get_current().outline), 0))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for index, rect in enumerate(rects):
        painter.drawImage(rect, strip, QRectF(0, index * rows, columns, rows))
        painter.drawRect(rect)
    painter.restore()


def paint_enlarged(painter: QPainter, anchor_rect: QRectF, bounds: QRectF, colors: Array) -> None:
    size = round(0.55 * min(bounds.height(), bounds.width()))
    left = anchor_rect.right() + 6 if anchor_rect.center().x() < bounds.center().x() else anchor_rect.left() - 6 - size
    top = min(max(anchor_rect.center().y() - size / 2, 4), bounds.bottom() - size - 4)
    rect = QRectF(round(left), round(top), size, size)
    painter.fillRect(rect.adjusted(-4, -4, 4, 4), QColor(theme.get_current().card))
    paint_tiles(painter, [rect], colors[None], is_smooth=True)
    paint_frame(painter, rect.adjusted(-4, -4, 4, 4), 1.5)


def paint_feature_names(painter: QPainter, column: LayerColumn, names: Sequence[str]) -> None:
    painter.setFont(theme.create_font(min(1, column.row_height / QFontMetricsF(theme.create_font()).height())))
    painter.setPen(QColor(theme.get_current().muted))
    for position, unit_index in enumerate(column.unit_indices):
        name = names[unit_index]
        elided_name = painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, int(column.left_margin) - 2)
        center_y = column.get_cell_rect(position).center().y()
        label = QRectF(column.left - column.left_margin, center_y - 30, column.left_margin - 2, 60)
        painter.drawText(label, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, elided_name)


def paint_cross(painter: QPainter, rect: QRectF) -> None:
    """Mark an ablated unit."""
    radius = max(4.0, 0.3 * rect.width())
    painter.setPen(QPen(QColor(theme.get_current().error), 2, c=Qt.PenCapStyle.RoundCap))
    for slant in (radius, -radius):
        painter.drawLine(rect.center() - QPointF(radius, slant), rect.center() + QPointF(radius, slant))


def paint_frame(painter: QPainter, rect: QRectF, width: float = 2, is_round: bool = False) -> None:
    """Mark a selection."""
    painter.setPen(QPen(QColor(theme.get_current().link), width, j=Qt.PenJoinStyle.MiterJoin))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    if is_round:
        painter.drawEllipse(rect)
    else:
        painter.drawRect(rect)


def normalize_activations(values: Array) -> Array:
    """Scale `values` into [−1, 1], unless they are within it already."""
    return values / max(1, float(np.abs(values).max()))


@lru_cache(16)
def _create_disc_mask(size: int) -> Array:
    """Return an ARGB mask, (size, size), that keeps the RGB bits and sets alpha to the coverage of a disc."""
    offsets = np.arange(size) + 0.5 - size / 2
    distances = np.hypot(offsets, offsets[:, None])
    coverage = np.clip(0.42 * size - distances + 0.5, 0, 1) if size > 3 else np.ones((size, size))
    return (coverage * 255).astype(np.uint32) << 24 | 0xFFFFFF
