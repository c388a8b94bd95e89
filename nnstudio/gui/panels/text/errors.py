"""The Errors page for text: a held-out passage, with each character shaded by its loss."""

from math import exp, log

import numpy as np
from PySide6.QtGui import QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit

from nnstudio.analysis.generation import LanguageModel
from nnstudio.analysis.text_inspection import compute_character_losses
from nnstudio.data.preprocessing.text import decode_text
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.budgeted_jobs import BudgetedJobs
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.text import TextModel
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.labels import MUTED, Label
from nnstudio.gui.widgets.layout import create_column
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.nn.arrays import Array

LOSSES_JOB = "character losses"
PASSAGE_LENGTH = 1200  # characters
MAX_SHADED_LOSS = log(200)


class PassageLossPanel(LazyPanel):
    refresh_interval_ms = 500

    def __init__(self, active_network: ActiveNetworkModel, text: TextModel, data: DataModel, jobs: BudgetedJobs):
        super().__init__()
        self._active_network, self._text, self._jobs = active_network, text, jobs
        self._run_id = ""  # of the displayed or pending losses
        self._key: object = None
        for signal in (active_network.changed, data.changed):
            signal.connect(self.schedule_refresh)

    def build_widgets(self) -> None:
        self.passage = describe_widget(QPlainTextEdit(readOnly=True), "Held-out text", object_name="shaded_passage")
        self.caption = describe_widget(Label("", MUTED, 0.88), "", object_name="passage_caption")
        create_column(self.passage, self.caption, parent=self, spacing=4, expanding=self.passage)

    def refresh(self) -> None:
        run, name, splits = self._active_network.run, self._active_network.name, self._text.find_splits()
        split = next((split for split in ("validation", "test") if len(splits.get(split, ()))), None)
        if run.id != self._run_id or split is None:
            self._jobs.cancel(LOSSES_JOB)
            self._run_id, self._key = run.id, None
            self.passage.clear()
            self.caption.setText(f"Scoring {name}…" if split else f"Open the text that {name} was trained on.")
        if split is None or (key := (run.step_count, theme.get_current())) == self._key:
            return
        if self._key is not None and not self._jobs.can_start(LOSSES_JOB):
            self.schedule_refresh()  # retry when the running job and the budget allow
            return
        self._key, passage = key, splits[split][:PASSAGE_LENGTH]

        def show_losses(losses: Array) -> None:
            self._show_passage(decode_text(passage.targets), losses, is_list)
            self.caption.setText(
                f"{name}: mean loss {losses.mean():.2f} on these {len(losses):,} {split} characters. The loss is "
                f"−ln p. The strongest shade is a probability of {exp(-MAX_SHADED_LOSS):.1%} or less."
            )

        is_list = self._text.get_model().preprocessor.is_list
        self._jobs.start(LOSSES_JOB, lambda _: compute_character_losses(LanguageModel(run), passage), show_losses)

    def _show_passage(self, text: str, losses: Array, is_list: bool) -> None:
        """A list's items are set side by side, so that more of them are in view."""
        colors, scroll_position = theme.get_current(), self.passage.verticalScrollBar().value()
        fractions = np.nan_to_num(losses / MAX_SHADED_LOSS, nan=1).clip(0, 1)
        cursor, shade = QTextCursor(self.passage.document()), QTextCharFormat()
        self.passage.setUndoRedoEnabled(False)
        cursor.beginEditBlock()
        cursor.select(QTextCursor.SelectionType.Document)
        cursor.removeSelectedText()
        for character, fraction in zip(text, fractions.tolist(), strict=True):
            shade.setBackground(theme.mix_colors(colors.card, colors.get_series_color(1), 0.65 * fraction))
            cursor.insertText(character.replace("\n", "↵"), shade)
            if character == "\n":
                cursor.insertText("    " if is_list else "\n", QTextCharFormat())
        cursor.endEditBlock()
        self.passage.verticalScrollBar().setValue(scroll_position)
