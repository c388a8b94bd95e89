"""A run's diagnosis: what its history shows, and which settings to change next."""

from dataclasses import dataclass, replace
from math import isclose
from typing import Literal

import numpy as np

from nnstudio.analysis.advice import Advice, Cause, advise_default_rate, choose_advice
from nnstudio.analysis.curve_statistics import CurveStatistics
from nnstudio.analysis.task_references import TaskReference, get_task_reference
from nnstudio.formatting import format_count
from nnstudio.tasks.next_token import NextTokenTask
from nnstudio.training.run import Run

TEXT_LOSS_TOLERANCE = 0.01  # a smaller relative change of a language model's loss counts as none
MIN_RELIABLE_SPLIT_SIZE = 10  # with fewer held-out examples, a single one can decide the diagnosis


@dataclass(frozen=True)
class Diagnosis:
    kind: Literal["guessing", "overfitting", "improving", "levelled-off"]
    summary: str
    observation: str  # what the curves show
    advice: Advice

    def format_text(self) -> str:
        return f"{self.summary.capitalize()}. {self.observation} {self.advice.format_text()}"


def get_held_out_split(run: Run) -> str:
    return "validation" if run.split_sizes.validation else "test"


def get_baseline_score(run: Run) -> float | None:
    """Return the task's first metric for the best constant prediction, or None if it is unknown."""
    reference = get_task_reference(run)
    return reference.baseline_score if reference else run.task.baseline


def find_best_epoch(run: Run) -> int | None:
    """Return the epoch with the best validation score, or None without one. Test scores must not select an epoch."""
    metric = run.task.main_metric
    scores = run.history[f"validation_{metric.name}"]
    if not len(scores) or not np.isfinite(scores).all():
        return None
    return int(scores.argmax() if metric.higher_is_better else scores.argmin()) + 1


def diagnose_run(run: Run) -> Diagnosis | None:
    """Return None if `run` has too few epochs to judge, has diverged or failed, or its task has no reference.

    Nor has a run with custom code a diagnosis, since the advice is about settings.
    """
    diagnosis, split = _diagnose_history(run), get_held_out_split(run)
    if diagnosis and (size := getattr(run.split_sizes, split)) < MIN_RELIABLE_SPLIT_SIZE:
        caveat = f"With only {format_count(size, f'{split} example')}, that may be chance."
        return replace(diagnosis, observation=f"{diagnosis.observation} {caveat}")
    return diagnosis


def _diagnose_history(run: Run) -> Diagnosis | None:
    epoch_count, split, reference = len(run.history), get_held_out_split(run), get_task_reference(run)
    if not epoch_count or run.status in ("diverged", "failed") or run.custom:
        return None
    if reference is None:
        return _diagnose_language_model(run, split) if isinstance(run.task, NextTokenTask) else None
    if reference.baseline_score == reference.perfect_score:  # the held-out examples are all of one class
        return None
    statistics = CurveStatistics.from_run(run, split, reference)
    advice = choose_advice(run, statistics)
    if statistics.is_at_baseline:
        return Diagnosis("guessing", "guessing", _compare_with_baseline(run, statistics, reference), advice)
    if epoch_count < 2:
        return None
    if epoch := statistics.find_overfitting_epoch():
        observation = f"The {split} loss has risen while the training loss fell."
        return Diagnosis("overfitting", f"overfitting since epoch {epoch}", observation, advice)
    if statistics.has_noise and statistics.has_loss_gap:
        return Diagnosis("overfitting", "overfitting", f"The {split} loss is far above the training loss.", advice)
    if epoch := statistics.find_collapse_epoch():
        observation = "Both losses are far above what they were."
        return Diagnosis("levelled-off", f"worse since epoch {epoch}", observation, advice)
    if statistics.has_stayed_perfect and epoch_count >= 8:
        return Diagnosis("levelled-off", "levelled off", f"It gets every {split} example right.", advice)
    if statistics.is_falling(statistics.held_out_losses):
        return Diagnosis("improving", "still improving", f"The {split} loss is still falling.", advice)
    return Diagnosis("levelled-off", "levelled off", f"The {split} loss has almost stopped falling.", advice)


def _diagnose_language_model(run: Run, split: str) -> Diagnosis | None:
    """Text is never predicted perfectly, so only the held-out loss and the commonest character are references."""
    losses, accuracy = run.history[f"{split}_loss"], run.history[f"{split}_accuracy"][-1]
    if accuracy <= (run.task.baseline or 0):
        observation = f"{accuracy:.1%} is no better than naming the commonest character."
        return Diagnosis("guessing", "guessing", observation, advise_default_rate(run.settings))
    if len(losses) < 2:
        return None
    if losses[-1] > (1 + TEXT_LOSS_TOLERANCE) * losses.min():
        epoch = int(losses.argmin()) + 1
        observation = f"The {split} loss was lowest after epoch {epoch}."
        advice = Advice(Cause.OVERFITTING, {"epochs": str(epoch)})
        return Diagnosis("overfitting", f"overfitting since epoch {epoch}", observation, advice)
    if losses[-1] < (1 - TEXT_LOSS_TOLERANCE) * losses[-2]:
        advice = Advice(Cause.TOO_FEW_EPOCHS, {"epochs": str(2 * run.settings.epochs)})
        return Diagnosis("improving", "still improving", f"The {split} loss is still falling.", advice)
    observation = f"The {split} loss has almost stopped falling."
    return Diagnosis("levelled-off", "levelled off", observation, Advice(Cause.CONVERGED))


def _compare_with_baseline(run: Run, statistics: CurveStatistics, reference: TaskReference) -> str:
    score, baseline = statistics.held_out_score, statistics.baseline_score
    is_equal = isclose(score, baseline, rel_tol=0.01 if reference.has_noise else 1e-5)
    comparison = "no better" if is_equal else "hardly better" if score > baseline else "worse"
    metric, sign = run.task.metrics[0], statistics.score_sign
    score_text, baseline_text = (metric.format_value(sign * value, is_short=True) for value in (score, baseline))
    prefix = "" if metric.is_fraction else f"{metric.label} "
    return f"{prefix}{score_text} is {comparison} than {reference.baseline_label} ({baseline_text})."
