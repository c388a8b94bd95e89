"""The decomposition of a curve into a bias and the contributions of its hidden units."""

from copy import replace
from pathlib import Path

import numpy as np
import pytest

from nnstudio.analysis.ablation import build_ablated_model
from nnstudio.analysis.curve_fit import compute_unit_contributions
from nnstudio.analysis.units import Unit, get_linear_parameters
from nnstudio.data.dataset import DataSource, load_dataset
from nnstudio.training.evaluation import predict_values
from nnstudio.training.planning import plan_training
from nnstudio.training.presets import load_preset
from nnstudio.training.run_training import initialize_run
from tests.helpers import write_rows


def create_run(path, **changes):
    return initialize_run(plan_training(load_dataset(DataSource(path=path)), load_preset("curve"), changes).runs[0])


def test_contributions_match_values_worked_by_hand():
    run = create_run(Path("curve:line"), hidden="2", activation="relu")
    model = run.architecture.build_model()
    for layer_index, (weights, biases) in enumerate([([[1], [-2]], [0, 1]), ([[3, -1]], [0.5])], 1):
        w, b = get_linear_parameters(model, layer_index)
        w[:], b[:] = weights, biases
    contributions = compute_unit_contributions(replace(run, parameters=model.parameter_vector), np.array([-1.0, 2.0]))
    assert contributions.bias == 0.5
    assert contributions.values.tolist() == [[0, 6], [-3, 0]]


@pytest.mark.parametrize("unit_count", [1, 7, 100])
@pytest.mark.parametrize("cost", ["quadratic", "gaussian"])
@pytest.mark.parametrize("ablated_units", [(), (Unit(1, 0),)])
def test_bias_plus_contributions_is_the_prediction_in_the_targets_units(tmp_path, unit_count, cost, ablated_units):
    path = write_rows(tmp_path / "cars.csv", [["speed", "distance"], *([x, 100 + x**1.5] for x in range(60))])
    run, x = create_run(path, hidden=str(unit_count), cost=cost), np.linspace(0, 60, 13)
    run = replace(run, parameters=np.random.default_rng(0).normal(size=run.parameters.shape).astype(np.float32))
    contributions = compute_unit_contributions(run, x, ablated_units)
    expected = predict_values(run, x[:, None], build_ablated_model(run, ablated_units)).values
    assert contributions.values.shape == (unit_count, len(x))
    assert contributions.total == pytest.approx(expected, abs=0.01)
