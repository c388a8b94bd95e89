"""A model with one feature and no hidden layer, as the line y = w (x − x₀) + b in the units of the data.

x₀ is the feature's mean if the run standardises it, and otherwise 0. Measured at x = 0, the bias of a feature such as
a year would depend so strongly on w that neither could be set by hand.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np

from nnstudio.analysis.landscape import Range
from nnstudio.analysis.plane import create_edited_run
from nnstudio.analysis.units import get_linear_parameters
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.tabular import Feature, TabularPreprocessor
from nnstudio.nn.arrays import Array
from nnstudio.nn.cost_list import find_cost
from nnstudio.tasks.regression import RegressionTask, require_regression
from nnstudio.training.run import Run

MAX_POINT_COUNT = 100_000  # a larger dataset is sampled
MAX_GRID_POINT_COUNT = 2000  # points behind each loss of a grid
MAX_GRID_WORK = 3_000_000  # lines × points; a large grid uses fewer points
MIN_PARAMETER_LIMIT = 3  # in the model's own units, in which the initial parameters are at most N(0, 1)


def is_line_model(run: Run) -> bool:
    preprocessor = run.preprocessor
    has_one_feature = isinstance(preprocessor, TabularPreprocessor) and preprocessor.is_line
    if not (has_one_feature and isinstance(run.task, RegressionTask)) or run.settings.hidden or run.custom.model:
        return False
    return _get_feature(run).scale > 0


def get_line(run: Run) -> tuple[float, float]:
    """Return w and b in the units of the data."""
    task, (w, b) = require_regression(run.task), get_linear_parameters(run.build_model(), 1)
    weight = float(w[0, 0]) * _get_feature(run).scale * task.target_std
    return weight, float(b[0]) * task.target_std + task.target_mean


def with_line(run: Run, weight: float, bias: float) -> Run:
    """Return a new run for which `get_line` gives `weight` and `bias`. An output for ln σ is left as it is."""
    task, model = require_regression(run.task), run.architecture.build_model(run.build_model().parameter_vector.copy())
    w, b = get_linear_parameters(model, 1)
    w[0, 0], b[0] = weight / (_get_feature(run).scale * task.target_std), (bias - task.target_mean) / task.target_std
    return create_edited_run(run, model.parameter_vector)


def get_sigma_parameters(run: Run) -> tuple[float, float]:
    """Return the weight and the bias of the output for ln σ, or zeros if there is none."""
    w, b = get_linear_parameters(run.build_model(), 1)
    return (float(w[1, 0]), float(b[1])) if len(b) > 1 else (0, 0)


def _get_feature(run: Run) -> Feature:
    assert isinstance(run.preprocessor, TabularPreprocessor)
    return run.preprocessor.features[0]


@dataclass(frozen=True, eq=False)
class LineProblem:
    """Training points, and the loss of any line through them. Losses are standardised, as those of a run are."""

    x: Array  # (point_count,), in random order, so that any prefix is a sample
    y: Array
    feature: Feature
    task: RegressionTask
    cost: str
    sigma_parameters: Sequence[float]  # held fixed; see `get_sigma_parameters`

    @classmethod
    def from_run(cls, run: Run, examples: Examples, cost: str) -> LineProblem:
        """A missing x is replaced by the mean, as it is in training."""
        sample = examples[np.random.default_rng(0).permutation(len(examples))[:MAX_POINT_COUNT]]
        feature, x = _get_feature(run), sample.inputs[:, 0].astype(float)
        x = np.where(np.isnan(x), feature.mean, x)
        return cls(x, sample.targets, feature, require_regression(run.task), cost, get_sigma_parameters(run))

    def predict_values[T: (float, Array)](self, weight: float, bias: float, x: T) -> T:
        return weight * (x - self.feature.mean) + bias

    def compute_loss(self, weight: float, bias: float) -> float:
        return float(self._compute_losses(np.array([weight]), bias, len(self.x))[0])

    def compute_rmse(self, weight: float, bias: float) -> float:
        with np.errstate(all="ignore"):
            return float(np.sqrt(np.mean(np.square(self.predict_values(weight, bias, self.x) - self.y))))

    def compute_loss_grid(self, weights: Array, biases: Array) -> Array:
        """Return the mean loss over a sample of the points, of shape (len(biases), len(weights))."""
        point_count = min(MAX_GRID_POINT_COUNT, MAX_GRID_WORK // (len(weights) * len(biases)))
        return np.array([self._compute_losses(weights, bias, point_count) for bias in biases.tolist()])

    @cached_property
    def parameter_ranges(self) -> tuple[Range, Range]:
        """The ranges of w and of b, which contain the least-squares line with a margin."""
        design = np.column_stack([self._standardize_x(self.x), np.ones(len(self.x))])
        solution = np.linalg.lstsq(design, self.task.standardize(self.y))[0]
        w_limit, b_limit = (max(MIN_PARAMETER_LIMIT, ceil(1.5 * abs(value))) for value in solution.tolist())
        max_weight, max_offset = w_limit * self.feature.scale * self.task.target_std, b_limit * self.task.target_std
        return (-max_weight, max_weight), (self.task.target_mean - max_offset, self.task.target_mean + max_offset)

    def _standardize_x(self, x: Array) -> Array:
        return np.asarray((x - self.feature.mean) * self.feature.scale)

    def _compute_losses(self, weights: Array, bias: float, point_count: int) -> Array:
        """Return the mean loss over the first `point_count` points for each of `weights`."""
        cost, x, y = find_cost(self.cost), self.x[:point_count], self.task.standardize(self.y[:point_count])
        with np.errstate(all="ignore"):
            z = self.task.standardize(np.outer(weights, x - self.feature.mean) + bias).reshape(-1, 1)
            if cost.predicts_sigma:
                log_sigmas = self.sigma_parameters[0] * self._standardize_x(x) + self.sigma_parameters[1]
                z = np.column_stack([z, np.tile(log_sigmas, len(weights))])
            targets = np.broadcast_to(np.tile(y, len(weights))[:, None], z.shape)
            losses: Array = cost.outputs["linear"].loss.compute_value(z, targets).reshape(len(weights), -1).mean(axis=1)
        return losses
