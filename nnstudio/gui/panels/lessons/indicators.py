"""The painted parts of a lesson page: the progress bar, the task's tick and the frame of the formulas."""

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.formula import FormulaView
from nnstudio.gui.widgets.labels import MUTED, PLAIN, Label
from nnstudio.gui.widgets.layout import create_column, create_row

SEGMENT_HEIGHT, SEGMENT_SPACING = 4, 5
TICK_POINTS = ((0.29, 0.52), (0.44, 0.67), (0.72, 0.36))  # in fractions of the circle's bounding square


class PageProgressBar(QWidget):
    """One segment for each page, filled up to the open one."""

    def __init__(self) -> None:
        super().__init__()
        self.page_index, self.page_count = 0, 1
        self.setObjectName("lesson_progress")
        self.setFixedHeight(3 * SEGMENT_HEIGHT)

    def show_position(self, page_index: int, page_count: int) -> None:
        self.page_index, self.page_count = page_index, page_count
        self.setAccessibleName(f"Page {page_index + 1} of {page_count}")
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, pitch = theme.get_current(), (self.width() + SEGMENT_SPACING) / self.page_count
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for index in range(self.page_count):
                painter.setBrush(QColor(colors.link if index <= self.page_index else colors.border))
                segment = QRectF(index * pitch, SEGMENT_HEIGHT, pitch - SEGMENT_SPACING, SEGMENT_HEIGHT)
                painter.drawRoundedRect(segment, 2, 2)


class TickIcon(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.is_done = False
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        size = self.fontMetrics().height() + 2
        return QSize(size, size)

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, size = theme.get_current(), self.width()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(colors.series[2] if self.is_done else colors.faint), 1.5))
            if self.is_done:
                painter.setBrush(QColor(colors.series[2]))
            painter.drawEllipse(QRectF(1, 1, size - 2, size - 2))
            if self.is_done:
                painter.setPen(QPen(QColor(colors.card), size / 9, c=Qt.PenCapStyle.RoundCap))
                painter.drawPolyline([QPointF(x * size, y * size) for x, y in TICK_POINTS])


class TaskStatus(QWidget):
    """An empty circle beside what to do, or a tick beside what was done."""

    def __init__(self) -> None:
        super().__init__()
        self.icon, self.label = TickIcon(), describe_widget(Label(), "", object_name="page_task")
        layout = create_row(self.icon, self.label, parent=self, expanding=self.label)
        layout.setAlignment(self.icon, Qt.AlignmentFlag.AlignTop)

    def show_status(self, text: str, is_done: bool) -> None:
        self.icon.is_done = is_done
        self.icon.update()
        self.label.setText(text)
        self.label.setForegroundRole(PLAIN if is_done else MUTED)
        self.label.setAccessibleName(f"{'Done' if is_done else 'To do'}: {text}")
        self.setVisible(bool(text))


class FormulaFrame(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.view = FormulaView()
        self.view.setObjectName("page_formulas")
        create_column(self.view, parent=self).setContentsMargins(theme.CARD_MARGIN, 8, theme.SPACING, 8)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(theme.get_current().selection))
            painter.drawRoundedRect(self.rect(), 6, 6)
