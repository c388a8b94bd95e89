"""The probabilities of the likeliest next characters."""

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import describe_widget

MAX_ROWS, MIN_ROWS, ROW_HEIGHT_LINES = 6, 3, 1.4


class CharacterBars(QWidget):
    def __init__(self) -> None:
        super().__init__()
        describe_widget(self, "Probability of each next character", object_name="next_characters")
        self.probabilities: dict[str, float] = {}  # by character, the likeliest first

    def minimumSizeHint(self) -> QSize:
        return QSize(100, round(MIN_ROWS * ROW_HEIGHT_LINES * self.fontMetrics().height()) + 1)

    def set_probabilities(self, probabilities: dict[str, float]) -> None:
        self.probabilities = probabilities
        self.setAccessibleDescription(", ".join(f"{name}: {value:.0%}" for name, value in probabilities.items()))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, metrics = theme.get_current(), self.fontMetrics()
        row_count = max(1, min(MAX_ROWS, int(self.height() / (ROW_HEIGHT_LINES * metrics.height()))))
        rows = list(self.probabilities.items())[:row_count]
        height = min(self.height() / row_count, 2 * metrics.height())
        left = max(metrics.horizontalAdvance(name) for name in ("W", *self.probabilities)) + 12
        width = self.width() - left - metrics.horizontalAdvance("100%") - 8
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for index, (name, probability) in enumerate(rows):
                row = QRectF(0, index * height, self.width(), height)
                painter.setPen(Qt.PenStyle.NoPen)
                for fraction, color in ((1, QColor(colors.inset)), (probability, colors.get_series_color(0))):
                    painter.setBrush(color)
                    painter.drawRoundedRect(
                        QRectF(left, row.y() + 0.17 * height, fraction * width, 0.66 * height), 3, 3
                    )
                painter.setFont(theme.create_font(bold=index == 0))
                painter.setPen(QColor(colors.text))
                painter.drawText(QRectF(0, row.y(), left - 6, height), Qt.AlignmentFlag.AlignCenter, name)
                painter.setFont(theme.create_font(0.92))
                painter.setPen(QColor(colors.muted))
                painter.drawText(row, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, f"{probability:.0%}")
