import re
from copy import replace

import numpy as np
import pytest

from nnstudio.analysis.advice import REGRESSION_CAUSE_TEXTS, Cause
from nnstudio.analysis.diagnosis import diagnose_run
from nnstudio.analysis.loss_scale import compute_loss_ceiling, get_loss_floor
from nnstudio.analysis.task_references import compute_task_reference
from nnstudio.tasks.regression import RegressionTask
from tests.tasks.test_regression import create_table, load_curve, train


def create_noisy_table(signal=1, scale=1):
    """Half of the variance is noise, if `signal` is 1."""
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(420, 8))
    return create_table(inputs, scale * (signal * inputs[:, 0] + rng.normal(size=420)))


@pytest.mark.parametrize(
    ("cost", "expected_loss"), [("quadratic", 0.5), ("absolute", (2 / np.pi) ** 0.5), ("gaussian", 0.5)]
)
def test_baseline_loss_is_that_of_a_standard_normal_target(cost, expected_loss):
    task = RegressionTask(target_std=30, baseline=31, predicts_sigma=cost == "gaussian")
    assert compute_task_reference(task, cost, "linear").baseline_loss == pytest.approx(expected_loss, rel=0.01)


@pytest.mark.parametrize("scale", [1e-4, 1e6])
def test_noise_alone_is_no_fault(scale):
    diagnosis = diagnose_run(train(create_noisy_table(scale=scale), "quick"))
    assert (diagnosis.kind, diagnosis.advice.cause) == ("levelled-off", Cause.CONVERGED)


@pytest.mark.parametrize(("name", "cost"), [("sine", "gaussian"), ("outliers", "quadratic"), ("uneven", "absolute")])
def test_fitted_curve_has_no_fault(name, cost):
    diagnosis = diagnose_run(train(load_curve(name), cost=cost))
    assert (diagnosis.kind, diagnosis.advice.cause) == ("levelled-off", Cause.CONVERGED)


@pytest.mark.parametrize(
    ("changes", "kind", "cause"),
    [
        ({"init": "zeros"}, "guessing", Cause.SYMMETRIC_WEIGHTS),
        ({"l2": 1000}, "guessing", Cause.TOO_REGULARIZED),
        ({"learning_rate": 3, "schedule": "constant"}, "guessing", Cause.RATE_TOO_HIGH),
        ({"learning_rate": 1e-7, "cost": "gaussian"}, "guessing", Cause.RATE_TOO_LOW),
        ({"l2": 0, "activation": "relu"}, "overfitting", Cause.OVERFITTING),
        ({"l2": 0, "activation": "relu", "cost": "gaussian"}, "overfitting", Cause.OVERFITTING),
        ({"learning_rate": 0.0005, "schedule": "constant", "epochs": 4}, "improving", Cause.TOO_FEW_EPOCHS),
    ],
)
def test_broken_run_is_diagnosed(changes, kind, cause):
    diagnosis = diagnose_run(train(create_noisy_table(), "quick", validation_size=100, **changes))
    assert (diagnosis.kind, diagnosis.advice.cause) == (kind, cause)


def test_unrelated_target_is_no_better_than_the_mean():
    diagnosis = diagnose_run(train(create_noisy_table(signal=0), "quick"))
    assert re.match(r"RMSE [\d.]+ is .* than always predicting the mean", diagnosis.observation)
    assert diagnosis.advice.cause == Cause.UNINFORMATIVE_INPUTS


def test_memorized_points_are_overfitting_even_at_the_baseline():
    run = train(create_noisy_table(signal=0), "quick", l2=0, activation="relu")
    assert run.metrics["validation_rmse"] > run.task.baseline
    assert diagnose_run(run).kind == "overfitting"


def test_line_through_a_sine_needs_a_hidden_layer():
    assert "only fit a linear function" in diagnose_run(train(load_curve("sine"), hidden="none")).format_text()


def test_overflow_is_reported_as_divergence():
    run = train(create_noisy_table(), "quick", optimizer="sgd", learning_rate=10)
    assert (run.status, diagnose_run(run)) == ("diverged", None)


def test_advice_does_not_speak_of_classes():
    causes = set(Cause) - {Cause.UNSUITABLE_COST, Cause.LABEL_NOISE}  # regression refuses these before training
    assert not re.search("class|label|boundar", " ".join(" ".join(REGRESSION_CAUSE_TEXTS[cause]) for cause in causes))


def test_loss_axis_holds_negative_losses():
    run = train(load_curve("sine"), cost="gaussian")
    losses = run.history["validation_loss"]
    assert get_loss_floor(run) <= losses.min() < -1
    assert compute_loss_ceiling([run]) > losses.max()
    assert compute_loss_ceiling([run, replace(run, status="diverged")]) > losses.max()
