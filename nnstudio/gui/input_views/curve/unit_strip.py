"""The strip below the curve: what each hidden unit adds to the prediction, and the sum."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from nnstudio.analysis.curve_fit import UnitContributions
from nnstudio.analysis.plane import Extent
from nnstudio.gui.input_views.curve.axes import Axes, get_tick_font
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.thick_lines import paint_thick_path
from nnstudio.nn.arrays import Array

MIN_CELL_WIDTH, MAX_ASPECT_RATIO = 44, 2.2  # of a cell, with the operator that follows it
MIN_SUM_FRACTION = 0.25  # of the units' scale; a smaller sum, of units that cancel, gets a scale of its own
MAX_OVERLAID_UNITS = 100  # of a wider layer, those that add the most


class UnitStrip(QWidget):
    """Each unit has a cell, all on one scale. If the cells would be too narrow, the units share a single one."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumHeight(30)
        self.contributions = UnitContributions(0, np.zeros((1, 2)))
        self._color = QColor()

    def show_contributions(self, contributions: UnitContributions, color: QColor) -> None:
        """The columns of `contributions.values` are evenly spaced in x. `color` is that of the sum."""
        self.contributions, self._color = contributions, color
        self.update()

    @property
    def is_overlaid(self) -> bool:
        return (len(self.contributions.values) + 1) * MIN_CELL_WIDTH > self.width()

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, values = theme.get_current(), np.nan_to_num(self.contributions.values, posinf=0, neginf=0)
        magnitudes = np.abs(values).max(axis=1)
        total, bias = np.nan_to_num(self.contributions.total, posinf=0, neginf=0), self.contributions.bias
        if abs(bias) > 2 * magnitudes.sum():  # such as the mean of a table's target, which would flatten the sum
            total = total - bias
        total_limit = float(np.abs(total).max()) or 1
        limit = max(float(magnitudes.max()), total_limit)
        if total_limit > MIN_SUM_FRACTION * limit:
            total_limit = limit
        groups = [values[np.argsort(magnitudes)[-MAX_OVERLAID_UNITS:]]] if self.is_overlaid else list(values[:, None])
        cells, operators = self._layout_cells(len(groups) + 1)
        line_width = (2 if cells[0].width() > 70 else 1.5) * (1.5 if theme.is_presenting() else 1)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for cell, rows in zip(cells, groups, strict=False):
                axes = _paint_cell(painter, cell, limit, colors.inset, colors.inset)
                if self.is_overlaid:
                    color = theme.mix_colors(colors.inset, colors.text, 0.6)
                    _paint_rows(painter, axes, rows, color, 1)
                else:
                    _paint_rows(painter, axes, rows, QColor(colors.text), line_width)
            axes = _paint_cell(painter, cells[-1], total_limit, colors.card, colors.outline)
            _paint_rows(painter, axes, total[None], self._color, line_width)
            painter.setPen(QColor(colors.muted))
            for rect in operators:
                painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, "=" if rect is operators[-1] else "+")
            _paint_scale(painter, cells[0], groups[0], limit)
            if total_limit != limit:
                _paint_scale(painter, cells[-1], total[None], total_limit)

    def _layout_cells(self, count: int) -> tuple[list[QRectF], list[QRectF]]:
        """Return the rectangles of `count` cells, and of the operators between them."""
        spacing = min(max(0.16 * self.width() / count, self.fontMetrics().horizontalAdvance("+") + 2), 28)
        pitch = (self.width() + spacing) / count
        if not self.is_overlaid:
            pitch = min(pitch, MAX_ASPECT_RATIO * self.height())
        left = (self.width() + spacing - count * pitch) / 2
        cells = [QRectF(left + index * pitch, 0, pitch - spacing, self.height()) for index in range(count)]
        return cells, [QRectF(cell.right(), 0, spacing, self.height()) for cell in cells[:-1]]


def _paint_cell(painter: QPainter, cell: QRectF, limit: float, fill: str, edge: str) -> Axes:
    painter.setPen(QColor(edge))
    painter.setBrush(QColor(fill))
    painter.drawRoundedRect(cell.adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
    padding = min(8, cell.width() / 12)
    axes = Axes(cell.adjusted(padding, 6, -padding, -6), Extent(0, 1, -limit, limit))
    zero_line = QRectF(axes.rect.left(), round(cell.center().y()), axes.rect.width(), 1)
    painter.fillRect(zero_line, QColor(theme.get_current().outline))
    return axes


def _paint_scale(painter: QPainter, cell: QRectF, rows: Array, limit: float) -> None:
    """Write ±`limit` in the left corner that is farther from `rows`, if the cell is wide enough."""
    painter.setFont(get_tick_font())
    text, left_values = f"±{float(f'{limit:.2g}'):g}", rows[:, : max(1, rows.shape[1] // 3)]
    corner = Qt.AlignmentFlag.AlignBottom if left_values.max() > -left_values.min() else Qt.AlignmentFlag.AlignTop
    if painter.fontMetrics().horizontalAdvance(text) < cell.width() - 8:
        painter.drawText(cell.adjusted(6, 3, 0, -3), corner, text)


def _paint_rows(painter: QPainter, axes: Axes, rows: Array, color: QColor, width: float) -> None:
    """Paint a line for each row, as one path in which NaN separates them."""
    x = np.append(np.linspace(0, 1, rows.shape[1]), np.nan)
    y = np.column_stack([rows, np.full(len(rows), np.nan)])
    painter.setClipRect(axes.rect.adjusted(-2, -4, 2, 4))
    paint_thick_path(painter, axes.create_path(np.tile(x, len(rows)), y.ravel()), color, width)
    painter.setClipping(False)
