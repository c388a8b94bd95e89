"""A small plot of an activation function and its derivative."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.labels import format_signed
from nnstudio.nn.activation_list import create_activation

MAX_Z, SAMPLE_COUNT = 4, 161
HEIGHT_IN_LINES = 7


class ActivationPlot(QWidget):
    """f(z) is a solid line, and f′(z) a dashed one. Both have one vertical scale, which includes 0."""

    def __init__(self) -> None:
        super().__init__()
        self.z = np.linspace(-MAX_Z, MAX_Z, SAMPLE_COUNT)
        self.values = self.derivatives = np.zeros_like(self.z)
        self.setFixedHeight(HEIGHT_IN_LINES * self.fontMetrics().height())

    def show_activation(self, text: str) -> None:
        """`text` is a valid name or formula."""
        activation = create_activation(text)
        self.values = activation.compute_activation(self.z)
        self.derivatives = activation.compute_derivative(self.z, self.values).astype(float)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colors = theme.get_current()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(theme.create_font(0.82))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colors.inset))
            painter.drawRoundedRect(self.rect(), 6, 6)
            metrics = painter.fontMetrics()
            low, high = min(0, *self.values, *self.derivatives), max(1e-12, *self.values, *self.derivatives)
            labels = [_format_tick(high), _format_tick(low)]
            line_height, label_width = metrics.height(), max(map(metrics.horizontalAdvance, labels))
            area = QRectF(self.rect()).adjusted(label_width + 12, 1.6 * line_height, -10, -1.4 * line_height)

            def to_pixel(z: float, value: float) -> QPointF:
                x = area.left() + area.width() * (z + MAX_Z) / (2 * MAX_Z)
                return QPointF(x, area.bottom() - area.height() * (value - low) / (high - low))

            painter.setPen(QColor(colors.outline))
            painter.drawLine(to_pixel(-MAX_Z, 0), to_pixel(MAX_Z, 0))
            painter.drawLine(to_pixel(0, low), to_pixel(0, high))
            painter.setPen(QColor(colors.muted))
            for label, y in zip(labels, (area.top(), area.bottom()), strict=True):
                painter.drawText(
                    QRectF(6, y - line_height / 2, label_width, line_height), Qt.AlignmentFlag.AlignRight, label
                )
            ticks = QRectF(area.left(), area.bottom() + 2, area.width(), line_height)
            painter.drawText(ticks, Qt.AlignmentFlag.AlignLeft, f"−{MAX_Z}")
            painter.drawText(ticks, Qt.AlignmentFlag.AlignHCenter, "z")
            painter.drawText(ticks, Qt.AlignmentFlag.AlignRight, str(MAX_Z))

            width, x = 3 if theme.is_presenting() else 2, area.left()
            for label, values, color, style in (
                ("f(z)", self.values, colors.text, Qt.PenStyle.SolidLine),
                ("f′(z)", self.derivatives, colors.series[2], Qt.PenStyle.DashLine),
            ):
                painter.setPen(QPen(QColor(color), width, style))
                painter.drawPolyline(QPolygonF(list(map(to_pixel, self.z, values, strict=True))))
                painter.drawLine(QLineF(x, 0.8 * line_height, x + 20, 0.8 * line_height))
                painter.setPen(QColor(colors.text))
                painter.drawText(QPointF(x + 25, 0.3 * line_height + metrics.ascent()), label)
                x += 40 + metrics.horizontalAdvance(label)


def _format_tick(value: float) -> str:
    return format_signed(value, 1 if abs(value) >= 0.095 else 2).removesuffix(".00").removesuffix(".0")
