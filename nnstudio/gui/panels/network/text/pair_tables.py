"""A bigram's table of probabilities, beside the table that counting pairs gives."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from nnstudio.gui.panels.network.text.painting import LEFT, paint_matrix, paint_text
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.nn.arrays import Array

MAX_CHARACTERS = 28
TITLES = ("The network's probabilities", "Pairs counted in the training text")
HINT = "A row is a character, and a column the next one. Point at a cell to read it."


class PairTables(QWidget):
    def __init__(self) -> None:
        super().__init__()
        describe_widget(self, "Probabilities of pairs", object_name="pair_tables").setMouseTracking(True)
        self.tables: list[Array] = []  # the second is absent until the pairs have been counted
        self._names: list[str] = []
        self._current_row: int | None = None
        self._note = ""
        self._pointed_cell: tuple[int, int] | None = None

    def show_tables(self, names: list[str], tables: list[Array], current_row: int | None, note: str) -> None:
        self._pointed_cell = self._pointed_cell if names == self._names else None
        self._names, self.tables, self._current_row, self._note = names, tables, current_row, note
        self.update()

    def _get_table_rect(self, index: int) -> QRectF:
        line_height, half_width = self.fontMetrics().height(), self.width() / 2
        width, height = half_width - 1.5 * line_height, self.height() - 3.6 * line_height
        return QRectF(index * half_width + line_height, 2.2 * line_height, width, min(height, 1.3 * width))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointed_cell, count = None, len(self._names)
        for rect in map(self._get_table_rect, range(len(self.tables))):
            offset = event.position() - rect.topLeft()
            if 0 <= offset.x() < rect.width() and 0 <= offset.y() < rect.height():
                self._pointed_cell = int(offset.y() / rect.height() * count), int(offset.x() / rect.width() * count)
        self.update()

    def _format_caption(self) -> str:
        if (cell := self._pointed_cell) is None:
            return f"{HINT} {self._note}"
        values = [f"{table[cell]:.1%} {name}" for table, name in zip(self.tables, ("learnt", "counted"), strict=False)]
        return f"“{self._names[cell[1]]}” after “{self._names[cell[0]]}”: {', '.join(values)}"

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, line_height = theme.get_current(), self.fontMetrics().height()
        with QPainter(self) as painter:
            for index, table in enumerate(self.tables):
                rect = self._get_table_rect(index)
                width, height = rect.width() / len(table), rect.height() / len(table)
                paint_text(
                    painter, QRectF(rect.x(), 0, rect.width(), line_height), TITLES[index], colors.text, 0.9, True, LEFT
                )
                paint_matrix(painter, rect, table**0.5)  # the root makes small probabilities visible
                scale = max(0.4, min(0.9, 1.2 * min(width, height) / line_height))
                for position, name in enumerate(self._names):
                    for label in (
                        QRectF(rect.x() + position * width, rect.y() - line_height, width, line_height),
                        QRectF(rect.x() - line_height, rect.y() + position * height, line_height, height),
                    ):
                        paint_text(painter, label, name, colors.text, scale)
                if self._current_row is not None:
                    painter.setPen(colors.get_series_color(1))
                    painter.drawRect(QRectF(rect.x(), rect.y() + self._current_row * height, rect.width(), height))
            caption = QRectF(0, self.height() - line_height, self.width(), line_height)
            paint_text(painter, caption, self._format_caption(), colors.muted, 0.85, alignment=LEFT)
