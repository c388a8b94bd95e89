from copy import replace
from typing import ClassVar

import numpy as np
import pytest

from nnstudio.analysis.diagnosis import diagnose_run, find_best_epoch
from nnstudio.analysis.run_summaries import format_run_scores
from nnstudio.analysis.task_references import compute_task_reference
from nnstudio.tasks.base import Metric
from nnstudio.tasks.classification import ClassificationTask
from nnstudio.training.history import create_history
from tests.helpers import plan_small_run

FALLING = [1, 0.6, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05]


class ErrorRateTask(ClassificationTask):
    """Classification, scored by 1 − accuracy."""

    metrics: ClassVar = (Metric("error", "Error", higher_is_better=False),)


@compute_task_reference.register
def compute_error_rate_reference(task: ErrorRateTask, cost, output):
    reference = compute_task_reference(
        ClassificationTask(classes=task.classes, baseline=1 - task.baseline), cost, output
    )
    return replace(reference, perfect_score=0, baseline_score=task.baseline)


def make_run_with_curves(dataset, losses, score=0.9, train_losses=FALLING, task=None):
    run = plan_small_run(dataset)
    task = task or run.task
    history = create_history(task, 2, len(losses))
    history["validation_loss"], history[f"validation_{task.metrics[0].name}"] = losses, score
    history["train_loss"] = train_losses[: len(losses)]
    return replace(run, task=task, history=history, status="finished")


@pytest.mark.parametrize(
    ("losses", "expected_summary"),
    [
        ([], None),
        ([1], None),
        (FALLING, "still improving"),
        ([1, 0.5, 0.4, 0.39, 0.4, 0.39, 0.4, 0.39], "levelled off"),
        ([1, 0.5, 0.4, 0.39, 0.39, 0.39, 0.39, 0.6], "levelled off"),  # one outlier
        ([1, 0.5, 0.4, 0.42, 0.45, 0.5, 0.55, 0.6], "overfitting since epoch 3"),
    ],
)
def test_diagnosis_of_synthetic_curves(small_mnist, losses, expected_summary):
    diagnosis = diagnose_run(make_run_with_curves(small_mnist, losses))
    assert (diagnosis and diagnosis.summary) == expected_summary


def test_a_rise_in_both_losses_is_not_overfitting(small_mnist):
    rising = [1, 0.5, 0.4, 0.5, 0.6, 0.7]
    assert diagnose_run(make_run_with_curves(small_mnist, rising, train_losses=rising)).kind == "levelled-off"


def test_a_collapsed_run_is_not_reported_as_improving(small_mnist):
    losses = [1, 0.5, 0.4, 0.3, 9, 8, 7, 6]
    assert diagnose_run(make_run_with_curves(small_mnist, losses, train_losses=losses)).summary == "worse since epoch 4"


def test_a_diagnosis_from_a_few_examples_says_so(small_mnist):
    run = make_run_with_curves(small_mnist, FALLING, score=1)
    assert "chance" not in diagnose_run(run).format_text()
    run = replace(run, split_sizes=run.split_sizes.model_copy(update={"validation": 3}))
    assert "With only 3 validation examples" in diagnose_run(run).format_text()


@pytest.mark.parametrize("batch_norm", [False, True])
def test_vanishing_gradients_are_diagnosed_only_without_batch_normalization(small_mnist, batch_norm):
    run = make_run_with_curves(small_mnist, [2, 1.5], train_losses=[2, 1.5])
    run.history["gradient_norm"] = 0.003, 0.25
    changes = {"hidden": (8, 8, 8), "activation": "sigmoid", "batch_norm": batch_norm}
    diagnosis = diagnose_run(replace(run, settings=run.settings.model_copy(update=changes)))
    assert (diagnosis.advice.cause == "vanishing-gradients") != batch_norm


def test_the_baseline_is_the_majority_class(small_mnist):
    run = make_run_with_curves(small_mnist, [1], score=0.9)
    assert run.task.baseline == np.bincount(small_mnist.train_validation.targets[500:]).max() / 100
    assert diagnose_run(run) is None
    assert diagnose_run(replace(run, task=replace(run.task, baseline=0.89))).kind == "guessing"


def test_the_best_epoch_has_the_highest_validation_accuracy(small_mnist):
    assert find_best_epoch(make_run_with_curves(small_mnist, [1, 1, 1], score=[0.5, 0.9, 0.7])) == 2


@pytest.mark.parametrize(
    ("error", "expected_text"),
    [
        (0.9, "0.9 is worse than naming the commonest class (0.8)"),
        (0.79, "0.79 is hardly better than"),
        (0.1, "Still improving"),
        (0, "It gets every validation example right"),
    ],
)
def test_diagnosis_follows_a_metric_for_which_lower_is_better(small_mnist, error, expected_text):
    task = ErrorRateTask(classes=small_mnist.classes, baseline=0.8)
    assert expected_text in diagnose_run(make_run_with_curves(small_mnist, FALLING, error, task=task)).format_text()


def test_held_out_examples_of_one_class_give_no_diagnosis(small_mnist):
    task = plan_small_run(small_mnist).task.model_copy(update={"baseline": 1.0})
    assert diagnose_run(make_run_with_curves(small_mnist, FALLING, score=1, task=task)) is None


def test_best_epoch_and_summary_use_the_first_metric_of_the_task(small_mnist):
    task = ErrorRateTask(classes=small_mnist.classes, baseline=0.8)
    run = make_run_with_curves(small_mnist, [1, 1, 1], [0.5, 0.9, 0.3], task=task)
    assert find_best_epoch(run) == 3
    assert format_run_scores(replace(run, metrics={"validation_error": 0.3})) == ["Error 0.3", "", ""]
