from copy import replace

import numpy as np
import pytest

from nnstudio.data.examples import Examples
from nnstudio.training.evaluation import evaluate_values, predict_values
from nnstudio.training.planning import plan_training
from nnstudio.training.presets import list_preset_names, load_preset
from nnstudio.training.run_training import initialize_run
from nnstudio.training.target_noise import estimate_noise_fraction
from tests.helpers import raises_input_error
from tests.tasks.test_regression import create_linear_table, create_table, load_curve, train


def create_noisy_table(row_count, feature_count, noise, function=lambda x: x[:, 0], test_count=1000):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(row_count + test_count, feature_count))
    return create_table(inputs, function(inputs) + noise * rng.normal(size=len(inputs)), test_count)


def resolve_settings(dataset, **changes):
    return load_preset("quick").resolve_settings(dataset, changes)


def compute_least_squares_r2(dataset):
    training, test = dataset.train_validation, dataset.test
    design, test_design = (np.column_stack([split.inputs, np.ones(len(split))]) for split in (training, test))
    residuals = test.targets - test_design @ np.linalg.lstsq(design, training.targets)[0]
    return 1 - np.mean(residuals**2) / test.targets.var()


@pytest.mark.parametrize("noise", [0.1, 0.5, 2])
@pytest.mark.parametrize("function", [lambda x: x[:, 0], lambda x: np.sin(3 * x[:, 0])])
def test_noise_estimate_matches_the_generated_noise(noise, function):
    dataset = create_noisy_table(1000, 1, noise, function)
    expected = noise**2 / dataset.train_validation.targets.var()
    assert estimate_noise_fraction(dataset, 1000) == pytest.approx(expected, rel=0.2)


def test_copies_do_not_hide_the_noise():
    dataset = create_noisy_table(400, 2, 1)
    doubled = replace(dataset, train_validation=dataset.train_validation[np.arange(800) // 2])
    assert estimate_noise_fraction(doubled, 800) == pytest.approx(0.5, abs=0.1)


def test_l2_depends_on_the_training_split_alone():
    dataset = create_noisy_table(300, 3, 0.5)
    inputs, targets = dataset.train_validation.inputs, dataset.train_validation.targets.copy()
    targets[270:] *= -5
    altered = replace(dataset, train_validation=Examples(inputs, targets), test=dataset.test[:5])
    assert 0 < resolve_settings(dataset).l2 == resolve_settings(altered).l2
    assert resolve_settings(create_noisy_table(300, 3, 2)).l2 > 2 * resolve_settings(dataset).l2


def test_requested_settings_are_not_adapted():
    settings = resolve_settings(create_noisy_table(20_000, 2, 1), l2=0, batch_size=7, epochs=99)
    assert (settings.l2, settings.batch_size, settings.epochs) == (0, 7, 99)


@pytest.mark.parametrize(
    ("row_count", "batch_size", "epochs"), [(50, 64, 200), (800, 64, 59), (10_000, 128, 50), (400_000, 256, 4)]
)
def test_batch_size_and_epochs_follow_the_row_count(row_count, batch_size, epochs):
    settings = resolve_settings(create_noisy_table(row_count, 1, 1))
    assert (settings.batch_size, settings.epochs) == (batch_size, epochs)


@pytest.mark.parametrize("row_count", [2, 3, 5])
def test_tiny_table_trains(row_count):
    assert train(create_noisy_table(row_count, 2, 0.1, test_count=3), "quick", epochs=2).status == "finished"


@pytest.mark.parametrize(("row_count", "feature_count", "noise"), [(50, 1, 0.6), (350, 10, 1), (300, 30, 0.5)])
def test_default_does_not_overfit_a_noisy_linear_table(row_count, feature_count, noise):
    dataset = create_noisy_table(row_count, feature_count, noise)
    assert train(dataset, "quick").metrics["test_r2"] > compute_least_squares_r2(dataset) - 0.03


def test_default_fits_an_interaction():
    dataset = create_noisy_table(800, 4, 0.1, lambda x: x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]))
    assert train(dataset, "quick").metrics["test_r2"] > 0.9


def test_default_without_hidden_layer_finds_least_squares():
    dataset = create_linear_table()
    run = train(dataset, "quick", hidden="none", validation_size=0)
    assert run.metrics["test_r2"] == pytest.approx(compute_least_squares_r2(dataset), abs=1e-3)


@pytest.mark.parametrize("name", ["line", "sine", "step", "uneven"])
def test_default_fits_the_curves(name):
    assert train(load_curve(name), "quick").metrics["validation_rmse"] < 0.25


def test_curve_preset_fits_a_table_with_one_feature():
    x = np.random.default_rng(0).uniform(1900, 2000, (300, 1))
    assert train(create_table(x, 5e4 + 800 * np.sin(x[:, 0] / 10), 60)).metrics["test_r2"] > 0.95


@pytest.mark.parametrize("preset", list_preset_names())
def test_every_preset_learns_a_regression(preset):
    run = train(create_linear_table(), preset, hidden="16", epochs=100)
    assert run.status == "finished"
    assert run.metrics["test_r2"] > 0.5


@pytest.mark.parametrize("preset", ["quick", "curve"])
def test_gaussian_cost_starts_at_unit_sigma_and_ends_calibrated(preset):
    dataset = load_curve("uneven", point_count=4000)
    [planned] = plan_training(dataset, load_preset(preset), {"cost": "gaussian"}).runs
    assert set(predict_values(initialize_run(planned), dataset.test.inputs).sigmas) == {1}
    assert 0.92 <= evaluate_values(train(dataset, preset, cost="gaussian"), dataset.test).compute_coverage() <= 0.98


@pytest.mark.parametrize(
    "line", ["max-steps = 1.5", "l2-per-noise = -1", 'l2-per-noise = "much"', "l2-per-noise = nan"]
)
def test_invalid_adaptation_rule_is_refused(tmp_path, line):
    (tmp_path / "mine.toml").write_text(f"epochs = 3\n[regression]\n{line}")
    with raises_input_error("invalid-value", line.split()[0]):
        load_preset(str(tmp_path / "mine.toml"))
