"""Exports of runs on colour and non-square images, with the layers and settings of deep networks."""

import io
import shlex

import numpy as np
import onnx
import onnxruntime
import pytest

from nnstudio.data.dataset import DataSource
from nnstudio.errors import InputError
from nnstudio.export.lesson_file import encode_lesson
from nnstudio.export.numpy import encode_npz
from nnstudio.export.onnx import encode_onnx
from nnstudio.export.report.tables import build_settings_table
from nnstudio.export.reproduction import format_train_command
from nnstudio.lessons.schema import load_lesson
from nnstudio.storage.loading import load_dataset
from nnstudio.storage.run_file import load_run
from nnstudio.training.evaluation import predict_classes
from tests.backbone import backbone_weights  # noqa: F401
from tests.export.helpers import write_images
from tests.helpers import train_small_run

DEEP_SETTINGS = {
    "hidden": "conv4:3:same:s2,res5,gap",
    "batch_norm": True,
    "optimizer": "muon",
    "learning_rate": 0.005,
    "warmup": 0.1,
    "random_flip": True,
    "random_shift": 0.2,
}


def train_on_images(tmp_path, shape=(9, 13, 3), **changes):
    dataset = load_dataset(DataSource(path=write_images(tmp_path / "images.npz", shape)))
    return train_small_run(dataset, validation_size=10, **changes), dataset


def assert_onnx_agrees(run, dataset, input_shape):
    onnx.checker.check_model(content := encode_onnx(run), full_check=True)
    session = onnxruntime.InferenceSession(content)
    assert session.get_inputs()[0].shape == ["N", *input_shape]
    [outputs] = session.run(None, {"pixels": dataset.test.inputs.reshape(-1, *input_shape) / np.float32(255)})
    np.testing.assert_allclose(outputs, predict_classes(run, dataset.test.inputs).outputs, atol=1e-4)


@pytest.mark.parametrize(("shape", "input_shape"), [((9, 13, 3), (3, 9, 13)), ((9, 13), (117,))])
@pytest.mark.parametrize("changes", [{}, DEEP_SETTINGS])
def test_onnx_takes_pixels_from_0_to_1(tmp_path, shape, input_shape, changes):
    assert_onnx_agrees(*train_on_images(tmp_path, shape, **changes), input_shape)


@pytest.mark.usefixtures("backbone_weights")
@pytest.mark.parametrize(
    ("shape", "input_shape"), [((9, 13, 3), (3, 9, 13)), pytest.param((9, 13), (117,), marks=pytest.mark.slow)]
)
def test_onnx_holds_the_backbone_and_npz_names_it(tmp_path, shape, input_shape):
    run, dataset = train_on_images(tmp_path, shape, hidden="resnet18", learning_rate=0.001)
    assert_onnx_agrees(run, dataset, input_shape)
    arrays = np.load(io.BytesIO(encode_npz(run)))
    assert (arrays["backbone_checksum"], arrays["weights_1"].shape) == (run.backbone.checksum, (3, 512))


def test_npz_holds_the_normalisation_of_pixels_and_of_batches(tmp_path):
    run, dataset = train_on_images(tmp_path, hidden="res5", batch_norm=True, activation="tanh")
    arrays = np.load(io.BytesIO(encode_npz(run)))

    def apply_layer(x, number):
        weights, gamma, beta, mean, variance = (
            arrays[f"{name}_{number}"][..., None, None]
            for name in ("weights", "gammas", "betas", "running_means", "running_variances")
        )
        size = weights.shape[2]
        patches = np.lib.stride_tricks.sliding_window_view(
            np.pad(x, [(0, 0), *[(size // 2, size // 2)] * 2]), (size, size), (1, 2)
        )
        z = np.einsum("ocuv,cijuv->oij", weights[..., 0, 0], patches)
        return gamma * (z - mean) / np.sqrt(variance + 1e-5) + beta

    pixels = dataset.test.inputs[0].reshape(arrays["input_shape"]) / 255
    x = (pixels - arrays["means"][:, None, None]) * arrays["scales"][:, None, None]
    hidden = np.tanh(apply_layer(x, 1) + apply_layer(np.tanh(apply_layer(x, 2)), 3))  # the shortcut comes first
    z = arrays["weights_4"] @ hidden.ravel() + arrays["biases_4"]
    expected = predict_classes(run, dataset.test.inputs[:1]).outputs[0]
    np.testing.assert_allclose(1 / (1 + np.exp(-z)), expected, atol=1e-4)


def test_the_lesson_and_the_report_hold_the_settings(tmp_path):
    dataset = load_dataset(DataSource(path=write_images(tmp_path / "images.npz"), image_size="6x8", color=False))
    run = train_small_run(dataset, validation_size=10, **DEEP_SETTINGS)
    (path := tmp_path / "deep.toml").write_bytes(encode_lesson([run], {run.id: "Deep"}, path))
    lesson = load_lesson(str(path))
    [planned] = lesson.plan_training(load_dataset(lesson.source)).runs
    assert (planned.settings, planned.fingerprint) == (run.settings, run.fingerprint)
    path.write_text(path.read_text("utf-8").replace("6x8", "large"), "utf-8")
    with pytest.raises(InputError, match=r"image-size.*is not a size"):
        load_lesson(str(path))
    rows = dict(build_settings_table([run], {run.id: "Deep"}).rows)
    labels = ("Batch normalisation", "Optimizer", "Warm-up", "Random flip", "Random shift")
    assert [rows[label] for label in labels] == ["yes", "muon", "0.1", "yes", "0.2"]


@pytest.mark.parametrize(
    "flags",
    [
        "--hidden conv4:3:same:s2,res5,gap --batch-norm yes --optimizer muon --warmup 0.1 --image-size 6x8",
        "--preset photos --hidden 4",
        "--preset photos --hidden 4 --random-flip yes --random-shift 0.125 --color no",
    ],
)
def test_the_command_and_the_preset_repeat_the_run(nnstudio, tmp_path, flags):
    write_images(tmp_path / "images.npz")
    nnstudio(f"train --data images.npz --epochs 1 {flags} --out run")
    run = load_run(tmp_path / "run")
    nnstudio(f"{format_train_command(run).removeprefix('nnstudio ')} --out repeated")
    nnstudio("export run run.toml")
    read_flags = shlex.join(shlex.split(flags)[-2:]) * ("--color" in flags or "--image-size" in flags)
    nnstudio(f"train --data images.npz --preset run.toml {read_flags} --out from-preset")
    for name in ("repeated", "from-preset"):
        np.testing.assert_array_equal(load_run(tmp_path / name).parameters, run.parameters, name)
