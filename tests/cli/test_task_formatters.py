"""The commands print a task without classes through the generic interface."""

import re

import numpy as np

from nnstudio.data.dataset import Dataset, DataSource
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.tabular import Column, TabularPreprocessor
from nnstudio.tasks.registry import TASK_TYPES
from tests.tasks.test_custom_task import LeastSquaresTask

FLAGS = "--preset classic --hidden none --cost quadratic --output linear --learning-rate 0.1 --epochs 2"


def test_commands_report_the_metric_of_the_task(nnstudio, monkeypatch):
    inputs = np.random.default_rng(0).normal(size=(100, 2))
    examples = Examples(inputs, inputs @ [2, -1])
    preprocessor = TabularPreprocessor(columns=(Column(name="a"), Column(name="b")))
    dataset = Dataset(DataSource(path="line.csv"), examples[:80], examples[80:], preprocessor)
    monkeypatch.delitem(TASK_TYPES, "regression")
    monkeypatch.setitem(TASK_TYPES, LeastSquaresTask.name, LeastSquaresTask)
    monkeypatch.setattr("nnstudio.cli.read_flags.load_dataset", lambda *_: dataset)

    *_, last_epoch, _ = nnstudio(f"train {FLAGS} --json")
    assert f"with test RMSE {last_epoch['test_rmse']:.4g}." in nnstudio(f"train {FLAGS}")
    [record] = nnstudio(f"sweep {FLAGS} --vary seed=0 --processes 1 --json")
    assert record["test_rmse"] == last_epoch["test_rmse"] and record["test_accuracy"] is None
    assert re.search(r"count +72 +8 +20", nnstudio("describe line.csv"))
