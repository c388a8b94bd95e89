"""A regression model with one input feature, evaluated along that feature."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from nnstudio.analysis.trace import trace_batch
from nnstudio.analysis.units import Unit, get_linear_parameters
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.nn.arrays import Array
from nnstudio.tasks.regression import RegressionTask, require_regression
from nnstudio.training.run import Run


class UnitContributions(NamedTuple):
    """In the target's units. The prediction is `bias` plus the sum of the rows of `values`."""

    bias: float
    values: Array  # (unit_count, example_count): each hidden unit's activation times its output weight

    @property
    def total(self) -> Array:
        return np.asarray(self.bias + self.values.sum(axis=0))


def is_curve_run(run: Run) -> bool:
    """Return whether `run` predicts an amount from a single numeric feature."""
    is_line = isinstance(run.preprocessor, TabularPreprocessor) and run.preprocessor.is_line
    return is_line and isinstance(run.task, RegressionTask)


def compute_unit_contributions(run: Run, x: Array, ablated_units: Collection[Unit] = ()) -> UnitContributions:
    """Decompose the prediction at each of the raw feature values `x`. The units are the last hidden layer's."""
    task = require_regression(run.task)
    with np.errstate(all="ignore"):
        layers = trace_batch(run, x[:, None], ablated_units)
        w, b = get_linear_parameters(run.build_model(), len(layers) - 1)
        values = (layers[-2].a.astype(np.float64) * w[0] * task.target_std).T
    return UnitContributions(float(b[0]) * task.target_std + task.target_mean, values)
