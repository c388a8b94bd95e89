"""The scores and losses of a perfect and of a constant prediction. A task needs a function here to get a diagnosis."""

from dataclasses import dataclass
from functools import lru_cache, singledispatch
from math import log, sqrt
from statistics import NormalDist

import numpy as np

from nnstudio.nn.arrays import Array
from nnstudio.nn.cost_list import find_cost
from nnstudio.tasks.base import Task
from nnstudio.tasks.classification import ClassificationTask
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.run import Run

LOGIT_MARGINS = (1, 2, 4, 8, 16)  # the magnitudes of the logits that are tried as a perfect prediction
NORMAL_QUANTILES = np.array([NormalDist().inv_cdf((index + 0.5) / 200) for index in range(200)])
PERFECT_SIGMA_RATIO = 0.1  # the Gaussian cost has no minimum, so a σ of this times the target's stands for perfect


@dataclass(frozen=True)
class TaskReference:
    """A score is a value of the task's first metric. The baseline is the best constant prediction."""

    perfect_score: float
    baseline_score: float
    baseline_deviation: float  # the standard deviation of the baseline's score on one example
    perfect_loss: float
    baseline_loss: float
    baseline_label: str  # completes "no better than …"
    has_noise: bool = False  # whether even the best model is expected to keep a large loss, which varies by example
    is_loss_logarithmic: bool = False  # whether the loss is ln σ plus a constant, and so has no lower bound


def get_task_reference(run: Run) -> TaskReference | None:
    return _get_cached_reference(run.task, run.settings.cost, run.settings.output)


@lru_cache(maxsize=256)
def _get_cached_reference(task: Task, cost: str, output: str) -> TaskReference | None:
    return compute_task_reference(task, cost, output)


@singledispatch
def compute_task_reference(task: Task, cost: str, output: str) -> TaskReference | None:
    """Return None for a type of task that has no registered implementation."""
    return None


@compute_task_reference.register
def _compute_classification_reference(task: ClassificationTask, cost: str, output: str) -> TaskReference:
    """The baseline outputs the class frequencies. Class 0 stands for the majority; the others are equally frequent."""
    class_count, loss = task.output_count, find_cost(cost).outputs[output].loss
    majority_fraction = 1 / class_count if task.baseline is None else task.baseline
    majority_y, minority_y = task.encode_targets(np.array([0, class_count - 1]))

    def compute_loss(z: Array, y: Array) -> float:
        return float(loss.compute_value(z[None].astype(np.float32), y[None])[0])

    frequencies = np.full(class_count, (1 - majority_fraction) / max(1, class_count - 1))
    frequencies[0] = majority_fraction
    frequencies = frequencies.clip(1e-6, 1 - 1e-6)
    logits_by_output = {"softmax": np.log(frequencies), "sigmoid": np.log(frequencies / (1 - frequencies))}
    baseline_z = logits_by_output.get(output, frequencies)
    candidates = [majority_y, *(margin * (2 * majority_y - 1) for margin in LOGIT_MARGINS)]
    with np.errstate(all="ignore"):
        perfect_loss = float(np.fmin.reduce([compute_loss(z, majority_y) for z in candidates]))
        majority_loss, minority_loss = compute_loss(baseline_z, majority_y), compute_loss(baseline_z, minority_y)
    return TaskReference(
        perfect_score=1,
        baseline_score=majority_fraction,
        baseline_deviation=sqrt(majority_fraction * (1 - majority_fraction)),
        perfect_loss=perfect_loss,
        baseline_loss=majority_fraction * majority_loss + (1 - majority_fraction) * minority_loss,
        baseline_label="naming the commonest class",
    )


@compute_task_reference.register
def _compute_regression_reference(task: RegressionTask, cost: str, output: str) -> TaskReference | None:
    """The baseline predicts the training mean. Its loss is that of normally distributed targets."""
    if not task.baseline:
        return None
    loss = find_cost(cost).outputs[output].loss
    spread = task.baseline if task.target_std == 1 else 1  # of y; the targets of a curve are not standardised
    y = np.repeat(spread * NORMAL_QUANTILES[:, None], task.output_count, axis=1)
    baseline_z = np.zeros_like(y)
    baseline_z[:, 1:] = log(spread)  # ln σ, if the model predicts it
    with np.errstate(all="ignore"):
        baseline_loss, exact_loss = (float(loss.compute_value(z, y).mean()) for z in (baseline_z, y))
    return TaskReference(
        perfect_score=0,
        baseline_score=task.baseline,
        baseline_deviation=task.baseline / 2,
        perfect_loss=baseline_loss + log(PERFECT_SIGMA_RATIO) if task.predicts_sigma else exact_loss,
        baseline_loss=baseline_loss,
        baseline_label="always predicting the mean",
        has_noise=True,
        is_loss_logarithmic=task.predicts_sigma,
    )
