"""The Map page for text: each character at the first two principal components of its embedding."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from nnstudio.analysis.text_inspection import project_embeddings
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.text import TextModel
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.labels import MUTED, Label
from nnstudio.gui.widgets.layout import create_column
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.nn.layers.embedding import Embedding
from nnstudio.tasks.next_token import format_character

MAX_CHARACTERS = 200
MARGIN = 18  # pixels


class CharacterScatter(QWidget):
    def __init__(self) -> None:
        super().__init__()
        describe_widget(self, "Map of the characters", object_name="character_map")
        self.characters, self.points = "", np.zeros((0, 2))

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.characters:
            return
        colors, spans = theme.get_current(), np.ptp(self.points, axis=0)
        fractions = (self.points - self.points.min(axis=0)) / np.where(spans > 0, spans, 1)
        pixels = MARGIN + fractions * [self.width() - 2 * MARGIN, self.height() - 2 * MARGIN]
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(self.palette().alternateBase())
            painter.drawRoundedRect(self.rect(), 8, 8)
            painter.setFont(theme.create_font(1.15, bold=True))
            for character, (x, y) in zip(self.characters, pixels.tolist(), strict=True):
                color_index = (
                    1 if character.isupper() else 0 if character.isalpha() else 2 if character.isdigit() else None
                )
                painter.setPen(colors.get_series_color(color_index))
                painter.drawText(
                    QRectF(x - 40, y - 20, 80, 40), Qt.AlignmentFlag.AlignCenter, format_character(character)
                )


class EmbeddingMapPanel(LazyPanel):
    refresh_interval_ms = 500

    def __init__(self, active_network: ActiveNetworkModel, text: TextModel) -> None:
        super().__init__()
        self._text = text
        active_network.changed.connect(self.schedule_refresh)

    def build_widgets(self) -> None:
        self.scatter, self._caption = CharacterScatter(), Label("", MUTED, 0.88)
        create_column(self.scatter, self._caption, parent=self, spacing=4, expanding=self.scatter)

    def refresh(self) -> None:
        model, tokens = self._text.get_model(), self._text.list_frequent_tokens(MAX_CHARACTERS)
        vocabulary = model.preprocessor.vocabulary
        self.scatter.characters = "".join(vocabulary[token] for token in tokens)
        self.scatter.points = project_embeddings(model, tokens)
        self.scatter.update()
        vector = "embedding" if isinstance(model.model.layers[0], Embedding) else "weights in the first layer"
        omitted = f" It shows {len(tokens)} of {len(vocabulary) - 1:,}." * (len(tokens) < len(vocabulary) - 1)
        self._caption.setText(
            f"Each character's {vector}, on the first two principal components. Training tends to bring "
            f"characters that are used alike together.{omitted}"
        )
