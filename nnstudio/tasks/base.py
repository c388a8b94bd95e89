"""The interface of a task, and of its predictions and evaluations."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from nnstudio.data.dataset import Dataset
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.formatting import format_alternatives, format_number
from nnstudio.nn.arrays import Array
from nnstudio.nn.cost_list import find_cost
from nnstudio.nn.losses import Loss
from nnstudio.nn.outputs import Output

SPLITS = ("train", "validation", "test")


class Metric(NamedTuple):
    name: str  # in JSON keys and run files, after the name of the split
    label: str
    higher_is_better: bool
    is_fraction: bool = False  # shown as a percentage

    def format_value(self, value: float, is_short: bool = False) -> str:
        """`is_short` drops a digit, for where space is tight."""
        return f"{value:.{2 - is_short}%}" if self.is_fraction else format_number(value, 4 - is_short)

    def is_better(self, value: float, other: float) -> bool:
        return value > other if self.higher_is_better else value < other


@dataclass(frozen=True, eq=False)
class RunningMetrics:
    """Sums over examples, from which a task computes its metrics. Those of several batches can be added."""

    example_count: int = 0
    loss_sum: float = 0
    statistics: Array | float = 0  # whatever the task's metrics need, such as the number of correct predictions

    def __add__(self, other: RunningMetrics) -> RunningMetrics:
        return RunningMetrics(
            self.example_count + other.example_count, self.loss_sum + other.loss_sum, self.statistics + other.statistics
        )


class Predictions(ABC):
    """A model's decoded outputs for some examples."""

    outputs: Array  # (example_count, output_count)

    @abstractmethod
    def get_label(self, index: int = 0) -> str | None:
        """Return the prediction as text, or None if the input is blank or the model overflowed on it."""

    @abstractmethod
    def format_details(self, index: int = 0) -> str:
        """Return what is printed beside the label, such as its confidence."""

    def to_cells(self, index: int = 0) -> list[object]:
        """Return the prediction's cells in a table for spreadsheets."""
        return [self.get_label(index)]

    @abstractmethod
    def to_json(self, index: int = 0) -> dict[str, object]:
        """Return the task's keys in the output of `nnstudio predict --json`."""


class Evaluation(ABC):
    """Predictions compared with their targets."""

    examples: Examples

    @abstractmethod
    def format_summary(self) -> str: ...

    @abstractmethod
    def to_json(self) -> dict[str, object]:
        """Return the task's keys in the output of `nnstudio evaluate --json`."""


class Task(BaseModel, ABC):
    """Created from the data when a run is planned, and stored with the run."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: ClassVar[str]
    metrics: ClassVar[tuple[Metric, ...]]  # beside the loss
    suitable_outputs: ClassVar[tuple[str, ...]]  # keys of `OUTPUTS`
    compared_costs: ClassVar[tuple[str, ...]] = ("quadratic",)  # by default; the first replaces an unsuitable one
    unsupported_settings: ClassVar[tuple[str, ...]] = ()

    baseline: float | None = None  # the first metric, on held-out examples, of the best constant prediction

    @classmethod
    @abstractmethod
    def supports(cls, dataset: Dataset) -> bool:
        """Return whether `dataset` has this task's kind of targets."""

    @classmethod
    def find_cost_problem(cls, cost: str) -> str:
        """Return why `cost`, a name or a formula, cannot train this task, or "" if it can."""
        if set(cls.suitable_outputs) & set(find_cost(cost).outputs):
            return ""
        return f"it is not defined on a {format_alternatives(cls.suitable_outputs)} output"

    @classmethod
    @abstractmethod
    def from_examples(cls, training: Examples, held_out: Examples, preprocessor: Preprocessor, cost: str) -> Self: ...

    @classmethod
    def list_metric_columns(cls) -> list[str]:
        """Return the columns of a run's history that hold metrics, such as "train_loss" and "test_accuracy"."""
        return [f"{split}_{name}" for split in SPLITS for name in ("loss", *(metric.name for metric in cls.metrics))]

    @property
    @abstractmethod
    def output_names(self) -> tuple[str, ...]:
        """A name for each unit of the output layer."""

    @property
    def main_metric(self) -> Metric:
        """What runs are compared by, and what early stopping watches."""
        return self.metrics[0]

    @property
    def output_count(self) -> int:
        return len(self.output_names)

    @abstractmethod
    def is_compatible(self, dataset: Dataset) -> bool:
        """Return whether the targets of `dataset` mean what they meant in the training data."""

    def inherit_encoding(self, earlier: Self) -> Self:
        """Return this task with the target encoding of `earlier`, for a run that continues from its parameters."""
        return self

    def align_examples(self, examples: Examples) -> Examples:
        """Return `examples`, which may come from another file, with their targets coded as in the training data."""
        return examples

    @abstractmethod
    def encode_targets(self, targets: Array) -> Array:
        """Return float32 y, of shape (…, batch_size, output_count), for `targets` of shape (…, batch_size)."""

    def measure_batch(self, loss: Loss, z: Array, y: Array) -> RunningMetrics:
        """`z` (the logits) and `y` have the shape (batch_size, output_count)."""
        return RunningMetrics(len(z), float(loss.compute_value(z, y).sum(dtype=np.float64)), self.sum_statistics(z, y))

    @abstractmethod
    def sum_statistics(self, z: Array, y: Array) -> Array | float:
        """Return the `statistics` of `RunningMetrics` for one batch."""

    @abstractmethod
    def compute_metrics(self, sums: RunningMetrics) -> dict[str, float]:
        """Return the value of each of `metrics` that is defined, by its name."""

    @abstractmethod
    def decode_logits(self, z: Array, output: Output, is_valid: Array) -> Predictions:
        """Examples for which `is_valid` is False get no prediction."""

    @abstractmethod
    def evaluate_predictions(self, predictions: Any, examples: Examples) -> Evaluation:
        """`predictions` is what `decode_logits` returned for `examples`."""
