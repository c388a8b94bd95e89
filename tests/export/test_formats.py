import csv

import numpy as np
import onnxruntime
import pytest
from scipy.signal import correlate

from nnstudio.export.formats import export_run
from nnstudio.export.onnx import encode_onnx
from nnstudio.export.tables import format_csv
from nnstudio.nn.layers.activations import ACTIVATIONS
from nnstudio.nn.outputs import OUTPUTS
from nnstudio.training.evaluation import predict_classes
from nnstudio.training.planning import plan_run
from nnstudio.training.presets import load_preset
from tests.helpers import train_small_run, train_to_end


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_onnxruntime_gives_the_same_outputs(small_mnist, activation, output):
    run = train_small_run(
        small_mnist, hidden="9,7", activation=activation, cost="quadratic", output=output, learning_rate=0.01
    )
    [outputs] = onnxruntime.InferenceSession(encode_onnx(run)).run(
        None, {"pixels": small_mnist.test.inputs / np.float32(255)}
    )
    np.testing.assert_allclose(outputs, predict_classes(run, small_mnist.test.inputs).outputs, atol=1e-5)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(
    "hidden", ["conv3:4,pool,conv5:2,pool,7", "pool,conv2:3,conv3:12", "conv1:2,pool,pool", "pool"]
)
def test_onnxruntime_gives_the_same_outputs_for_convolutions(small_mnist, hidden, activation):
    run = train_small_run(
        small_mnist, hidden=hidden, activation=activation, dropout=0.1, learning_rate=0.01, train_size=50
    )
    [outputs] = onnxruntime.InferenceSession(encode_onnx(run)).run(
        None, {"pixels": small_mnist.test.inputs / np.float32(255)}
    )
    np.testing.assert_allclose(outputs, predict_classes(run, small_mnist.test.inputs).outputs, atol=1e-5)


def test_npz_kernels_have_the_documented_layout(small_mnist, tmp_path):
    run = train_small_run(
        small_mnist,
        hidden="conv3:4,pool,conv2:3",
        activation="tanh",
        cost="quadratic",
        output="linear",
        learning_rate=1e-4,
    )
    export_run(run, tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as saved:

        def convolve(channels, number):
            z = np.concatenate([correlate(channels, kernel, "valid") for kernel in saved[f"weights_{number}"]])
            return np.tanh(z + saved[f"biases_{number}"][:, None, None])

        channels = convolve(small_mnist.test.inputs[0].reshape(1, 28, 28) / 255, 1)
        channels = convolve(channels[:, :24, :24].reshape(3, 12, 2, 12, 2).max(axis=(2, 4)), 2)
        outputs = saved["weights_3"] @ channels.ravel() + saved["biases_3"]
        assert saved["hidden"].tolist() == ["conv3:4", "pool", "conv2:3"]
    np.testing.assert_allclose(outputs, predict_classes(run, small_mnist.test.inputs[:1]).outputs[0], atol=1e-4)


def test_npz_preset_and_history_match_the_run(small_mnist, tmp_path):
    run = train_small_run(
        small_mnist, activation="tanh", cost="quadratic", output="linear", learning_rate=0.01, dropout=0.1, seed=5
    )
    for name in ("a.npz", "a.toml", "a.csv"):
        export_run(run, tmp_path / name)

    with np.load(tmp_path / "a.npz") as saved:
        hidden = np.tanh(small_mnist.test.inputs / 255 @ saved["weights_1"].T + saved["biases_1"])
        outputs = hidden @ saved["weights_2"].T + saved["biases_2"]
    np.testing.assert_allclose(outputs, predict_classes(run, small_mnist.test.inputs).outputs, atol=1e-5)

    retrained = train_to_end(
        plan_run(load_preset(str(tmp_path / "a.toml")).resolve_settings(small_mnist), small_mnist), small_mnist
    )
    assert np.array_equal(retrained.parameters, run.parameters)

    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert [float(row["test_accuracy"]) for row in rows] == run.history["test_accuracy"].tolist()


def test_csv_escapes_text_that_looks_like_a_formula():
    assert format_csv([["=1+1", "a,b", -2]]) == '\'=1+1,"a,b",-2\n'
