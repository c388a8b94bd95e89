"""The text that is painted on an input area: a prompt while it is empty, and otherwise the caption of its image."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter

from nnstudio.gui.widgets import theme


def paint_placeholder(painter: QPainter, area: QRect, prompt: str, hint: str) -> None:
    colors = theme.get_current()
    upper_half = area.adjusted(8, 0, -8, -area.height() // 2)
    lower_half = area.adjusted(8, area.height() // 2, -8, 0)
    flags = Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap
    painter.setPen(QColor(colors.muted))
    painter.drawText(lower_half, flags | Qt.AlignmentFlag.AlignTop, hint)
    painter.setPen(QColor(colors.link))
    painter.setFont(theme.create_font(1.4, bold=True))
    painter.drawText(upper_half, flags | Qt.AlignmentFlag.AlignBottom, prompt)


def paint_caption(painter: QPainter, area: QRect, caption: str) -> None:
    painter.setFont(theme.create_font(0.85))
    text = painter.fontMetrics().elidedText(caption, Qt.TextElideMode.ElideMiddle, area.width() - 20)
    rect = QRect(area.topLeft(), painter.fontMetrics().size(0, text)).adjusted(4, 4, 12, 4)
    painter.fillRect(rect, QColor(theme.get_current().card))
    painter.setPen(QColor(theme.get_current().muted))
    painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, text)
