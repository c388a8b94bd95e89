"""Lessons on regression data: their sources, settings and metrics, and the mathematics of the bundled ones."""

from copy import replace
from functools import cache

import numpy as np
import pytest

from nnstudio.data.dataset import load_dataset
from nnstudio.lessons.claims import ClaimResult, check_claims
from nnstudio.lessons.metrics import NETWORK_METRICS, MetricContext
from nnstudio.lessons.schema import load_lesson
from nnstudio.nn.cost_list import find_cost
from nnstudio.training.evaluation import predict_values
from tests.helpers import raises_input_error, train_to_end

LESSON = """
title = "Mine"
text = "A line."
data = "curve:line"
noise = 0.2
count = 40
[settings]
hidden = "none"
epochs = 20
[[runs]]
label = "absolute"
settings = { cost = "absolute" }
[[runs]]
label = "default"
[[claims]]
text = "It fits."
run = "default"
figure = "validation-r2"
at-least = 0.8
"""


def write_lesson(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text, "utf-8")
    return load_lesson(str(tmp_path / "mine.toml"))


@cache
def train_lesson(name):
    lesson = load_lesson(name)
    dataset = load_dataset(lesson.source)
    return lesson, [train_to_end(run, dataset) for run in lesson.plan_training(dataset).runs], dataset


def measure_metric(name, run, dataset):
    return NETWORK_METRICS[name].compute_series(MetricContext(run, dataset, 0, None))[-1]


@pytest.mark.parametrize("preset", ["", 'preset = "classic"', 'preset = "quick"'])
def test_a_lesson_on_a_curve_has_its_noise_its_count_and_a_linear_output(tmp_path, preset):
    lesson = write_lesson(tmp_path, preset + LESSON)
    dataset = load_dataset(lesson.source)
    runs = lesson.plan_training(dataset).runs
    assert (dataset.example_count, dataset.source.noise) == (40, 0.2)
    assert [(run.settings.cost, run.settings.output) for run in runs] == [
        ("absolute", "linear"),
        ("quadratic", "linear"),
    ]
    assert lesson.select_latest_runs(runs) == runs


def test_a_lesson_on_a_table_of_amounts_takes_the_regression_settings_of_its_preset(nnstudio, tmp_path):
    x = np.random.default_rng(0).uniform(0, 1, 200)
    table = np.column_stack([x, 50_000 * x + 0.5])
    np.savetxt(tmp_path / "prices.csv", table, delimiter=",", header="size,price", comments="")
    text = LESSON.replace('"curve:line"\nnoise = 0.2\ncount = 40', '"prices.csv"')
    lesson = write_lesson(tmp_path, text.replace("epochs = 20", "epochs = 20\ntrain-size = 100\nvalidation-size = 20"))
    runs = lesson.plan_training(load_dataset(lesson.source)).runs
    assert [run.settings.output for run in runs] == ["linear", "linear"]
    assert (runs[1].settings.cost, runs[1].settings.learning_rate) == ("quadratic", 0.05)
    assert lesson.select_latest_runs(runs) == runs
    assert [line["holds"] for line in nnstudio("lesson mine.toml --json")] == [True]


@pytest.mark.parametrize(
    ("valid", "invalid", "expected_values"),
    [
        ("curve:line", "curve:sin", ["data", "Did you mean sine"]),
        ("curve:line", "prices.csv", ["noise", "built-in points"]),
        ("count = 40", "count = 0", ["count"]),
        ('cost = "absolute"', 'cost = "log-likelihood"', ["runs[1].settings.cost", "regression"]),
    ],
)
def test_an_error_names_its_key(tmp_path, valid, invalid, expected_values):
    with raises_input_error("invalid-value", *expected_values):
        write_lesson(tmp_path, LESSON.replace(valid, invalid))


def test_an_amount_is_printed_in_full(tmp_path):
    claim = write_lesson(tmp_path, LESSON).claims[0].model_copy(update={"minimum": 1_500_000})
    assert ClaimResult(claim, 48213.4).format_measurement() == "measured 48,213; expected at least 1,500,000"


@pytest.mark.parametrize("name", ["bumps", "capacity", "outliers", "likelihood"])
def test_each_claim_fails_with_its_runs_swapped(name):
    lesson, runs, dataset = train_lesson(name)
    for claim in lesson.claims:
        if claim.subtracted_label:
            swaps = [{"variant_label": claim.subtracted_label, "subtracted_label": claim.variant_label}]
        else:
            swaps = [{"variant_label": label} for label in lesson.labels if label != claim.variant_label]
        results = check_claims(lesson, runs, dataset, [claim.model_copy(update=swap) for swap in swaps])
        assert not all(result.holds for result in results), claim.text


def test_the_least_squares_distance_matches_the_closed_form_and_fails_for_a_short_run():
    lesson, runs, dataset = train_lesson("line")
    short_run = lesson.plan_training(dataset).runs[0]
    short_run = train_to_end(replace(short_run, settings=short_run.settings.with_changes({"epochs": 10})), dataset)
    examples = short_run.split_sizes.select_examples(dataset)["train"]
    x, y = examples.inputs[:, 0], examples.targets
    weight = np.mean((x - x.mean()) * (y - y.mean())) / x.var()
    at_zero, at_one = predict_values(short_run, np.array([[0.0], [1.0]])).values
    expected = max(abs(at_one - at_zero - weight), abs(at_zero - (y.mean() - weight * x.mean())))
    assert measure_metric("least-squares-distance", short_run, dataset) == pytest.approx(expected, abs=1e-5)
    assert [result.holds for result in check_claims(lesson, [short_run, runs[1]], dataset)] == [False, True]


def test_the_gaussian_nll_matches_the_loss_and_the_rmse():
    _, (quadratic, gaussian), dataset = train_lesson("likelihood")
    constant = np.log(2 * np.pi) / 2
    expected = [
        np.log(quadratic.get_final_metric("validation_rmse")) + 0.5 + constant,
        gaussian.get_final_metric("validation_loss") + constant,
    ]
    measured = [measure_metric("validation-gaussian-nll", run, dataset) for run in (quadratic, gaussian)]
    assert measured == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("cost", "output", "y", "compute_log_partition"),
    [
        ("quadratic", "linear", [0.7], lambda z: z[0] ** 2 / 2),
        ("cross-entropy", "sigmoid", [1.0], lambda z: np.log1p(np.exp(z[0]))),
        ("log-likelihood", "softmax", [0.0, 1.0, 0.0], lambda z: np.log(np.exp(z).sum())),
    ],
)
def test_each_suited_pair_has_the_form_that_the_likelihood_lesson_gives(cost, output, y, compute_log_partition):
    """C − (A(z) − y·z) is −ln h(y), which does not depend on z."""
    logits, loss = np.random.default_rng(0).normal(0, 2, (20, len(y))), find_cost(cost).outputs[output].loss
    expected = [compute_log_partition(z) - z @ y for z in logits]
    assert np.ptp(loss.compute_value(logits, np.tile(y, (20, 1))) - expected) < 1e-5
