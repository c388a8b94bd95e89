"""A bar chart of a model's output for each class."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.labels import format_tooltip
from nnstudio.nn.arrays import Array

MAX_COLUMNS, MAX_ROWS = 26, 5


class ClassBars(QWidget):
    """Shows a column for each class. If the names are long or too many, it shows a row for each top class instead."""

    def __init__(self) -> None:
        super().__init__()
        describe_widget(self, "Output for each class")
        self._classes: Sequence[str] = ()
        self._values: Array | None = None

    def minimumSizeHint(self) -> QSize:
        return QSize(60, 3 * self.fontMetrics().height())

    def sizeHint(self) -> QSize:
        return QSize(160, 4 * self.fontMetrics().height())

    def set_values(self, classes: Sequence[str], values: Array | None, description: str) -> None:
        self._classes, self._values = classes, values
        summary = ""
        if values is not None:
            summary = ", ".join(f"{classes[index]}: {values[index]:.3f}" for index in np.argsort(-values)[:10])
        self.setAccessibleDescription(summary)
        self.setToolTip(format_tooltip(f"{description}.\n{summary}".strip()))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, count, line_height = theme.get_current(), len(self._classes), self.fontMetrics().height()
        values = np.zeros(count) if self._values is None else self._values
        as_columns = count <= MAX_COLUMNS and all(len(name) <= 2 for name in self._classes)
        if as_columns:
            order = np.arange(count)
        else:  # reduce the line height by up to 20%, so that three rows fit
            line_height = min(line_height, max(self.height() // 3, round(0.8 * line_height)))
            order = np.argsort(-values, kind="stable")[: min(MAX_ROWS, self.height() // line_height)]
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(theme.create_font(0.9))
            for position, index in enumerate(order.tolist()):
                fraction = float(np.clip(values[index], 0, 1))
                if as_columns:
                    width = self.width() / count
                    label = QRectF(position * width, self.height() - line_height, width, line_height)
                    track = QRectF(label.x() + 0.12 * width, 0, 0.76 * width, label.y() - 2)
                    bar = track.adjusted(0, (1 - fraction) * track.height(), 0, 0)
                else:
                    label = QRectF(0, position * line_height, 0.45 * self.width(), line_height)
                    track = QRectF(label.right() + 4, label.y() + 2, self.width() - label.right() - 4, line_height - 4)
                    bar = track.adjusted(0, 0, (fraction - 1) * track.width(), 0)
                is_top_class = self._values is not None and index == values.argmax()
                painter.setPen(Qt.PenStyle.NoPen)
                bar_color = colors.get_series_color(0 if is_top_class else None)
                for rect, color in ((track, QColor(colors.inset)), (bar, bar_color)):
                    painter.setBrush(color)
                    painter.drawRoundedRect(rect, 3, 3)
                painter.setPen(QColor(colors.text if is_top_class else colors.muted))
                name = painter.fontMetrics().elidedText(
                    self._classes[index], Qt.TextElideMode.ElideRight, int(label.width()) + 8 * as_columns
                )
                painter.drawText(
                    label, Qt.AlignmentFlag.AlignCenter if as_columns else Qt.AlignmentFlag.AlignRight, name
                )
