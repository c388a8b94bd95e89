"""Editing the points of a lesson's curve, which retrains the page's runs at once."""

from collections.abc import Sequence
from copy import replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from nnstudio.analysis.run_summaries import group_runs
from nnstudio.data.dataset import Dataset, load_dataset
from nnstudio.errors import InputError
from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.data import DataModel
from nnstudio.gui.models.lessons import LessonsModel
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.points import CURVE, PointsModel
from nnstudio.gui.models.runs import RunsModel
from nnstudio.progress import ProgressCallback
from nnstudio.training.control import TrainingControl
from nnstudio.training.planning import plan_run
from nnstudio.training.run import Run
from nnstudio.training.run_training import compute_final_parameters, train_run

PARAMETERS_JOB, HISTORY_JOB = "retrain parameters", "retrain history"
HISTORY_FIELDS = ("status", "epoch", "seconds", "history", "interim_history", "batch_history")


class LessonCurveModel(QObject):
    """The retrained runs are `RunsModel.previews`: they are shown, but never stored, and no claim is judged on them.

    A curve stays as it is until its new parameters are ready, and the next job then takes the latest points. Once the
    curves are current, each run is trained again with its history and metrics, which takes about four times as long.
    """

    changed = Signal()  # `is_active` or `split_names` may have changed

    def __init__(
        self,
        parent: QObject,
        lessons: LessonsModel,
        data: DataModel,
        runs: RunsModel,
        own_points: PointsModel,
        jobs: BackgroundJobs,
        notifier: Notifier,
    ) -> None:
        super().__init__(parent)
        self._lessons, self._data, self._runs, self._own_points, self._jobs = lessons, data, runs, own_points, jobs
        self.points = PointsModel(self, data, runs, notifier, CURVE, is_temporary=True)
        self._rejected_dataset: Dataset | None = None  # too few points to train on
        self._partial_ids: set[str] = set()  # of the previews that have new parameters, but no metrics yet
        lessons.page_changed.connect(self._discard_edits)
        for signal in (data.changed, runs.changed):
            signal.connect(self._retrain_stale_runs)

    @property
    def is_active(self) -> bool:
        """Whether a page of a lesson on a curve is showing."""
        lesson = self._lessons.current
        return bool(lesson and self._lessons.page and lesson.has_pages and lesson.source.curve_name)

    @property
    def split_names(self) -> tuple[str, ...]:
        """The splits whose points the page shows: the training split, and those of its plots. Empty means all."""
        lesson, page = self._lessons.current, self._lessons.page
        return ("train", *(page.splits or lesson.splits)) if lesson and page and self.is_active else ()

    def _discard_edits(self) -> None:
        self._own_points.restores_run_points = not self.is_active
        self.points.undo_stack, self.points.custom_source = [], None
        for key in (PARAMETERS_JOB, HISTORY_JOB):
            self._jobs.cancel(key)
        self._set_previews({})
        self.changed.emit()

    def _retrain_stale_runs(self) -> None:
        dataset, runs = self._data.current, self._runs
        if not (self.is_active and dataset and dataset.source.curve_name):
            return
        if runs.previews.keys() != self._filter_previews(runs.previews).keys():
            self._set_previews(runs.previews)  # calls this method again
            return
        if dataset is self._rejected_dataset or self._jobs.get_progress(PARAMETERS_JOB) is not None:
            return

        def is_stale(run: Run) -> bool:
            return bool(run.source.curve_name) and run.source != dataset.source and not run.is_active

        selected = [runs.selected] if runs.selected else []
        plotted = {run.id: run for run in (*selected, *(group.runs[0] for group in group_runs(runs.shown)))}
        incomplete = [run for run in (*plotted.values(), *runs.shown) if is_stale(run) or run.id in self._partial_ids]
        try:
            if stale := [run for run in plotted.values() if is_stale(run)]:
                self._jobs.cancel(HISTORY_JOB)
                pairs = [(run, plan_retraining(runs.by_id[run.id], dataset)) for run in stale]
                self._jobs.start(PARAMETERS_JOB, partial(_refit_parameters, pairs, dataset), self._show_parameters)
            elif incomplete and self._jobs.get_progress(HISTORY_JOB) is None:
                planned = plan_retraining(runs.by_id[incomplete[0].id], dataset)
                self._jobs.start(HISTORY_JOB, partial(_train_to_end, planned, dataset), self._show_complete_run)
        except InputError:  # too few points; the last curves stay
            self._rejected_dataset = dataset

    def _show_parameters(self, retrained: list[Run]) -> None:
        self._partial_ids |= {run.id for run in retrained}
        self._set_previews(self._runs.previews | {run.id: run for run in retrained})
        self._retrain_stale_runs()

    def _show_complete_run(self, run: Run) -> None:
        self._partial_ids.discard(run.id)
        self._set_previews(self._runs.previews | {run.id: run})
        self._retrain_stale_runs()

    def _set_previews(self, previews: dict[str, Run]) -> None:
        previews = self._filter_previews(previews) if previews else {}
        self._partial_ids &= previews.keys()
        self._runs.set_previews(previews)

    def _filter_previews(self, previews: dict[str, Run]) -> dict[str, Run]:
        """Drop the previews of runs that were deleted, or were themselves trained on the current points."""
        source, runs_by_id = self._data.require_dataset().source, self._runs.by_id
        return {key: run for key, run in previews.items() if key in runs_by_id and runs_by_id[key].source != source}


def plan_retraining(run: Run, dataset: Dataset) -> Run:
    """Plan `run` again, under the same id, with each split resized by the points that `dataset` adds or lacks."""
    settings, original = run.settings, load_dataset(run.source)
    added_validation_count = dataset.validation_count - original.validation_count
    added_train_count = len(dataset.train_validation) - len(original.train_validation) - added_validation_count
    validation_size = settings.validation_size and max(0, settings.validation_size + added_validation_count)
    sizes = {
        "validation_size": validation_size,
        "train_size": settings.train_size and max(1, settings.train_size + added_train_count),
        "test_size": settings.test_size and min(settings.test_size, len(dataset.test)),
    }
    planned = plan_run(settings.with_changes(sizes), dataset, family=run.family, group=run.group, variant=run.variant)
    return replace(planned, id=run.id, created=run.created, name=run.name)


def _refit_parameters(pairs: Sequence[tuple[Run, Run]], dataset: Dataset, progress: ProgressCallback) -> list[Run]:
    """For each shown run and its planned retraining, return the latter's final parameters with the former's history."""
    refitted = []
    for shown, planned in pairs:
        parameters = compute_final_parameters(planned, dataset, progress)
        if parameters is None:
            refitted.append(_train_to_end(planned, dataset, progress))
        else:
            history = {name: getattr(shown, name) for name in HISTORY_FIELDS}
            refitted.append(replace(planned, parameters=parameters, **history))
    return refitted


def _train_to_end(run: Run, dataset: Dataset, progress: ProgressCallback) -> Run:
    for snapshot in train_run(run, dataset, TrainingControl(), core_count=1):
        progress(snapshot.progress_fraction)  # raises if the job was cancelled
    return snapshot
