"""A label under the run list, with the baseline and the recall of rare classes for the active run."""

from nnstudio.analysis.rare_classes import format_rare_classes
from nnstudio.data.dataset import Dataset
from nnstudio.gui.models.active_network import ActiveNetworkModel
from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.widgets.controls import describe_widget
from nnstudio.gui.widgets.labels import Label
from nnstudio.tasks.classification import ClassificationTask
from nnstudio.training.data_matching import matches_training_data
from nnstudio.training.evaluation import evaluate_classes
from nnstudio.training.run import Run

EVALUATION_JOB = "rare classes"
MAX_CLASS_COUNT = 3  # the Errors tab lists more


class RareClassesLabel(Label):
    def __init__(self, active_network: ActiveNetworkModel, data: DataModel, jobs: BackgroundJobs) -> None:
        super().__init__(scale=0.85)
        describe_widget(self, "", object_name="rare_classes")
        self._active_network, self._data, self._jobs = active_network, data, jobs
        self._evaluation_key: object = None
        self.hide()
        for signal in (active_network.changed, data.changed):
            signal.connect(self._start_evaluation)

    def _start_evaluation(self) -> None:
        run, dataset = self._active_network.run, self._data.current
        if (key := (run.id, run.status, run.parameters is None, dataset)) == self._evaluation_key:
            return
        self._evaluation_key = key
        self._jobs.cancel(EVALUATION_JOB)
        self.show_text("")
        if dataset is None or run.is_active or run.parameters is None or run is self._active_network.fallback_run:
            return
        self._jobs.start(EVALUATION_JOB, lambda _: _describe_rare_classes(run, dataset), self.show_text)


def _describe_rare_classes(run: Run, dataset: Dataset) -> str:
    """Return the label's text, or "" unless `run` was trained on `dataset` and a rare class is in its test split."""
    if not (isinstance(run.task, ClassificationTask) and run.split_sizes.test and matches_training_data(run, dataset)):
        return ""
    if not run.task.rare_class_indices:
        return ""
    examples = run.split_sizes.select_examples(dataset)["test"]
    evaluation = evaluate_classes(run, examples)
    recalls = format_rare_classes(evaluation, MAX_CLASS_COUNT)
    return recalls and f"Test: {evaluation.correct_count:,} of {len(examples):,} right. {recalls}"
