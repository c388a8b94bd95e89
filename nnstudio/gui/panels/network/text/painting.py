"""The shapes that the diagrams of language models share."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from nnstudio.gui.widgets import theme
from nnstudio.nn.arrays import Array

CENTER, LEFT = Qt.AlignmentFlag.AlignCenter, Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


def paint_text(
    painter: QPainter,
    rect: QRectF,
    text: str,
    color: str | QColor,
    scale: float = 1,
    bold: bool = False,
    alignment: Qt.AlignmentFlag = CENTER,
) -> None:
    painter.setPen(QColor(color))
    painter.setFont(theme.create_font(scale, bold))
    painter.drawText(rect, alignment | Qt.TextFlag.TextDontClip, text)


def paint_character(painter: QPainter, cell: QRectF, name: str, is_selected: bool) -> None:
    colors = theme.get_current()
    painter.setPen(QColor(colors.link if is_selected else colors.border))
    painter.setBrush(QColor(colors.selection if is_selected else colors.card))
    painter.drawRoundedRect(cell.adjusted(1.5, 0.5, -1.5, -0.5), 4, 4)
    paint_text(painter, cell, name, colors.text, 1 if len(name) == 1 else 0.5)


def paint_matrix(painter: QPainter, rect: QRectF, values: Array) -> None:
    """Fill `rect` with a cell for each of `values`: orange at −1, the inset colour at 0, and blue at 1."""
    colors = theme.get_current()
    zero, positive, negative = (np.array(QColor(color).getRgb()) for color in (colors.inset, *colors.series[:2]))
    fractions = values.clip(-1, 1)[..., None]
    pixels = (zero + np.abs(fractions) * (np.where(fractions < 0, negative, positive) - zero)).astype(np.uint8)
    content = pixels.tobytes()
    painter.drawImage(rect, QImage(content, values.shape[1], values.shape[0], QImage.Format.Format_RGBA8888))
