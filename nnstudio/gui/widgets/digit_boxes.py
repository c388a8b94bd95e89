"""The bounding boxes of the digits of a handwritten number."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from nnstudio.gui.widgets import theme

MARGIN = 0.022  # around a digit, as a fraction of the content's longer side


class DigitBox(NamedTuple):
    edges: tuple[float, float, float, float]  # left, top, right and bottom, as fractions of the content's size
    label: str
    is_low_confidence: bool
    is_selected: bool

    def to_rect(self, content_rect: QRect) -> QRectF:
        left, top, right, bottom = self.edges
        rect = QRectF(
            left * content_rect.width(),
            top * content_rect.height(),
            (right - left) * content_rect.width(),
            (bottom - top) * content_rect.height(),
        )
        margin = MARGIN * max(content_rect.width(), content_rect.height())
        return rect.translated(content_rect.topLeft()).adjusted(-margin, -margin, margin, margin)


def paint_boxes(painter: QPainter, boxes: Sequence[DigitBox], content_rect: QRect, canvas_rect: QRect) -> None:
    """Paint `boxes`. A low-confidence box is dashed and has a question mark; the selected box is thick and on top."""
    colors = theme.get_current()
    painter.save()
    painter.setClipRect(canvas_rect)
    painter.setFont(theme.create_font(0.8, bold=True))
    for box in sorted(boxes, key=lambda box: box.is_selected):
        rect = box.to_rect(content_rect)
        color = (
            colors.get_series_color(1)
            if box.is_low_confidence
            else QColor(colors.link if box.is_selected else colors.faint)
        )
        style = Qt.PenStyle.DashLine if box.is_low_confidence else Qt.PenStyle.SolidLine
        painter.setPen(QPen(color, 2 if box.is_selected else 1, style))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRoundedRect(rect, 3, 3)

        text = box.label + "?" * box.is_low_confidence
        label_rect = QRectF(0, 0, painter.fontMetrics().horizontalAdvance(text) + 4, painter.fontMetrics().ascent() + 1)
        label_rect.moveCenter(rect.center())
        label_rect.moveTop(min(rect.bottom() + 1, canvas_rect.bottom() - label_rect.height()))
        painter.fillRect(label_rect, QColor(colors.card))
        painter.setPen(color if box.is_selected or box.is_low_confidence else QColor(colors.muted))
        painter.drawText(label_rect, Qt.AlignmentFlag.AlignCenter, text)
    painter.restore()
