"""The confusion matrix, and the examples in its selected cell."""

import numpy as np
from PySide6.QtWidgets import QHeaderView

from nnstudio.analysis.confusion import find_max_error_count
from nnstudio.analysis.rare_classes import format_rare_classes
from nnstudio.data.examples import Examples
from nnstudio.gui.input_views.registry import get_view_type
from nnstudio.gui.panels.errors.evaluation_view import EvaluationView
from nnstudio.gui.widgets import theme
from nnstudio.gui.widgets.controls import create_button
from nnstudio.gui.widgets.example_list import ExampleList
from nnstudio.gui.widgets.labels import MUTED, Label, format_tooltip
from nnstudio.gui.widgets.layout import create_column, create_row
from nnstudio.gui.widgets.table_view import CENTERED, Cell, Role, TableView
from nnstudio.nn.arrays import Array
from nnstudio.nn.module import Module
from nnstudio.tasks.classification import ClassEvaluation
from nnstudio.training.evaluation import evaluate_classes
from nnstudio.training.run import Run

MAX_STRETCHED_CLASSES = 16  # with more classes, the cells have a fixed size and the matrix scrolls


class ConfusionView(EvaluationView[ClassEvaluation]):
    job_name = "score"

    def build_widgets(self) -> None:
        self.matrix, self.examples, self.list_title = TableView("Confusion matrix"), ExampleList("Examples"), Label()
        self.caption = Label(role=MUTED, scale=0.88)
        self.matrix.setSelectionMode(TableView.SelectionMode.SingleSelection)
        self.matrix.verticalHeader().setMaximumWidth(120)
        self.matrix.selectionModel().selectionChanged.connect(self._list_examples)
        self.examples.selected.connect(lambda list_index: self.try_example(int(self._listed_indices[list_index])))
        self._listed_indices: Array = np.empty(0, np.intp)
        show_all_button = create_button("All", self.matrix.clearSelection, kind="link")
        list_header = create_row(self.list_title, show_all_button, expanding=self.list_title)
        list_column = create_column(list_header, self.examples, expanding=self.examples)
        self._content_layout = create_row(self.matrix, list_column)
        create_column(self._content_layout, self.caption, parent=self, spacing=4, expanding=self._content_layout)

    def evaluate_run(self, run: Run, examples: Examples, model: Module | None) -> ClassEvaluation:
        return evaluate_classes(run, examples, model)

    def list_notes(self, evaluation: ClassEvaluation) -> list[str]:
        rare_classes = format_rare_classes(evaluation, MAX_STRETCHED_CLASSES)
        return [rare_classes, "A row is the true class, and a column the prediction."]

    def show_evaluation(self, evaluation: ClassEvaluation | None) -> None:
        self.evaluation = evaluation
        classes = evaluation.predictions.classes if evaluation else ()
        counts = evaluation.compute_confusion_matrix() if evaluation else np.zeros((1, 1), int)
        max_error_count, colors = max(1, find_max_error_count(counts)), theme.get_current()

        def create_cell(true_index: int, predicted_index: int) -> Cell:
            count = int(counts[true_index, predicted_index])
            if true_index == predicted_index:
                color, opacity = colors.series[0], 0.22
            else:
                color, opacity = colors.series[1], 0.6 * (count / max_error_count) ** 0.6
            tooltip = f"{count:,} of class {classes[true_index]} predicted as {classes[predicted_index]}"
            return CENTERED | {
                Role.DisplayRole: str(count or ""),
                Role.BackgroundRole: theme.mix_colors(colors.card, color, opacity),
                Role.ToolTipRole: format_tooltip(tooltip),
            }

        self._content_layout.setStretch(0, 6 if len(classes) > 4 else 3)
        self._content_layout.setStretch(1, 5)
        self.matrix.set_contents(classes, classes, create_cell)
        self.matrix.horizontalHeader().setDefaultSectionSize(self.fontMetrics().horizontalAdvance("00000"))
        is_stretched = len(classes) <= MAX_STRETCHED_CLASSES
        for header in (self.matrix.horizontalHeader(), self.matrix.verticalHeader()):
            header.setSectionResizeMode(
                QHeaderView.ResizeMode.Stretch if is_stretched else QHeaderView.ResizeMode.Fixed
            )
        self._list_examples()

    def _list_examples(self) -> None:
        """List the examples in the selected cell, or all errors if no cell is selected."""
        view_type = get_view_type(self._preprocessor)
        if self.evaluation is None:
            self.list_title.clear()
            view_type.list_examples(self.examples, self._preprocessor, np.empty((0, 0)), str)
            return
        examples, predictions = self.evaluation.examples, self.evaluation.predictions
        cell = next(((index.row(), index.column()) for index in self.matrix.selectedIndexes()), None)
        indices = self._listed_indices = self.evaluation.rank_by_confidence(cell)
        title = f"{predictions.classes[cell[0]]} predicted as {predictions.classes[cell[1]]}" if cell else "Errors"
        self.list_title.setText(f"{title}: {len(indices):,}, most confident first")

        def format_caption(list_index: int) -> str:
            index = indices[list_index]
            return f"{predictions.classes[examples.targets[index]]} → {predictions.get_label(index)}"

        inputs = examples.inputs[indices[: ExampleList.MAX_ITEMS]]
        view_type.list_examples(self.examples, self._preprocessor, inputs, format_caption)
