import csv
import shlex

import numpy as np
import onnxruntime
import pytest

from nnstudio.export.reproduction import format_train_command
from nnstudio.storage.run_file import open_model
from tests.helpers import write_rows

X = [-2.5, 0.25, 1.75]


@pytest.fixture
def predict_values(nnstudio, tmp_path):
    write_rows(tmp_path / "x.csv", [["x"], *([x] for x in X)])
    return lambda: nnstudio("predict --model run.safetensors x.csv --json")


def test_describe_names_the_task_and_the_shape(nnstudio):
    [curve], [digits] = nnstudio("describe curve:sine --json"), nnstudio("describe points:xor --json")
    assert (curve["task"], curve["shape"], curve["classes"], curve["label"]) == ("regression", [1], [], "y")
    assert (digits["task"], digits["shape"]) == ("classification", [2])
    assert "median" in nnstudio("describe curve:sine")


def test_epochs_have_regression_metrics_and_null_accuracies(nnstudio):
    *epochs, _ = nnstudio("train --data curve:line --preset curve --epochs 30 --json")
    for split in ("train", "validation", "test"):
        assert epochs[-1][f"{split}_accuracy"] is None
        assert epochs[-1][f"{split}_mae"] < epochs[-1][f"{split}_rmse"] < 0.2
        assert epochs[-1][f"{split}_r2"] > 0.95


def test_sweep_over_costs_keeps_the_output_linear(nnstudio):
    runs = nnstudio("sweep --data curve:line --epochs 3 --vary cost=mae,huber,gaussian --seeds 1 --processes 1 --json")
    assert [(run["settings"]["output"], run["status"], run["test_accuracy"]) for run in runs] == [
        ("linear", "finished", None)
    ] * 3


@pytest.mark.parametrize("cost", ["quadratic", "gaussian"])
def test_onnx_and_the_prediction_table_match_predict(nnstudio, predict_values, tmp_path, cost):
    nnstudio(f"train --data curve:uneven --preset curve --epochs 20 --cost {cost} --out run.safetensors")
    keys = ["value", "sigma"] if cost == "gaussian" else ["value"]
    expected = [[line[key] for key in keys] for line in predict_values()]

    nnstudio("export run.safetensors run.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "run.onnx")
    np.testing.assert_allclose(session.run(None, {"features": np.float32(X)[:, None]})[0], expected, atol=1e-5)

    nnstudio("predict --model run.safetensors x.csv --out values.csv")
    _, *rows = csv.reader((tmp_path / "values.csv").read_text("utf-8").splitlines())
    assert [list(map(float, row[1:])) for row in rows] == expected


@pytest.mark.parametrize("flags", ["", "--preset classic --cost absolute", "--preset curve --hidden 3"])
def test_train_command_of_a_run_repeats_it(nnstudio, tmp_path, flags):
    nnstudio(f"train --data curve:step --epochs 2 {flags} --out run.safetensors")
    run = open_model(tmp_path / "run.safetensors")
    nnstudio(f"{shlex.join(shlex.split(format_train_command(run))[1:])} --out again.safetensors")
    assert open_model(tmp_path / "again.safetensors").parameters.tolist() == run.parameters.tolist()
