"""The base class of the views that show the active network's evaluation on its test examples."""

from typing import ClassVar

from nnstudio.analysis.ablation import build_ablated_model
from nnstudio.data.examples import Examples
from nnstudio.errors import InputError
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.budgeted_jobs import BudgetedJobs
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.error_log import format_error
from nnstudio.gui.models.input_model import InputModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.widgets.labels import Label
from nnstudio.gui.widgets.lazy_panel import LazyPanel
from nnstudio.nn.module import Module
from nnstudio.tasks.base import Evaluation
from nnstudio.training.run import Run


class EvaluationView[EvaluationType: Evaluation](LazyPanel):
    """A subclass creates `caption`, and implements the methods that raise NotImplementedError."""

    refresh_interval_ms = 1000
    job_name: ClassVar[str]
    caption: Label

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
        self.evaluation: EvaluationType | None = None
        self._evaluation_key: object = None  # (run id, ablated units, dataset) of the current or pending evaluation
        self._parameters: object = None
        self._preprocessor = active_network.run.preprocessor  # of the evaluated run
        for signal in (active_network.changed, data.changed):
            signal.connect(self._on_model_changed)

    def evaluate_run(self, run: Run, examples: Examples, model: Module | None) -> EvaluationType:
        """Called on a background thread. Without `model`, the run's own is used, and any cached features."""
        raise NotImplementedError

    def show_evaluation(self, evaluation: EvaluationType | None) -> None:
        """Set `self.evaluation`, and update every widget but `caption`."""
        raise NotImplementedError

    def list_notes(self, evaluation: EvaluationType) -> list[str]:
        """Return the sentences that follow the metrics in `caption`. Empty ones are skipped."""
        raise NotImplementedError

    def refresh(self) -> None:
        self._discard_stale_evaluation()
        if self._active_network.run.parameters is self._parameters:
            self.show_evaluation(self.evaluation)
        elif self._parameters is None or self._jobs.can_start(self.job_name):
            self._start_evaluation()
        else:
            self.schedule_refresh()  # retry when the running job and the budget allow

    def try_example(self, index: int) -> None:
        """Make example `index` of the evaluation the current input."""
        if self.evaluation:
            self._input_model.set_example(self.evaluation.examples, index, self._preprocessor)
            self._notifier.report_action("open-error")

    def _start_evaluation(self) -> None:
        run, ablated_units = self._active_network.run, self._active_network.ablated_units
        self._parameters = run.parameters
        model = build_ablated_model(run, ablated_units) if ablated_units else None
        title = self._active_network.name
        if run.is_active:
            title += f" at epoch {run.epoch:.1f}"
        if ablated_units:
            title += f", with {len(ablated_units)} ablated"

        def show_error(error: BaseException) -> None:
            self.show_evaluation(None)
            self.caption.setText(
                f"{title} cannot be scored here: {format_error(error)} Open the data that it was trained on."
            )

        def show_result(evaluation: EvaluationType) -> None:
            self.show_evaluation(evaluation)
            sentences = (f"{title}: {evaluation.format_summary()} on {examples_name}.", *self.list_notes(evaluation))
            self.caption.setText(" ".join(filter(None, sentences)))

        try:
            examples, examples_name = self._data.get_test_examples(run)
        except InputError as error:
            show_error(error)
            return
        self._jobs.start(self.job_name, lambda _: self.evaluate_run(run, examples, model), show_result, show_error)

    def _on_model_changed(self) -> None:
        if self.isVisible():
            self._discard_stale_evaluation()
        self.schedule_refresh()

    def _discard_stale_evaluation(self) -> None:
        """Clear the evaluation if its run, ablated units or dataset changed, so it is never shown for another."""
        run = self._active_network.run
        if (key := (run.id, self._active_network.ablated_units, self._data.current)) != self._evaluation_key:
            self._evaluation_key, self._parameters, self._preprocessor = key, None, run.preprocessor
            self._jobs.cancel(self.job_name)
            self.show_evaluation(None)
            self.caption.setText(f"Scoring {self._active_network.name}…")
