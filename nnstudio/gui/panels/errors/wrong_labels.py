"""The training examples whose labels were corrupted by label noise, and the model's predictions for them."""

import numpy as np

from nnstudio.gui.input_views.registry import get_view_type
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.budgeted_jobs import BudgetedJobs
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.input_model import InputModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.example_list import ExampleList
from nnstudio.gui.widgets.labels import MUTED, Label
from nnstudio.gui.widgets.layout import create_column
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.nn.arrays import Array
from nnstudio.tasks.classification import ClassEvaluation
from nnstudio.training.label_noise import evaluate_mislabeled
from nnstudio.training.run import Run

EVALUATION_JOB = "wrong labels"
CAPTION = "“3: 7” was labelled 3, and is predicted as 7. “3 ♥” is predicted as its wrong label: it is memorised."


class WrongLabelsView(LazyPanel):
    refresh_interval_ms = 400

    def __init__(
        self,
        active_network: ActiveNetworkModel,
        data: DataModel,
        input_model: InputModel,
        jobs: BudgetedJobs,
        notifier: Notifier,
    ) -> None:
        super().__init__()
        self._active_network, self._data, self._input_model, self._jobs = active_network, data, input_model, jobs
        self._notifier = notifier
        self._result: tuple[Run, ClassEvaluation] | None = None
        for signal in (active_network.changed, data.changed):
            signal.connect(self.schedule_refresh)

    def build_widgets(self) -> None:
        self.summary = describe_widget(Label(bold=True), "", object_name="by_heart")
        self.examples = ExampleList("Mislabelled examples")
        self.examples.selected.connect(self._select_example)
        caption = Label(CAPTION, MUTED, scale=0.88)
        create_column(self.summary, self.examples, caption, parent=self, spacing=4, expanding=self.examples)

    def refresh(self) -> None:
        run, name = self._active_network.run, self._active_network.name
        dataset = self._data.find_run_dataset(run)
        is_update = self._result is not None and self._result[0].id == run.id
        if dataset is None or not run.settings.label_noise:
            self._jobs.cancel(EVALUATION_JOB)
            self._result = None
            self.summary.setText("Select a run with label noise, and open its data.")
            get_view_type(run.preprocessor).list_examples(self.examples, run.preprocessor, np.empty((0, 0)), str)
        elif self._result and run is self._result[0]:
            return
        elif self._jobs.is_running(EVALUATION_JOB) or (is_update and not self._jobs.can_start(EVALUATION_JOB)):
            self.schedule_refresh()  # retry when the running job and the budget allow
        else:
            self._jobs.start(
                EVALUATION_JOB,
                lambda _: evaluate_mislabeled(run, dataset),
                lambda result: self._show_evaluation(run, name, *result),
            )

    def _show_evaluation(self, run: Run, name: str, evaluation: ClassEvaluation, true_labels: Array) -> None:
        """Show `evaluation`, whose targets are the corrupted labels: a correct prediction is a memorised one."""
        self._result = run, evaluation
        examples, predictions = evaluation.examples, evaluation.predictions
        example_count = max(1, len(examples))
        self.summary.setText(
            f"{name}, epoch {int(run.epoch)}: {evaluation.correct_count / example_count:.0%} memorised, "
            f"{np.count_nonzero(predictions.class_indices == true_labels) / example_count:.0%} still correct"
        )

        def format_caption(index: int) -> str:
            label = predictions.classes[examples.targets[index]]
            is_memorized = predictions.class_indices[index] == examples.targets[index]
            return f"{label} ♥" if is_memorized else f"{label}: {predictions.get_label(index)}"

        get_view_type(run.preprocessor).list_examples(self.examples, run.preprocessor, examples.inputs, format_caption)

    def _select_example(self, index: int) -> None:
        if self._result:
            run, evaluation = self._result
            self._input_model.set_example(evaluation.examples, index, run.preprocessor)
            self._notifier.report_action("open-error")
