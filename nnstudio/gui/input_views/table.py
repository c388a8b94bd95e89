"""The input view for tables: a form with one field for each column."""

from PySide6.QtWidgets import QWidget

from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.gui.input_views.base import ViewContext, format_label_caption
from nnstudio.gui.input_views.prediction_display import PredictionSummary, format_true_value
from nnstudio.gui.input_views.row_view import RowInput, RowInputView
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.labels import MUTED, ElidedLabel
from nnstudio.gui.widgets.layout import create_column
from nnstudio.gui.widgets.row_form import RowForm
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.run import Run


class TableInputView(RowInputView):
    title = "Try"

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context)
        self.form = RowForm()
        self.form.edited.connect(self._set_value)
        self._caption = describe_widget(ElidedLabel(role=MUTED, scale=0.88), "", object_name="row_caption")
        self.leading_widgets = [self._caption]
        create_column(self.form, parent=self)

    @staticmethod
    def supports(preprocessor: Preprocessor) -> bool:
        return isinstance(preprocessor, TabularPreprocessor)

    def show_input(self, run: Run) -> None:
        assert isinstance(run.preprocessor, TabularPreprocessor)
        self.form.show_row(run.preprocessor.columns, self.get_input(run))
        if (row := self._find_row(run)) is None:
            self._caption.setText("Typical")
        elif row.label is None:
            self._caption.setText("Your own")
        else:  # a true value is shown beside the prediction
            self._caption.setText(
                "From the data" if isinstance(run.task, RegressionTask) else format_label_caption(row.label)
            )

    def summarize_prediction(self, run: Run) -> PredictionSummary:
        return super().summarize_prediction(run)._replace(true_text=format_true_value(run, self.get_label(run)))

    def focus_input(self) -> None:
        if field := self.form.findChild(QWidget, "feature"):
            field.setFocus()

    def clear_input(self) -> None:
        self._set_row(None)

    def _set_value(self, column_index: int, value: float) -> None:
        run = self._context.active_network.run
        if self.supports(run.preprocessor):  # a field can still report an edit while the view is being replaced
            values = self.get_input(run).copy()
            values[column_index] = value
            self._set_row(RowInput(run.preprocessor, values))
