"""The prediction for the current input: its text, and a bar for each class or the name of the target."""

from contextlib import suppress
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from nnstudio.analysis.number_recognition import MIN_DIGIT_OUTPUT
from nnstudio.gui.widgets.class_bars import ClassBars
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.labels import MUTED, PLAIN, ElidedLabel
from nnstudio.gui.widgets.layout import STRETCH, create_column, create_row
from nnstudio.nn.arrays import Array
from nnstudio.nn.outputs import OUTPUTS
from nnstudio.tasks.base import Predictions
from nnstudio.tasks.classification import ClassPredictions
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.run import Run


class PredictionSummary(NamedTuple):
    text: str = ""
    detail: str = ""
    outputs: Array | None = None  # (output_count,), for the bars
    is_low_confidence: bool = False
    is_long: bool = False  # whether `text` needs room for several characters, however short the output names are
    true_text: str = ""  # from `format_true_value`


def format_true_value(run: Run, label: str | None) -> str:
    """Return text such as "true: 21.5" if `run` is a regression and the input's `label` is a number, or else ""."""
    if label is not None and isinstance(run.task, RegressionTask):
        with suppress(ValueError):  # a class name, from an example of other data
            return f"true: {run.task.format_value(float(label))}"
    return ""


def summarize_prediction(
    predictions: Predictions, missing_text: str = "no prediction", uncertain_text: str = ""
) -> PredictionSummary:
    """Summarize the first of `predictions`.

    The detail is `missing_text` if there is no prediction, and `uncertain_text`, if given, when no class is likely.
    """
    if (label := predictions.get_label()) is None:
        return PredictionSummary(detail=missing_text)
    if not isinstance(predictions, ClassPredictions):
        return PredictionSummary(label, predictions.format_details())
    detail = _describe_confidence(predictions, uncertain_text)
    return PredictionSummary(label, detail, predictions.outputs[0], predictions.is_low_confidence(0))


def _describe_confidence(predictions: ClassPredictions, uncertain_text: str) -> str:
    confidence, runner_up = predictions.format_confidence(), predictions.find_runner_up()
    if not predictions.is_low_confidence(0):
        return f"{confidence}, or {runner_up}?" if runner_up else confidence
    if runner_up and predictions.outputs[0].max() > MIN_DIGIT_OUTPUT:
        return f"{confidence}, not sure: or {runner_up}?" if len(runner_up) < 3 else f"{confidence}, or {runner_up}?"
    return uncertain_text or f"{confidence}, not sure"


class PredictionDisplay(QWidget):
    """The card fixes its height. Otherwise the canvas would move under the pen as the prediction changes."""

    def __init__(self) -> None:
        super().__init__()
        self.prediction = describe_widget(ElidedLabel(scale=3, bold=True), "The prediction", object_name="prediction")
        self.detail = describe_widget(ElidedLabel(role=MUTED, scale=0.9), "", object_name="detail")
        self.bars = ClassBars()
        self._is_long = False
        self.prediction.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.prediction.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Ignored)
        self.bars.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.target_name = describe_widget(ElidedLabel(bold=True), "", object_name="target_name")
        self.true_value = describe_widget(ElidedLabel(role=MUTED, scale=0.9), "", object_name="true_value")
        self._target_area = QWidget()
        self._target_area.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        create_column(STRETCH, self.target_name, self.true_value, STRETCH, parent=self._target_area, spacing=0)
        top_row = create_row(self.prediction, self.bars, self._target_area, spacing=4, expanding=self.bars)
        top_row.setStretchFactor(self._target_area, 1)
        create_column(top_row, self.detail, parent=self, spacing=0, expanding=top_row)

    def show_prediction(self, run: Run, summary: PredictionSummary) -> None:
        output_names = run.task.output_names
        self.prediction.setText(summary.text)
        self.prediction.setForegroundRole(MUTED if summary.is_low_confidence else PLAIN)
        self.detail.setText(summary.detail)
        self.detail.setForegroundRole(PLAIN if summary.is_low_confidence else MUTED)
        task = run.task if isinstance(run.task, RegressionTask) else None
        self._is_long = summary.is_long or task is not None or max(map(len, output_names)) > 2
        self.bars.setVisible(task is None)
        self._target_area.setVisible(task is not None)
        if task is None:
            self.bars.set_values(output_names, summary.outputs, OUTPUTS[run.settings.output].description)
        else:
            self.target_name.setText(task.target_name if summary.text else "")
            self.true_value.show_text(summary.true_text)
        self._fit_prediction()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_prediction()

    def _fit_prediction(self) -> None:
        """Scale the prediction's font to the largest size that fits, whether it is 7, 2718 or “ankle boot”."""
        width = round(self.width() * (0.44 if self._is_long else 0.26))
        text_size = self.fontMetrics().size(0, self.prediction.text() or "8")
        height = self.height() - self.detail.sizeHint().height()
        scale = min(height / text_size.height(), 0.82 * width / max(1, text_size.width()))
        self.prediction.setFixedWidth(width)
        self.prediction.set_scale(max(0.8, int(10 * scale) / 10))
