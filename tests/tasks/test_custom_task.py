"""A task with real-valued targets goes through planning, the trainer, early stopping and run files unchanged."""

import numpy as np
import pytest

from nnstudio.data.dataset import Dataset, DataSource
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.tabular import Column, TabularPreprocessor
from nnstudio.storage.run_file import load_run, save_run
from nnstudio.tasks.base import Metric, Task
from nnstudio.tasks.registry import TASK_TYPES
from nnstudio.training.evaluation import predict_classes
from tests.helpers import raises_input_error, train_small_run

LINEAR_FIT = {"hidden": "none", "cost": "quadratic", "output": "linear", "validation_size": 50, "batch_size": 150}


class LeastSquaresTask(Task):
    name = "least-squares"
    metrics = (Metric("rmse", "RMSE", False),)
    suitable_outputs = ("linear",)

    @property
    def output_names(self):
        return ("value",)

    @classmethod
    def supports(cls, dataset):
        return not dataset.classes

    @classmethod
    def from_examples(cls, training, held_out, preprocessor, cost):
        return cls()

    def is_compatible(self, dataset):
        return True

    def encode_targets(self, targets):
        return targets[..., None].astype(np.float32)

    def sum_statistics(self, z, y):
        return float(np.square(z - y).sum())

    def compute_metrics(self, sums):
        return {"rmse": (sums.statistics / sums.example_count) ** 0.5}

    def decode_logits(self, z, output, is_valid):
        raise NotImplementedError

    def evaluate_predictions(self, predictions, examples):
        raise NotImplementedError


@pytest.fixture
def dataset(monkeypatch):
    monkeypatch.delitem(TASK_TYPES, "regression")
    monkeypatch.setitem(TASK_TYPES, LeastSquaresTask.name, LeastSquaresTask)
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(250, 2))
    examples = Examples(inputs, inputs @ [2, -1] + 0.5 + rng.normal(0, 0.1, 250), ())
    preprocessor = TabularPreprocessor(columns=(Column(name="a"), Column(name="b")), is_scaled=False)
    return Dataset(DataSource(path="line.csv"), examples[:200], examples[200:], preprocessor)


def test_the_weights_and_the_metric_match_least_squares(dataset, tmp_path):
    save_run(train_small_run(dataset, epochs=80, **LINEAR_FIT), tmp_path / "run")
    run, training, test = load_run(tmp_path / "run"), dataset.train_validation[:150], dataset.test
    expected = np.linalg.lstsq(np.c_[training.inputs, np.ones(150)], training.targets)[0]
    np.testing.assert_allclose(run.parameters, expected, atol=1e-4)
    residuals = np.c_[test.inputs, np.ones(50)] @ expected - test.targets
    assert run.get_final_metric("test_rmse") == pytest.approx(np.sqrt(np.mean(residuals**2)), rel=1e-3)
    assert "test_accuracy" not in run.history.dtype.names


def test_early_stopping_follows_the_direction_of_the_metric(dataset):
    run = train_small_run(dataset, epochs=30, patience=3, steering="learning-rate=2.5@3", **LINEAR_FIT)
    errors = run.history["validation_rmse"]
    assert run.restored_epoch == errors.argmin() + 1 == len(errors) - 3
    assert run.find_peak_metric("validation_rmse") == errors.min() < errors[-1]


def test_what_needs_classes_is_refused(dataset):
    with raises_input_error("inapplicable-setting", "linear"):
        train_small_run(dataset, validation_size=50)
    with raises_input_error("wrong-task", "least-squares"):
        predict_classes(train_small_run(dataset, **LINEAR_FIT), dataset.test.inputs)
