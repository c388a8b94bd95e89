"""A transformer, from the characters at the bottom to its predictions at the top, with a head's attention a block."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from nnstudio.analysis.text_inspection import AttentionStep, PromptTrace
from nnstudio.gui.panels.network.text.painting import LEFT, paint_character, paint_text
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.tasks.next_token import format_character

HINT = (
    "Click a character to choose the position, “Head” for the next head, and a block for its arithmetic. "
    "The keys are the arrows, Space and Enter."
)
ATTENTION_COLOR_INDEX, MIN_LABELED_WEIGHT = 2, 0.1
# In line heights:
LABEL_WIDTH, ROW_HEIGHT, MIN_BLOCK_HEIGHT, MIN_COLUMN_WIDTH, MAX_COLUMN_WIDTH = 5.8, 1.7, 3.8, 0.8, 2.6


class AttentionDiagram(QWidget):
    position_chosen = Signal()
    block_opened = Signal()

    def __init__(self) -> None:
        super().__init__()
        describe_widget(self, "Attention", HINT, "attention_view")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.trace = PromptTrace(np.zeros(0, int), [], [])
        self.characters: list[str] = []
        self.head_indices: list[int] = []  # the displayed head of each block
        self.position = self.block_index = 0
        self._predictions: list[str] = []
        self._shows_focus = False

    def show_trace(self, trace: PromptTrace, vocabulary: str) -> None:
        """The position moves to the last character when the prompt changes."""
        if not np.array_equal(trace.tokens, self.trace.tokens):
            self.position = len(trace.tokens) - 1
        if [block.shape[1] for block in trace.attention] != [block.shape[1] for block in self.trace.attention]:
            self.head_indices, self.block_index = [0] * len(trace.attention), 0
        self.trace, self.characters = trace, [format_character(vocabulary[token]) for token in trace.tokens]
        self._predictions = [format_character(vocabulary[token]) for token in trace.outputs[-1].argmax(axis=1)]
        width = LABEL_WIDTH + MIN_COLUMN_WIDTH * len(trace.tokens) + 1
        height = 2 * ROW_HEIGHT + MIN_BLOCK_HEIGHT * len(trace.attention)
        self.setMinimumSize(round(width * self._line_height), round(height * self._line_height))
        self.update()

    def get_step(self, block_index: int) -> AttentionStep:
        return self.trace.get_step(block_index, self.head_indices[block_index], self.position)

    def get_head_count(self, block_index: int) -> int:
        return int(self.trace.attention[block_index].shape[1])

    def format_head(self, block_index: int) -> str:
        return f"Head {self.head_indices[block_index] + 1} of {self.get_head_count(block_index)}"

    def select_next_head(self) -> None:
        index = self.block_index
        self.head_indices[index] = (self.head_indices[index] + 1) % self.get_head_count(index)
        self.update()

    @property
    def _line_height(self) -> int:
        return self.fontMetrics().height()

    def get_character_rect(self, position: int) -> QRectF:
        left, height = LABEL_WIDTH * self._line_height, ROW_HEIGHT * self._line_height
        width = min((self.width() - left - 12) / len(self.characters), MAX_COLUMN_WIDTH * self._line_height)
        return QRectF(left + position * width, self.height() - height, width, height)

    def get_block_rect(self, block_index: int) -> QRectF:
        margin = ROW_HEIGHT * self._line_height
        height = (self.height() - 2 * margin) / len(self.head_indices)
        return QRectF(0, self.height() - margin - (block_index + 1) * height, self.width(), height - 6)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point, self._shows_focus = event.position(), False
        if not self.characters:
            return
        first = self.get_character_rect(0)
        blocks = [index for index in range(len(self.head_indices)) if self.get_block_rect(index).contains(point)]
        if not blocks:
            self._set_position(int((point.x() - first.x()) // first.width()))
            return
        self.block_index = blocks[0]
        if point.x() < first.x():
            self.select_next_head()
        else:
            self.block_opened.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, self._shows_focus = event.key(), True
        if key in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            self._set_position(self.position + (1 if key == Qt.Key.Key_Right else -1))
        elif key in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.block_index = (self.block_index + (1 if key == Qt.Key.Key_Up else -1)) % len(self.head_indices)
        elif key == Qt.Key.Key_Space:
            self.select_next_head()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.block_opened.emit()
        else:
            super().keyPressEvent(event)
        self.update()

    def _set_position(self, position: int) -> None:
        if 0 <= position < len(self.characters):
            self.position = position
            self.update()
            self.position_chosen.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.characters:
            return
        colors = theme.get_current()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            first = self.get_character_rect(0)
            for y, text in ((0, "Predicted next"), (first.y(), "Characters")):
                paint_text(painter, QRectF(0, y, first.x(), first.height()), text, colors.muted, 0.85, alignment=LEFT)
            for position, (character, prediction) in enumerate(zip(self.characters, self._predictions, strict=True)):
                cell, is_selected = self.get_character_rect(position), position == self.position
                paint_character(painter, cell, character, is_selected)
                color = colors.text if is_selected else colors.muted
                paint_text(painter, cell.translated(0, -cell.y()), prediction, color, bold=is_selected)
            for block_index in range(len(self.head_indices)):
                self._paint_block(painter, block_index)

    def _paint_block(self, painter: QPainter, block_index: int) -> None:
        colors, rect, line_height = theme.get_current(), self.get_block_rect(block_index), self._line_height
        accent = colors.get_series_color(ATTENTION_COLOR_INDEX)
        has_focus = self._shows_focus and self.hasFocus() and block_index == self.block_index
        painter.setPen(QColor(colors.link if has_focus else colors.inset))
        painter.setBrush(QColor(colors.inset))
        painter.drawRoundedRect(rect.adjusted(0.5, 0.5, -0.5, -0.5), 8, 8)
        title = QRectF(10, rect.y() + 6, 100, line_height)
        paint_text(painter, title, f"Block {block_index + 1}", colors.text, 0.9, True, LEFT)
        if self.get_head_count(block_index) > 1:
            head = self.format_head(block_index) + " ›"
            paint_text(painter, title.translated(0, line_height), head, colors.link, 0.85, alignment=LEFT)

        cells = [self.get_character_rect(position) for position in range(len(self.characters))]
        top, bottom = title.center().y(), rect.bottom() - 1.1 * line_height
        query, weights = QPointF(cells[self.position].center().x(), top), self.get_step(block_index).weights
        labels: list[QRectF] = []
        for position in np.argsort(-weights).tolist():
            weight, x, color = float(weights[position]), cells[position].center().x(), QColor(accent)
            color.setAlphaF(min(1, 0.1 + 1.8 * weight))
            painter.setPen(QPen(color, 0.8 + 7 * weight, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
            painter.drawLine(query, QPointF(x, bottom - 3))
            label = QRectF(x - 0.8 * line_height, bottom, 1.6 * line_height, line_height)
            if weight >= MIN_LABELED_WEIGHT and not any(label.intersects(other) for other in labels):
                labels.append(label)
                paint_text(painter, label, f"{weight:.0%}", accent, 0.78, True)
        radius = min(0.28 * line_height, 0.3 * cells[0].width())
        for position, cell in enumerate(cells):
            painter.setPen(QColor(colors.faint))
            painter.setBrush(accent if position == self.position else QColor(colors.card))
            painter.drawEllipse(QPointF(cell.center().x(), top), radius, radius)
