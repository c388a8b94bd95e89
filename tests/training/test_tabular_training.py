"""Planning, training, saving and exporting a run on tabular data."""

import numpy as np
import onnxruntime
import pytest

from nnstudio.data.dataset import Dataset, DataSource
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.tabular import Column, TabularPreprocessor
from nnstudio.storage.run_file import load_run, save_run
from nnstudio.training.evaluation import predict_classes
from tests.helpers import plan_small_run, raises_input_error, train_small_run


@pytest.fixture(scope="module")
def xor():
    """One column is a million times the other and far from 0, and a third is constant."""
    points = np.random.default_rng(0).uniform(-1, 1, (900, 2))
    values = np.column_stack([points * (1e6, 1) + (3e6, 0), np.full(900, 0.1)])
    rows = Examples(values, (points.prod(axis=1) > 0).astype(int), ("unlike", "alike"))
    preprocessor = TabularPreprocessor(columns=[Column(name=name) for name in ("big", "small", "constant")])
    return Dataset(DataSource(path="xor"), rows[:700], rows[700:], preprocessor)


def test_features_are_scaled_by_the_training_split_alone(xor):
    preprocessor = plan_small_run(xor, train_size=50).preprocessor
    assert preprocessor.get_scaling()["means"] == pytest.approx(xor.train_validation.inputs[:50].mean(axis=0))
    assert preprocessor.transform(xor.train_validation.inputs[:50]).std(axis=0) == pytest.approx([1, 1, 0], abs=1e-6)


def test_a_run_on_features_learns_is_saved_and_exports_its_scaling(nnstudio, xor, tmp_path):
    save_run(train_small_run(xor, hidden="8", activation="tanh", epochs=20), tmp_path / "run")
    run = load_run(tmp_path / "run")
    predictions = predict_classes(run, xor.test.inputs)
    assert run.get_final_metric("test_accuracy") == np.mean(predictions.class_indices == xor.test.targets) > 0.93
    nnstudio("export run model.onnx")
    [outputs] = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(
        None, {"features": xor.test.inputs.astype(np.float32)}
    )
    np.testing.assert_allclose(outputs, predictions.outputs, atol=1e-4)


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"hidden": "conv2:1"}, "layer-needs-image"),
        ({"hidden": "pool"}, "layer-needs-image"),
        ({"distortion": 1}, "inapplicable-setting"),
        ({"my_drawings": "yes"}, "inapplicable-setting"),
    ],
)
def test_image_settings_are_rejected(xor, changes, code):
    with raises_input_error(code):
        plan_small_run(xor, **changes)
