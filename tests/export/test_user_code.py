"""Exports of runs from the Python API, with data in memory or with the user's own code."""

import numpy as np
import pytest

import nnstudio
from nnstudio import nn
from nnstudio.export.formats import export_run
from nnstudio.storage.run_file import load_run
from tests.helpers import raises_input_error

X = np.random.default_rng(0).normal(size=(60, 3))


class Doubling(nn.Module):
    def forward(self, x):
        return 2 * x

    def backward(self, grad_output):
        return 2 * grad_output


@pytest.mark.parametrize(("data", "shape"), [("points:moons", (2, 2)), ("curve:sine", (1, 1))])
def test_a_users_layer_is_refused_by_name_but_has_a_report(tmp_path, data, shape):
    run = nnstudio.train(data, model=nn.Sequential(Doubling(), nn.Linear(*shape)), epochs=1, verbose=False)
    for suffix in ("onnx", "npz", "py", "toml"):
        with raises_input_error("unsupported-layer" if suffix == "onnx" else "needs-code", "Doubling"):
            run.export(tmp_path / f"model.{suffix}")
    assert not list(tmp_path.glob("model*"))

    run.save(tmp_path / "run")
    with raises_input_error("needs-code", "Doubling"):
        export_run(load_run(tmp_path / "run"), tmp_path / "model.onnx")
    export_run(load_run(tmp_path / "run"), tmp_path / "report.html")
    assert "has its own model (Doubling → Linear)" in (tmp_path / "report.html").read_text("utf-8")


def test_a_script_holds_data_that_was_only_in_memory(tmp_path):
    dataset = nnstudio.Dataset.from_arrays(X, np.where(X[:, 0] > 0, "up", "down"))
    run = nnstudio.train(dataset, epochs=1, verbose=False)
    run.export(tmp_path / "script.py")
    with np.load(tmp_path / "script-data.npz") as data:
        assert sum(len(data[f"{split}_inputs"]) for split in ("train", "validation", "test")) == len(X)
    run.save(tmp_path / "run")
    with raises_input_error("data-in-memory", "needs the run's data"):
        export_run(load_run(tmp_path / "run"), tmp_path / "later.py")
