"""The text and the fraction that the toolbar shows for the progress of training."""

from collections.abc import Iterable
from typing import NamedTuple

from nnstudio.analysis.diagnosis import diagnose_run
from nnstudio.data.dataset import Dataset
from nnstudio.formatting import format_count, pluralize
from nnstudio.gui.models.runs import RunsModel
from nnstudio.gui.models.training_queue import TrainingQueue
from nnstudio.tasks.classification import ACCURACY
from nnstudio.tasks.next_token import NextTokenTask
from nnstudio.training.run import Run


class TrainingProgress(NamedTuple):
    stage: str
    details: str
    fraction: float | None = None


def describe_progress(queue: TrainingQueue, runs: RunsModel) -> TrainingProgress | None:
    """Return None if nothing is training, and no run is selected or plotted."""
    if queue.is_busy:
        return _describe_active_training(queue, runs.assignment_run_ids)
    run = runs.selected or next(reversed(runs.shown), None)
    if run is None:
        return None
    if run.epoch < 1:
        amount = format_count(run.step_count, "step")
    else:
        amount = f"{round(run.epoch, 1):g} {pluralize('epoch', run.epoch)}"
    score = _format_test_score(run, f"test {run.preprocessor.example_noun} right")
    score = "" if run.id in runs.assignment_run_ids else score
    restored = "" if run.restored_epoch is None else f"kept epoch {run.restored_epoch}"
    unsaved = "not saved" if run.id in runs.store.failures else ""
    stage = _join_phrases([f"{run.status.capitalize()} after {amount}", unsaved or _format_diagnosis(run)])
    return TrainingProgress(stage, _join_phrases([score, restored, _format_duration(run.seconds)]))


def suggest_first_action(dataset: Dataset | None) -> TrainingProgress:
    if dataset is None or dataset.is_mnist:
        return TrainingProgress("Draw a digit, or press Train", "Training takes a few seconds")
    return TrainingProgress("Press Train", "to watch a network learn")


def _describe_active_training(queue: TrainingQueue, assignment_run_ids: set[str]) -> TrainingProgress:
    runs = queue.current_runs
    if queue.is_stopping:
        return TrainingProgress("Stopping…", "Scoring what it has learnt")
    for feature_progress in (run.feature_progress for run in runs if run.is_active):
        if feature_progress is not None:
            return TrainingProgress("Computing the features", f"{feature_progress:.0%}, once only", feature_progress)
    work = [run.settings.epochs * run.split_sizes.epoch_size for run in runs]
    fraction = sum(run.progress_fraction * amount for run, amount in zip(runs, work, strict=True)) / sum(work)
    if len(runs) > 1:
        stage, details = [f"{sum(not run.is_active for run in runs)} of {len(runs)} runs done"], []
    else:
        [run] = runs
        prefix = f"step {run.step_count:,}, in epoch" if queue.is_paused else "Epoch"
        stage = [f"{prefix} {run.current_epoch} of {run.last_epoch}", _format_diagnosis(run)]
        details = [_format_test_score(run, f"right in epoch {len(run.history)}'s test")]
        details = [] if run.id in assignment_run_ids else details
    if fraction and not queue.is_paused and not queue.is_rate_limited:
        speed = sum(_compute_speed(run) for run in runs if run.status == "running")
        details += [
            f"{float(f'{speed:.2g}'):,.0f} {runs[0].preprocessor.example_noun}/s",
            f"{_format_duration(queue.elapsed_seconds * (1 / fraction - 1))} left",
        ]
    if queue.waiting_count:
        details.append(f"{queue.waiting_count} more in the queue")
    return TrainingProgress("Paused: " * queue.is_paused + _join_phrases(stage), _join_phrases(details), fraction)


def _compute_speed(run: Run) -> float:
    """Return the examples per second or, for a transformer, whose examples are windows, their characters per second."""
    sizes = run.split_sizes
    return run.examples_per_second * (sizes.train / sizes.sequences if sizes.sequences else 1)


def _format_test_score(run: Run, count_suffix: str) -> str:
    """Return the task's main test metric, or "" if there is none yet. An accuracy is a count, then `count_suffix`."""
    metric, test_size = run.task.main_metric, run.split_sizes.test
    if isinstance(run.task, NextTokenTask) and (loss := run.get_final_metric("validation_loss")) is not None:
        return f"validation loss {metric.format_value(loss)}"
    if (value := run.get_final_metric(f"test_{metric.name}")) is None:
        return ""
    if metric == ACCURACY:
        return f"{round(value * test_size):,} of {test_size:,} {count_suffix}"
    return f"test {metric.label} {metric.format_value(value)}"


def _format_diagnosis(run: Run) -> str:
    diagnosis = diagnose_run(run)
    return diagnosis.summary if diagnosis else ""


def _join_phrases(phrases: Iterable[str]) -> str:
    return " · ".join(filter(None, phrases))


def _format_duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(1, seconds):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
