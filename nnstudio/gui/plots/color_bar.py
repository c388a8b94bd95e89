"""The legend of the colour scale for amounts."""

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from nnstudio.analysis.value_axes import Interval
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.color_scale import render_scale_image
from nnstudio.gui.widgets.controls import describe_widget

BAR_HEIGHT, MAX_BAR_WIDTH = 8, 320  # pixels
FONT_SCALE = 0.85


class ColorBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        describe_widget(self, "Colour scale", object_name="color_scale")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.target_name, self.interval = "", Interval(0, 1)
        self.hide()

    def show_scale(self, target_name: str, interval: Interval | None) -> None:
        """Hide the bar if `interval` is None."""
        self.setVisible(interval is not None)
        if interval and (target_name, interval) != (self.target_name, self.interval):
            self.target_name, self.interval = target_name, interval
            self.setAccessibleDescription(
                f"{target_name}, from {interval.low:.4g} (dark) to {interval.high:.4g} (light)"
            )
            self.update()

    def sizeHint(self) -> QSize:
        return QSize(MAX_BAR_WIDTH, BAR_HEIGHT + QFontMetrics(theme.create_font(FONT_SCALE)).height() + 4)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setFont(theme.create_font(FONT_SCALE))
            painter.setPen(QColor(theme.get_current().muted))
            metrics = painter.fontMetrics()
            name = metrics.elidedText(self.target_name, Qt.TextElideMode.ElideRight, self.width() // 3)
            name_width = metrics.horizontalAdvance(name) + 2 * theme.SPACING
            bar_width = min(self.width() - name_width - theme.SPACING, MAX_BAR_WIDTH)
            left = (self.width() - name_width - bar_width) / 2
            bar = QRectF(left + name_width, 2, bar_width, BAR_HEIGHT)
            painter.drawText(QRectF(left, 0, name_width, self.height()), Qt.AlignmentFlag.AlignVCenter, name)
            painter.drawImage(bar, render_scale_image(np.linspace(0, 1, 128)[None]))
            for fraction, label in self.interval.fit_ticks(bar_width, metrics.horizontalAdvance):
                x, width = bar.left() + fraction * bar_width, metrics.horizontalAdvance(label) + 2
                painter.drawLine(round(x), round(bar.bottom()), round(x), round(bar.bottom()) + 2)
                rect = QRectF(min(x - width / 2, self.width() - width), bar.bottom() + 2, width, metrics.height())
                painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, label)
