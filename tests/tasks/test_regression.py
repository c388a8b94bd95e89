import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from nnstudio.data.dataset import Dataset, DataSource, load_dataset
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.tabular import Column, TabularPreprocessor
from nnstudio.data.synthetic import curves
from nnstudio.nn.cost_list import find_cost
from nnstudio.nn.outputs import OUTPUTS
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.evaluation import evaluate_values, predict_values
from nnstudio.training.planning import plan_continuation, plan_training
from nnstudio.training.presets import load_preset
from tests.helpers import raises_input_error, train_to_end


def create_table(inputs, targets, test_count=20):
    preprocessor = TabularPreprocessor(columns=[Column(name=f"x{index}") for index in range(inputs.shape[1])])
    examples = Examples(inputs, targets)
    return Dataset(DataSource(path="table.csv"), examples[:-test_count], examples[-test_count:], preprocessor)


def create_linear_table(scale=1000, offset=50_000):
    rng = np.random.default_rng(0)
    inputs = rng.normal([10, -3, 200], [2, 0.1, 50], (220, 3))
    return create_table(inputs, offset + scale * (inputs @ [0.5, 8, -0.02] + rng.normal(0, 0.3, 220)))


def load_curve(name, **options):
    return load_dataset(DataSource(path=f"curve:{name}", **options))


def train(dataset, preset="curve", **changes):
    return train_to_end(plan_training(dataset, load_preset(preset), changes).runs[0], dataset)


def evaluate_by_hand(task, z, targets):
    z = np.array(z, np.float32)
    predictions = task.decode_logits(z, OUTPUTS["linear"], np.isfinite(z).all(axis=1))
    return task.evaluate_predictions(predictions, Examples(np.zeros((len(z), 1)), np.array(targets, float)))


def test_metrics_match_values_worked_by_hand():
    # The predictions are 10, 20, 30 and 50; the residuals 2, -2, 4 and -4; the targets' variance is 178.75.
    task = RegressionTask(target_mean=20, target_std=10)
    evaluation = evaluate_by_hand(task, [[-1], [0], [1], [3]], [12, 18, 34, 46])
    assert evaluation.compute_metrics() == pytest.approx({"rmse": 10**0.5, "mae": 3, "r2": 1 - 10 / 178.75})
    assert evaluation.residuals.tolist() == [2, -2, 4, -4]
    assert evaluation.rank_by_error().tolist() == [2, 3, 0, 1]


def test_r2_is_undefined_for_equal_targets_and_blank_rows_are_left_out():
    evaluation = evaluate_by_hand(RegressionTask(), [[1], [np.nan], [4]], [2, 7, 2])
    assert evaluation.to_json() == pytest.approx(
        {"accuracy": None, "rmse": 2.5**0.5, "mae": 1.5, "r2": None, "unanswered": 1}
    )


def test_band_is_in_the_units_of_the_target():
    task = RegressionTask(target_mean=100, target_std=10, predicts_sigma=True)
    evaluation = evaluate_by_hand(task, [[0, np.log(0.5)], [1, 0]], [110, 110])
    np.testing.assert_allclose(evaluation.predictions.compute_band(), [[90.2, 90.4], [109.8, 129.6]], rtol=1e-6)
    assert evaluation.compute_coverage() == 0.5


@given(st.floats(-3, 3), st.floats(-2, 2), st.floats(-3, 3))
def test_gaussian_cost_is_the_negative_log_density(mu, log_sigma, target):
    loss, z, y = find_cost("gaussian").outputs["linear"].loss, np.array([[mu, log_sigma]]), np.full((1, 2), target)
    expected = -norm.logpdf(target, mu, np.exp(log_sigma)) - np.log(2 * np.pi) / 2
    assert loss.compute_value(z, y)[0] == pytest.approx(expected, abs=1e-9)
    differences = [(loss.compute_value(z + h, y) - loss.compute_value(z - h, y))[0] / 2e-6 for h in 1e-6 * np.eye(2)]
    assert loss.compute_delta(z, y)[0] == pytest.approx(differences, rel=1e-5, abs=1e-5)


def test_weights_without_hidden_layer_match_least_squares():
    dataset = create_linear_table()
    run = train(dataset, hidden="none", optimizer="sgd", learning_rate=0.5, batch_size=200, validation_size=0)
    inputs, targets = dataset.train_validation.inputs, dataset.train_validation.targets
    *slopes, intercept = np.linalg.lstsq(np.column_stack([inputs, np.ones(len(inputs))]), targets)[0]
    scaling, weights = run.preprocessor.get_scaling(), run.build_model().layers[-1].weight.data[0]
    np.testing.assert_allclose(weights * scaling["scales"] * run.task.target_std, slopes, rtol=1e-4)
    assert predict_values(run, np.zeros((1, 3))).values[0] == pytest.approx(intercept, rel=1e-4)


