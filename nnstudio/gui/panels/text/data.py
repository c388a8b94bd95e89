"""The Data page for text: the splits, a passage of each, and the vocabulary."""

from PySide6.QtWidgets import QPlainTextEdit

from nnstudio.data.preprocessing.text import TextPreprocessor, decode_text
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.settings import SettingsModel
from nnstudio.gui.plots.run_charts import SPLIT_LABELS
from nnstudio.gui.widgets.controls import create_tab_bar, describe_widget
from nnstudio.gui.widgets.labels import MUTED, Label
from nnstudio.gui.widgets.layout import create_column, create_row
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.tasks.next_token import format_character

PASSAGE_LENGTH = 3000  # characters
VOCABULARY_NOTE = "␣ is a space, and ↵ a newline. Rare and unseen characters share one more token, \ufffd."


class TextDataPanel(LazyPanel):
    def __init__(self, data: DataModel, settings: SettingsModel) -> None:
        super().__init__()
        self._data, self._settings = data, settings
        settings.changed.connect(self.schedule_refresh)

    def build_widgets(self) -> None:
        self._title, self._notes, self._vocabulary_title = Label(bold=True), Label("", MUTED, 0.88), Label("", MUTED)
        self._tabs = create_tab_bar("Split", SPLIT_LABELS.values(), "minor_tabs")
        self._tabs.currentChanged.connect(self.schedule_refresh)
        self.passage = describe_widget(QPlainTextEdit(readOnly=True), "The start of the split", object_name="passage")
        self.vocabulary = describe_widget(QPlainTextEdit(readOnly=True), "Vocabulary", object_name="vocabulary")
        columns = create_row(
            create_column(self._tabs, self.passage, spacing=4),
            create_column(self._vocabulary_title, self.vocabulary, spacing=4),
        )
        columns.setStretch(0, 2)
        columns.setStretch(1, 1)
        create_column(self._title, columns, self._notes, parent=self, spacing=4, expanding=columns)

    def refresh(self) -> None:
        dataset, run = self._data.require_dataset(), self._settings.next_run
        if not dataset.is_text:
            return
        whole, boundary = dataset.train_validation, -dataset.validation_count
        splits = {"train": whole[:boundary], "validation": whole[boundary:], "test": dataset.test}
        splits = run.split_sizes.select_examples(dataset) if run else splits
        parts = [splits.get(split, whole[:0]) for split in SPLIT_LABELS]
        for index, label in enumerate(SPLIT_LABELS.values()):
            self._tabs.setTabText(index, f"{label} {len(parts[index]):,}")
        self._vocabulary_title.setFixedHeight(self._tabs.sizeHint().height())
        self._title.setText(dataset.format_summary())
        self._notes.setText(" ".join([*dataset.notes, VOCABULARY_NOTE]))
        _set_text(self.passage, decode_text(parts[self._tabs.currentIndex()].targets[:PASSAGE_LENGTH]))
        preprocessor = run.preprocessor if run else dataset.preprocessor.fit(parts[0])
        assert isinstance(preprocessor, TextPreprocessor)
        self._vocabulary_title.setText(f"Vocabulary: {len(preprocessor.vocabulary):,} tokens")
        _set_text(self.vocabulary, "  ".join(map(format_character, preprocessor.vocabulary[1:])))


def _set_text(view: QPlainTextEdit, text: str) -> None:
    if text != view.toPlainText():  # otherwise the scroll position is kept
        view.setPlainText(text)
