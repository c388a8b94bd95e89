"""A language model with dense layers: the vectors of a fixed context, side by side, feed an ordinary network."""

import numpy as np
from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from nnstudio.analysis.generation import LanguageModel
from nnstudio.analysis.text_inspection import PromptTrace
from nnstudio.gui.panels.network.text.painting import LEFT, paint_character, paint_matrix, paint_text
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.nn.arrays import Array
from nnstudio.nn.functional.probabilities import softmax
from nnstudio.nn.layers.activations import Activation
from nnstudio.nn.layers.embedding import Embedding
from nnstudio.tasks.next_token import format_character

MAX_HIDDEN_ROWS, LABEL_WIDTH_LINES = 4, 7
MIN_OUTLINED_CELL_SIZE = 5  # pixels
HINT = "A cell is one number: blue if positive, and orange if negative. Each layer reads all of the layer below it."


class ContextDiagram(QWidget):
    def __init__(self) -> None:
        super().__init__()
        describe_widget(self, "The layers' values for the prompt", HINT, "context_view")
        self._characters: list[str] = []
        self.rows: list[tuple[str, Array]] = []  # a title and values, from the input to the output
        self._prediction = ""

    def show_trace(self, trace: PromptTrace, model: LanguageModel) -> None:
        vocabulary, layers = model.preprocessor.vocabulary, model.model.layers
        self._characters = [format_character(vocabulary[token]) for token in trace.tokens]
        self._prediction = format_character(vocabulary[trace.outputs[-1].argmax()])
        hidden = [output for layer, output in zip(layers, trace.outputs, strict=True) if isinstance(layer, Activation)]
        hidden_rows = [(f"Hidden {index + 1}: {values.size}", values[None]) for index, values in enumerate(hidden)]
        encoding = "Embedding" if isinstance(layers[0], Embedding) else "One-hot"
        self.rows = [
            (f"{encoding}: {trace.outputs[0].shape[1]}", trace.outputs[0].T),
            *hidden_rows[-MAX_HIDDEN_ROWS:],
            (f"Softmax: {len(vocabulary)}", softmax(trace.outputs[-1])[None]),
        ]
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.rows:
            return
        colors, line_height = theme.get_current(), self.fontMetrics().height()
        left, row_height = LABEL_WIDTH_LINES * line_height, 1.7 * line_height
        width, bottom = self.width() - left - 4, self.height() - row_height
        column_width, unit = width / len(self._characters), (bottom - row_height) / (len(self.rows) + 2)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for y, text in ((0, "Predicted next"), (bottom, "Characters")):
                paint_text(painter, QRectF(0, y, left, row_height), text, colors.muted, 0.85, alignment=LEFT)
            for index, (title, values) in enumerate(self.rows):
                height = 3 * unit if index == 0 else unit
                rect = QRectF(left, bottom - height, width, height - min(0.4 * unit, 14))
                paint_matrix(painter, rect, values / (np.abs(values).max() or 1))
                _paint_grid(painter, rect, values.shape)
                paint_text(painter, rect.translated(-left, 0), title, colors.text, 0.85, alignment=LEFT)
                bottom -= height
            probabilities = self.rows[-1][1]
            x = left + width * (probabilities.argmax() + 0.5) / probabilities.size
            paint_text(painter, QRectF(x - 20, 0, 40, row_height), self._prediction, colors.text, bold=True)
            for position, name in enumerate(self._characters):
                cell = QRectF(left + position * column_width, self.height() - row_height, column_width, row_height)
                paint_character(painter, cell, name if column_width > 8 else "", is_selected=False)


def _paint_grid(painter: QPainter, rect: QRectF, shape: tuple[int, ...]) -> None:
    """Separate the cells of a matrix of `shape` that fills `rect`, along each axis on which they are large enough."""
    row_count, column_count = shape
    painter.setPen(QPen(QColor(theme.get_current().card), 1.5))
    if rect.width() >= MIN_OUTLINED_CELL_SIZE * column_count:
        for x in np.linspace(rect.left(), rect.right(), column_count + 1):
            painter.drawLine(QLineF(x, rect.top(), x, rect.bottom()))
    if rect.height() >= MIN_OUTLINED_CELL_SIZE * row_count:
        for y in np.linspace(rect.top(), rect.bottom(), row_count + 1):
            painter.drawLine(QLineF(rect.left(), y, rect.right(), y))
