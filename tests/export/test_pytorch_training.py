"""Exported scripts repeat their runs."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from nnstudio.data.dataset import load_mnist
from nnstudio.export.formats import export_run
from nnstudio.export.pytorch import write_pytorch_script
from nnstudio.storage.run_file import load_run
from nnstudio.training.augmentation_settings import create_augmenter
from nnstudio.training.control import TrainingControl
from nnstudio.training.run_training import train_run
from tests.backbone import backbone_weights  # noqa: F401
from tests.export.helpers import load_script, write_images, write_prose
from tests.helpers import make_fruit_rows, plan_small_run, train_small_run, write_rows

pytestmark = pytest.mark.slow
torch = pytest.importorskip("torch")

MNIST = "--preset classic --train-size 205 --validation-size 50 --test-size 100 --epochs 3 --hidden 8"
DEEP = "--preset classic --epochs 3 --batch-size 16 --activation tanh --init xavier --cost nll --learning-rate 0.05"
NAMES = "--data text:names --train-size 900 --test-size 300 --epochs 2"
TRANSFORMER = "--preset transformer --hidden embed6,transformer2 --activation gelu"


@pytest.fixture
def export_script(nnstudio, tmp_path):
    """Train with the given flags, export script.py, and return the run."""
    write_rows(tmp_path / "fruit.csv", make_fruit_rows())
    write_images(tmp_path / "color.npz")
    write_prose(tmp_path / "running.txt")
    write_images(tmp_path / "grey.npz", (9, 13))

    def train_and_export(flags):
        nnstudio(f"train {flags} --out run")
        nnstudio("export run script.py")
        return load_run(tmp_path / "run")

    return train_and_export


def get_test_score(run):
    return run.get_final_metric(
        {"classification": "test_accuracy", "regression": "test_r2", "next-token": "test_loss"}[run.task.name]
    )


def assert_script_gives_the_same_weights(path, run, capsys):
    state = runpy.run_path(str(path), run_name="__main__")["network"].state_dict()
    expected = {
        f"{name}.{key}": array
        for name, module in run.build_model().named_modules()
        for key, array in module.state_dict().items()
        if "." not in key  # each module's own arrays together, which is PyTorch's order
    }
    for (name, array), tensor in zip(expected.items(), state.values(), strict=True):
        actual = tensor.numpy()
        if run.split_sizes.sequences and name.endswith(".0.branch.1.bias"):
            # The keys' biases cancel in the softmax. Their gradient is rounding error, which Adam scales up to steps.
            actual, array = actual.reshape(3, -1)[::2], array.reshape(3, -1)[::2]
        np.testing.assert_allclose(actual, array, rtol=2e-3, atol=2e-4, err_msg=name)
    assert float(capsys.readouterr().out.split()[-1]) == pytest.approx(get_test_score(run), abs=2e-4)


@pytest.mark.parametrize(
    "flags",
    [
        MNIST,
        f"{MNIST} --schedule cosine --l2 5 --steering 'learning-rate=0.1@12 l2=20@24'",
        f"{MNIST} --optimizer momentum --learning-rate 0.05 --label-noise 0.3 --scribbles 0.2 --pen-styles 0.1",
        f"{MNIST} --optimizer momentum --learning-rate 0.05 --warmup 0.3 --schedule linear --l2 2",
        f"{MNIST} --optimizer adam --learning-rate 0.001 --warmup 0.2 --activation 'z*sigmoid(z)' --cost focal",
        f"{MNIST} --optimizer muon --learning-rate 0.005 --hidden none",
        f"{MNIST} --learning-rate 3 --epochs 20 --patience 1",
        f"{DEEP} --data color.npz --hidden conv5:3:same,res4:s2,gap,res4 --batch-norm yes --l2 1",
        f"{DEEP} --data color.npz --hidden conv4:3:s2,7 --optimizer muon --learning-rate 0.005 --steering l2=3@2",
        f"{DEEP} --data grey.npz --color no --hidden pool,res2,5",
        "--data fruit.csv --epochs 3 --dropout 0",
        "--data fruit.csv --label-column weight --epochs 3 --cost huber --dropout 0",
        "--preset curve --data curve:uneven --cost gaussian --epochs 3",
        "--preset points --data points:moons --cost '-y*ln(a)' --made-inputs x1x2 --epochs 3 --activation gelu",
        f"{NAMES} --preset bigram --batch-size 64",
        f"{NAMES} --preset quick --hidden embed4,9 --context 3 --dropout 0 --batch-size 64 --patience 1",
        f"{TRANSFORMER} {NAMES} --l2 1",
        f"{TRANSFORMER} --data running.txt --context 5 --epochs 2 --cost focal",
    ],
)
def test_training_gives_the_same_weights_and_score(export_script, capsys, flags):
    assert_script_gives_the_same_weights("script.py", export_script(flags), capsys)


def test_the_script_of_a_stopped_run_stops_at_the_same_step(small_mnist, tmp_path, capsys):
    control = TrainingControl()
    for run in train_run(plan_small_run(small_mnist, epochs=5000, schedule="linear"), small_mnist, control):
        if run.epoch > 0:
            control.send_command("stop")
    assert run.status == "stopped"
    write_pytorch_script(run, tmp_path / "script.py", small_mnist)
    assert_script_gives_the_same_weights(tmp_path / "script.py", run, capsys)


@pytest.mark.usefixtures("backbone_weights")
def test_a_head_trains_on_the_stored_features(export_script, capsys):
    run = export_script(f"{DEEP} --data color.npz --hidden resnet18,6 --learning-rate 0.002")
    assert "The frozen ResNet-18" in Path("script.py").read_text("utf-8")
    assert_script_gives_the_same_weights("script.py", run, capsys)


def test_flips_and_shifts_give_the_same_images_as_ours(export_script):
    run = export_script(f"{DEEP} --data color.npz --random-flip yes --random-shift 0.2")
    runpy.run_path("script.py", run_name="__main__")
    script, rng = load_script(run), np.random.default_rng(0)
    rows = np.tile(rng.integers(0, 256, 3 * 9 * 13, np.uint8), (2000, 1))
    expected = np.unique(create_augmenter(run.settings, (9, 13))(rows, rng), axis=0)
    torch.manual_seed(0)
    images = script["shift_images"](script["flip_images"](torch.tensor(rows).float().view(-1, 3, 9, 13)))
    assert len(expected) == 2 * 5 * 7
    np.testing.assert_array_equal(images.flatten(1).unique(dim=0), expected)


def test_a_dropout_override_reaches_the_layers(tmp_path):
    run = train_small_run(load_mnist(), train_size=50, test_size=10, steering="dropout=0.3@3")
    export_run(run, tmp_path / "script.py")
    network = runpy.run_path(str(tmp_path / "script.py"), run_name="__main__")["network"]
    assert [layer.p for layer in network.modules() if isinstance(layer, torch.nn.Dropout)] == [0.3]


@pytest.mark.parametrize(
    ("flags", "tolerance"),
    [
        ("--preset curve --data curve:sine --epochs 5", 2e-4),
        ("--train-size 3000 --test-size 2000 --epochs 2 --dropout 0.1 --distortion 1", 0.03),  # other random numbers
    ],
)
def test_the_script_runs_without_nnstudio_from_another_directory(export_script, tmp_path, flags, tolerance):
    run, script = export_script(flags), tmp_path / "script.py"
    (directory := tmp_path / "elsewhere").mkdir()
    # A module of this name beside the script precedes any installed package.
    Path("nnstudio.py").write_text("raise ImportError('nnstudio is not installed')", "utf-8")
    (tmp_path / "run").unlink()
    stdout = subprocess.check_output([sys.executable, script], text=True, cwd=directory)
    assert float(stdout.split()[-1]) == pytest.approx(get_test_score(run), abs=tolerance)
