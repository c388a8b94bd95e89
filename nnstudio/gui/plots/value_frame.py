"""The title, grid and tick labels around a plot whose axes are amounts."""

from typing import NamedTuple

from PySide6.QtCore import QLineF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from nnstudio.analysis.value_axes import Interval
from nnstudio.gui.plots.overlay import TITLE_SCALE
from nnstudio.gui.widgets import theme

TICK_SCALE = 0.85
LABEL_SPACING = 6  # pixels between a label and the plot area


class ValueFrame(NamedTuple):
    size: QSize  # of the widget
    area: QRectF  # where the data is drawn
    x_ticks: list[tuple[float, str]]  # as from `Interval.list_ticks`
    y_ticks: list[tuple[float, str]]

    @classmethod
    def from_intervals(cls, size: QSize, x_interval: Interval, y_interval: Interval) -> ValueFrame:
        metrics = QFontMetricsF(theme.create_font(TICK_SCALE))
        top = 1.6 * metrics.height()
        height = max(1, size.height() - top - 2 * metrics.height() - 2)
        y_ticks = y_interval.list_ticks(min(height / (1.6 * metrics.height()), 8))
        left = max((metrics.horizontalAdvance(label) for _, label in y_ticks), default=0) + LABEL_SPACING + 2
        width = max(1, size.width() - left - LABEL_SPACING)
        return cls(
            size, QRectF(left, top, width, height), x_interval.fit_ticks(width, metrics.horizontalAdvance), y_ticks
        )

    def paint(self, painter: QPainter, title: str, x_label: str) -> None:
        colors, area, width = theme.get_current(), self.area, self.size.width()
        painter.setFont(theme.create_font(TITLE_SCALE, bold=True))
        painter.setPen(QColor(colors.text))
        title = painter.fontMetrics().elidedText(title, Qt.TextElideMode.ElideRight, width)
        painter.drawText(QRectF(2, 0, width, area.top()), Qt.AlignmentFlag.AlignTop, title)

        painter.setFont(theme.create_font(TICK_SCALE))
        metrics = painter.fontMetrics()
        line_height, right_aligned = metrics.height(), Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        for fraction, label in self.y_ticks:
            y = area.bottom() - fraction * area.height()
            painter.setPen(QColor(colors.border))
            painter.drawLine(QLineF(area.left(), y, area.right(), y))
            painter.setPen(QColor(colors.muted))
            rect = QRectF(0, y - line_height / 2, area.left() - LABEL_SPACING, line_height)
            painter.drawText(rect, right_aligned, label)
        painter.setPen(QColor(colors.outline))
        painter.drawLine(QLineF(area.bottomLeft(), area.bottomRight()))
        painter.setPen(QColor(colors.muted))
        for fraction, label in self.x_ticks:
            x, label_width = area.left() + fraction * area.width(), metrics.horizontalAdvance(label) + 2
            painter.drawLine(QLineF(x, area.bottom(), x, area.bottom() + 2))
            left = max(0, min(x - label_width / 2, width - label_width))
            rect = QRectF(left, area.bottom() + 2, label_width, line_height)
            painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, label)
        x_label = metrics.elidedText(x_label, Qt.TextElideMode.ElideRight, round(area.width()))
        rect = QRectF(area.left(), area.bottom() + 2 + line_height, area.width(), line_height)
        painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, x_label)
