import os
import runpy
import sys
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

from nnstudio.data.dataset import load_mnist
from nnstudio.lessons.schema import load_lesson
from nnstudio.training.planning import plan_run
from nnstudio.training.run_training import compute_final_parameters

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def test_the_notebook_runs_in_a_kernel(tmp_path, monkeypatch, home):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(os.path.abspath, sys.path)))
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    notebook = nbformat.read(EXAMPLES / "first_notebook.ipynb", 4)
    NotebookClient(notebook, startup_timeout=300, resources={"metadata": {"path": tmp_path}}).execute()

    _, _, training, _, prediction, loaded_prediction, check, own_training = (
        cell.outputs for cell in notebook.cells if cell.cell_type == "code"
    )
    assert '<progress value="1"' in training[0].data["text/html"]
    assert "Accuracy, by epoch" in training[-1].data["text/html"]
    assert "['floats', 'sinks']" in prediction[0].data["text/plain"]
    assert loaded_prediction[0].data == prediction[0].data
    assert "Its sign is wrong" in "".join(output.text for output in check)
    assert float(own_training[-1].data["text/plain"]) > 0.9
    assert not home.exists()


def test_own_layers_take_the_steps_of_lesson_2():
    example = runpy.run_path(EXAMPLES / "own_layers.py")
    assert example["compare_losses"](epochs=1, seed_count=0, train_size=1)  # its gradient checks
    dataset = load_mnist()
    lesson_runs = load_lesson("2").plan_training(dataset).runs[:2]
    for lesson_run, loss_name in zip(lesson_runs, ("Quadratic", "CrossEntropy"), strict=True):
        settings = lesson_run.settings.with_changes({"epochs": 1, "train_size": 100})
        expected = compute_final_parameters(plan_run(settings, dataset), dataset)
        run = example["train_network"](example[loss_name](), settings.seed, epochs=1, train_size=100)
        np.testing.assert_allclose(run.model.parameter_vector, expected, atol=1e-3)


@pytest.mark.slow
def test_own_layers_reproduce_the_claims_of_lesson_2():
    accuracies = runpy.run_path(EXAMPLES / "own_layers.py")["compare_losses"](1, 5, 50_000)
    quadratic, cross_entropy = accuracies["Quadratic"], accuracies["CrossEntropy"]
    assert min(cross_entropy) >= 0.85
    assert min(quadratic) <= min(cross_entropy) - 0.015
    assert np.ptp(quadratic) >= np.ptp(cross_entropy) + 0.015


def test_own_adam_agrees_with_the_built_in_one():
    runs = runpy.run_path(EXAMPLES / "own_adam.py")["runs"]
    own, built_in, sgd = (runs[name].history["train_loss"] for name in ("Your Adam", "Built-in Adam", "SGD"))
    np.testing.assert_allclose(own[:10], built_in[:10], rtol=1e-3)
    assert own.iloc[-1] < sgd.iloc[-1] / 2
