"""Regression: the target is an amount, and the model has one linear output for it.

The model is trained on y = (target − mean) / std, with the statistics of the training split, so that one learning rate
suits any unit. Losses are in those standardised units. Predictions and metrics are in the target's own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import floor, log10, sqrt
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from nnstudio.data.dataset import Dataset
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.errors import InputError
from nnstudio.formatting import format_number
from nnstudio.nn.arrays import Array
from nnstudio.nn.cost_list import find_cost
from nnstudio.nn.losses import Loss
from nnstudio.nn.outputs import Output
from nnstudio.tasks.base import Evaluation, Metric, Predictions, RunningMetrics, Task

RMSE = Metric("rmse", "RMSE", higher_is_better=False)
MAE = Metric("mae", "MAE", higher_is_better=False)
R2 = Metric("r2", "R²", higher_is_better=True)
BAND_SIGMAS = 1.96  # 95% of a Gaussian lies within this many σ of its mean
LOG_SIGMA_NAME = "ln σ"
MAX_DECIMALS = 9
TARGET_STATISTICS: dict[str, Callable[[Array], Any]] = {
    "Mean": np.mean,
    "Std dev": np.std,
    "Min": np.min,
    "Median": np.median,
    "Max": np.max,
}


@dataclass(frozen=True, eq=False)
class ValuePredictions(Predictions):
    task: RegressionTask
    outputs: Array  # (example_count, output_count), standardised
    values: Array  # (example_count,), in the target's units; NaN if the input is blank or the model overflowed on it
    sigmas: Array | None = None  # likewise, if the model predicts σ

    def get_label(self, index: int = 0) -> str | None:
        return None if np.isnan(self.values[index]) else self.task.format_value(self.values[index])

    def compute_band(self) -> tuple[Array, Array] | None:
        """Return the lower and upper ends of each 95% interval, or None if the model predicts no σ."""
        if self.sigmas is None:
            return None
        return self.values - BAND_SIGMAS * self.sigmas, self.values + BAND_SIGMAS * self.sigmas

    def format_details(self, index: int = 0) -> str:
        if self.sigmas is None or np.isnan(self.values[index]):
            return ""
        value, margin = self.values[index], BAND_SIGMAS * self.sigmas[index]
        return f"95% between {self.task.format_value(value - margin)} and {self.task.format_value(value + margin)}"

    def to_cells(self, index: int = 0) -> list[object]:
        return list(self.to_json(index).values())

    def to_json(self, index: int = 0) -> dict[str, object]:
        columns = {"value": self.values} | ({} if self.sigmas is None else {"sigma": self.sigmas})
        return {key: None if np.isnan(column[index]) else float(column[index]) for key, column in columns.items()}


@dataclass(frozen=True, eq=False)
class ValueEvaluation(Evaluation):
    examples: Examples
    predictions: ValuePredictions

    @property
    def residuals(self) -> Array:
        """The true value minus the predicted one, for each example. NaN where there is no prediction."""
        return np.asarray(self.examples.targets - self.predictions.values)

    @property
    def unpredicted_count(self) -> int:
        """Examples without a prediction. The metrics leave them out."""
        return int(np.count_nonzero(np.isnan(self.predictions.values)))

    def compute_metrics(self) -> dict[str, float]:
        """Return the metrics that are defined on these examples, by name."""
        is_predicted, task = ~np.isnan(self.predictions.values), self.predictions.task
        values, targets = self.predictions.values[is_predicted], self.examples.targets[is_predicted]
        statistics = task.sum_statistics(task.standardize(values)[:, None], task.standardize(targets)[:, None])
        return task.compute_metrics(RunningMetrics(len(values), statistics=statistics)) if len(values) else {}

    def compute_coverage(self) -> float | None:
        """Return the fraction of targets within their 95% interval, or None if the model predicts no σ."""
        if self.predictions.sigmas is None or not len(self.examples):
            return None
        return float(np.mean(np.abs(self.residuals) <= BAND_SIGMAS * self.predictions.sigmas))

    def rank_by_error(self, max_count: int | None = None) -> Array:
        """Return the indices of up to `max_count` predicted examples, the largest absolute residual first."""
        keys = -np.abs(self.residuals)
        indices = np.flatnonzero(~np.isnan(keys))
        if max_count is not None and max_count < len(indices):  # selecting is much faster than sorting them all
            indices = np.sort(indices[np.argpartition(keys[indices], max_count)[:max_count]])
        return indices[np.argsort(keys[indices], kind="stable")]

    def format_summary(self) -> str:
        values = self.compute_metrics()
        metrics = [metric for metric in RegressionTask.metrics if metric.name in values]
        return ", ".join(f"{m.label} {m.format_value(values[m.name])}" for m in metrics) or "No predictions"

    def to_json(self) -> dict[str, object]:
        values, coverage = self.compute_metrics(), self.compute_coverage()
        return {
            "accuracy": None,
            **{metric.name: values.get(metric.name) for metric in RegressionTask.metrics},
            **({} if coverage is None else {"coverage": coverage}),
            "unanswered": self.unpredicted_count,
        }


class RegressionTask(Task):
    name: ClassVar[str] = "regression"
    metrics: ClassVar[tuple[Metric, ...]] = (RMSE, MAE, R2)
    suitable_outputs: ClassVar[tuple[str, ...]] = ("linear",)
    compared_costs: ClassVar[tuple[str, ...]] = ("quadratic", "absolute", "huber")
    unsupported_settings: ClassVar[tuple[str, ...]] = ("label_noise", "my_drawings")

    target_name: str = "target"
    target_mean: float = 0
    target_std: float = Field(default=1, gt=0)
    predicts_sigma: bool = False  # whether a second output gives ln σ
    baseline: float | None = Field(default=None, ge=0)  # the RMSE of always predicting the training mean

    @classmethod
    def supports(cls, dataset: Dataset) -> bool:
        return not (dataset.classes or dataset.is_text)

    @classmethod
    def find_cost_problem(cls, cost: str) -> str:
        if problem := super().find_cost_problem(cost):
            return f"{problem}, and regression needs one to predict any amount"
        return _find_loss_problem(find_cost(cost).outputs["linear"].loss, 1 + find_cost(cost).predicts_sigma)

    @classmethod
    def from_examples(cls, training: Examples, held_out: Examples, preprocessor: Preprocessor, cost: str) -> Self:
        targets, name, is_scaled = training.targets, "target", True
        if isinstance(preprocessor, TabularPreprocessor):  # points on a curve keep their coordinates
            name, is_scaled = preprocessor.target_name, preprocessor.is_scaled
        mean, std = float(targets.mean(dtype=np.float64)), float(targets.std(dtype=np.float64))
        if is_scaled and not (targets.min() < targets.max() and std > 0):
            message = f"“{name}” is {format_number(mean)} in every training example, so there is nothing to learn."
            raise InputError(message, code="constant-target")
        return cls(
            target_name=name,
            target_mean=mean if is_scaled else 0,
            target_std=std if is_scaled else 1,
            predicts_sigma=find_cost(cost).predicts_sigma,
            baseline=float(np.sqrt(np.mean(np.square(held_out.targets - mean)))),
        )

    @property
    def output_names(self) -> tuple[str, ...]:
        return (self.target_name, LOG_SIGMA_NAME) if self.predicts_sigma else (self.target_name,)

    def is_compatible(self, dataset: Dataset) -> bool:
        return self.supports(dataset)

    def inherit_encoding(self, earlier: Self) -> Self:
        return self.model_copy(update={"target_mean": earlier.target_mean, "target_std": earlier.target_std})

    def align_examples(self, examples: Examples) -> Examples:
        if examples.classes:
            raise InputError("its targets are classes, and this run predicts amounts.", code="wrong-task")
        return examples

    def standardize(self, values: Array) -> Array:
        return (values.astype(np.float64) - self.target_mean) / self.target_std

    def format_value(self, value: float) -> str:
        """Format an amount in the target's units, to about a thousandth of the target's standard deviation."""
        decimals = max(0, 2 - floor(log10(self.target_std)))
        return f"{value:z,.{decimals}f}" if decimals <= MAX_DECIMALS and abs(value) < 1e15 else f"{value:.6g}"

    def encode_targets(self, targets: Array) -> Array:
        """With two outputs, both columns hold the target, so that y has the shape of z."""
        return np.repeat(self.standardize(targets).astype(np.float32)[..., None], self.output_count, axis=-1)

    def sum_statistics(self, z: Array, y: Array) -> Array:
        """Return Σ r², Σ |r|, Σ y and Σ y², with r the residual."""
        targets = y[:, 0].astype(np.float64)
        residuals = targets - z[:, 0]
        return np.array([residuals @ residuals, np.abs(residuals).sum(), targets.sum(), targets @ targets])

    def compute_metrics(self, sums: RunningMetrics) -> dict[str, float]:
        """R² is left out if the targets are all equal, since it divides by their variance."""
        squared_error, absolute_error, mean, mean_square = (np.asarray(sums.statistics) / sums.example_count).tolist()
        metrics = {"rmse": sqrt(squared_error) * self.target_std, "mae": absolute_error * self.target_std}
        variance = mean_square - mean**2
        return metrics | ({"r2": 1 - squared_error / variance} if variance > 1e-12 * mean_square else {})

    def decode_logits(self, z: Array, output: Output, is_valid: Array) -> ValuePredictions:
        outputs = np.where(is_valid[:, None], z.astype(np.float64), np.nan)
        sigmas = np.exp(np.minimum(outputs[:, 1], 100)) * self.target_std if self.predicts_sigma else None
        return ValuePredictions(self, z, outputs[:, 0] * self.target_std + self.target_mean, sigmas)

    def evaluate_predictions(self, predictions: ValuePredictions, examples: Examples) -> ValueEvaluation:
        return ValueEvaluation(self.align_examples(examples), predictions)


def _find_loss_problem(loss: Loss, output_count: int) -> str:
    """Evaluate `loss` on a grid of standardised targets, at predictions that are exact, too low and too high."""
    y = np.repeat(np.linspace(-3, 3, 25)[:, None], output_count, axis=1)
    offset = np.eye(output_count)[0]
    with np.errstate(all="ignore"):
        exact, low, high = (loss.compute_value(y + error * offset, y) for error in (0, -4, 4))
    if not np.isfinite(np.stack([exact, low, high])).all():
        return "it is undefined for some targets, which are standardised and so may be negative or 0"
    if (exact > np.minimum(low, high) + 1e-9).any():
        return "it is not lowest where the prediction equals the target"
    return ""


def require_regression(task: Task) -> RegressionTask:
    """For work that only makes sense for amounts, such as a residual plot."""
    if not isinstance(task, RegressionTask):
        raise InputError(f"This needs a regression run, and this run's task is {task.name}.", code="wrong-task")
    return task