def test_unit_of_the_target_changes_only_the_unit_of_the_results():
    small, large = (train(create_linear_table(scale, 7 * scale), "quick", epochs=5) for scale in (1e-3, 1e6))
    assert large.metrics["test_rmse"] == pytest.approx(1e9 * small.metrics["test_rmse"], rel=1e-3)
    assert large.metrics["test_r2"] == pytest.approx(small.metrics["test_r2"], rel=1e-3)


def test_target_is_standardized_on_the_training_split_alone():
    dataset = create_linear_table()
    [run] = plan_training(dataset, load_preset("quick"), {"train_size": 50}).runs
    training, validation = dataset.train_validation.targets[:50], dataset.train_validation.targets[-20:]
    assert (run.task.target_mean, run.task.target_std) == pytest.approx((training.mean(), training.std()))
    assert run.task.baseline == pytest.approx(np.sqrt(np.mean((validation - training.mean()) ** 2)))


def test_continuation_keeps_the_scaling_of_its_parameters():
    dataset = create_linear_table()
    run = train(dataset, epochs=2, train_size=30)
    [continued] = plan_continuation(dataset, run, {"train_size": 150, "cost": "absolute"}).runs
    inputs = dataset.test.inputs
    assert predict_values(continued, inputs).values.tolist() == predict_values(run, inputs).values.tolist()
    assert continued.settings.output == "linear"
    with raises_input_error("inapplicable-setting", "second output"):
        plan_continuation(dataset, run, {"cost": "gaussian"})


@pytest.mark.parametrize("preset", ["quick", "classic", "points", "curve"])
def test_preset_gives_way_to_quadratic_on_a_linear_output(preset):
    run = train(create_linear_table(), preset, epochs=40)
    assert (run.settings.cost, run.settings.output, run.status) == ("quadratic", "linear", "finished")
    assert run.metrics["validation_r2"] > 0.8


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"cost": "cross-entropy"}, "not defined on a linear output"),
        ({"cost": "hinge"}, "not lowest"),
        ({"cost": "(sqrt(y)-a)^2"}, "negative"),
        ({"output": "sigmoid"}, "needs linear"),
        ({"label_noise": 0.1}, "needs classes"),
    ],
)
def test_setting_that_makes_no_sense_is_refused(changes, reason):
    with raises_input_error("inapplicable-setting", reason):
        plan_training(load_curve("line"), load_preset("curve"), changes)


def test_gaussian_cost_is_refused_for_classes():
    with raises_input_error("inapplicable-setting", "amount"):
        plan_training(load_dataset(DataSource(path="points:xor")), load_preset("points"), {"cost": "gaussian"})


def test_constant_target_is_refused():
    with raises_input_error("constant-target", "0.1"):
        train(create_table(np.arange(60.0)[:, None], np.full(60, 0.1)))


def test_typed_quantile_cost_finds_the_quantile():
    dataset = load_curve("line", point_count=1000, noise=0.5)
    run = train(dataset, hidden="none", cost="max(0.9*(y-a), 0.1*(a-y))", epochs=40)
    assert np.mean(evaluate_values(run, dataset.train_validation).residuals < 0) == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("name", ["line", "sine", "step", "uneven"])
def test_curve_preset_fits_the_true_function(name):
    run, x = train(load_curve(name)), np.linspace(-3, 3, 200)
    assert np.abs(predict_values(run, x[:, None]).values - curves.FUNCTIONS[name](x)).mean() < 0.1


def test_band_covers_95_percent_of_uneven_noise():
    dataset = load_curve("uneven", point_count=4000)
    run = train(dataset, cost="gaussian", epochs=60)
    assert 0.92 <= evaluate_values(run, dataset.test).compute_coverage() <= 0.98
    x = np.array([-2.0, 0, 2])
    np.testing.assert_allclose(predict_values(run, x[:, None]).sigmas, curves.compute_noise_std("uneven", x, 0.1), 0.15)


def test_larger_count_only_appends_points():
    assert curves.generate_points("outliers", 300, 0.1)[:100] == curves.generate_points("outliers", 100, 0.1)
