"""The title or legend of a plot. It wraps to the plot's width, and never overlaps a curve."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPen
from PySide6.QtWidgets import QGraphicsWidget, QStyleOptionGraphicsItem, QWidget

from nnstudio.gui.plots.chart import LegendKey
from nnstudio.gui.widgets.markers import paint_marker

TEXT_FLAGS = Qt.AlignmentFlag.AlignLeft | Qt.TextFlag.TextWordWrap
SAMPLE_LENGTH = 1.7  # of a key's line sample, in line heights
KEY_SPACING = 0.8  # in line heights


class _Entry(NamedTuple):
    pen: QPen
    key: LegendKey
    label: str  # elided to fit
    width: float


class Caption(QGraphicsWidget):
    """Up to `max_rows` rows of legend keys, followed by wrapped text."""

    def __init__(self, max_rows: int = 0) -> None:
        super().__init__()
        self._max_rows = max_rows
        self._rows: list[list[_Entry]] = []
        self._text, self._font, self._color = "", QFont(), QColor()
        self._width = 0.0

    def boundingRect(self) -> QRectF:
        """Return a rectangle that includes the plot's right margin."""
        return QRectF(0, 0, max(self._width, self.size().width()), self.size().height())

    def set_content(
        self,
        text: str,
        keys: Sequence[tuple[QPen, LegendKey]],
        font: QFont,
        color: str,
        width: float,
        bottom_margin: int = 0,
    ) -> None:
        self._width = width
        self._text, self._font, self._color, self._rows = text, font, QColor(color), []
        metrics = QFontMetricsF(font)
        line_height = metrics.height()
        label_padding, row_width = (SAMPLE_LENGTH + KEY_SPACING) * line_height, width + KEY_SPACING * line_height
        for index, (pen, key) in enumerate(keys):
            label = metrics.elidedText(key.label, Qt.TextElideMode.ElideMiddle, width - label_padding)
            key_width = metrics.horizontalAdvance(label) + label_padding
            if not self._rows or sum(entry.width for entry in self._rows[-1]) + key_width > row_width:
                if len(self._rows) == self._max_rows:
                    self._text = f"and {len(keys) - index} more. {text}".strip(". ")
                    break
                self._rows.append([])
            self._rows[-1].append(_Entry(pen, key, label, key_width))
        text_height = metrics.boundingRect(QRectF(0, 0, width, 0), TEXT_FLAGS, self._text).height() if self._text else 0
        self.setMinimumHeight(height := ceil(len(self._rows) * line_height + text_height + bottom_margin))
        self.setMaximumHeight(height)
        self.update()

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        line_height = QFontMetricsF(self._font).height()
        painter.setFont(self._font)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        sample_length = (SAMPLE_LENGTH - 0.3) * line_height
        for row_index, entries in enumerate(self._rows):
            x, y = 2.0, row_index * line_height
            center_y = y + line_height / 2
            for pen, key, label, key_width in entries:
                painter.setPen(pen)
                painter.drawLine(QPointF(x, center_y), QPointF(x + sample_length, center_y))
                if key.color_index is not None:
                    center = QPointF(x + sample_length / 2, center_y)
                    paint_marker(painter, key.color_index, center, 3, pen.color(), pen.color())
                painter.setPen(self._color)
                label_rect = QRectF(x + SAMPLE_LENGTH * line_height, y, key_width, line_height)
                painter.drawText(label_rect, Qt.AlignmentFlag.AlignLeft, label)
                x += key_width
        painter.setPen(self._color)
        text_rect = QRectF(0, len(self._rows) * line_height, self._width, self.size().height())
        painter.drawText(text_rect, TEXT_FLAGS, self._text)
