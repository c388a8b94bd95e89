"""Classification: each example belongs to one class, and the model has one output for each class."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from nnstudio.data.dataset import Dataset
from nnstudio.data.examples import MAX_CLASSES, Examples
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.errors import InputError
from nnstudio.nn.arrays import Array
from nnstudio.nn.cost_list import find_cost
from nnstudio.nn.functional.memory_order import one_hot
from nnstudio.nn.losses import Loss
from nnstudio.nn.outputs import Output
from nnstudio.tasks.base import Evaluation, Metric, Predictions, RunningMetrics, Task

ACCURACY = Metric("accuracy", "Accuracy", higher_is_better=True, is_fraction=True)
NO_PREDICTION = -1
MIN_CONFIDENCE = 0.6  # a largest output below this is a low-confidence prediction
MIN_CLEAR_MARGIN = 0.35  # between the two largest outputs; below it, the runner-up is reported too
RARITY_RATIO = 4  # a class is rare if the majority class has at least this many times its training examples


@dataclass(frozen=True, eq=False)
class ClassPredictions(Predictions):
    classes: tuple[str, ...]
    output: Output
    outputs: Array  # (example_count, class_count)
    class_indices: Array  # (example_count,); NO_PREDICTION if the input is blank or the model overflowed on it

    def get_label(self, index: int = 0) -> str | None:
        return None if self.class_indices[index] == NO_PREDICTION else self.classes[self.class_indices[index]]

    def is_low_confidence(self, index: int = 0) -> bool:
        class_index = self.class_indices[index]
        return bool(class_index != NO_PREDICTION and self.outputs[index, class_index] < MIN_CONFIDENCE)

    def find_runner_up(self, index: int = 0) -> str | None:
        """Return the class with the second-largest output, if it is within `MIN_CLEAR_MARGIN` of the largest."""
        outputs, class_index = self.outputs[index], self.class_indices[index]
        if class_index == NO_PREDICTION or len(outputs) < 2:
            return None
        second_index = next(int(other) for other in np.argsort(-outputs) if other != class_index)
        return self.classes[second_index] if outputs[class_index] - outputs[second_index] < MIN_CLEAR_MARGIN else None

    def format_confidence(self, index: int = 0) -> str:
        """Return the output for the predicted class."""
        return self.output.format_value(float(self.outputs[index, self.class_indices[index]]))

    def format_details(self, index: int = 0) -> str:
        details = [self.format_confidence(index), *["low confidence"] * self.is_low_confidence(index)]
        if runner_up := self.find_runner_up(index):
            details.append(f"a close call with {runner_up}")
        return ", ".join(details)

    def to_json(self, index: int = 0) -> dict[str, object]:
        label = self.get_label(index)
        outputs = None if label is None else self.outputs[index].tolist()
        return {"label": label, "probabilities": outputs, "doubtful": self.is_low_confidence(index)}


@dataclass(frozen=True, eq=False)
class ClassEvaluation(Evaluation):
    examples: Examples  # whose targets index `predictions.classes`
    predictions: ClassPredictions
    rare_class_indices: tuple[int, ...] = ()  # those of the task

    @property
    def correct_count(self) -> int:
        return int(np.count_nonzero(self.predictions.class_indices == self.examples.targets))

    @property
    def unpredicted_count(self) -> int:
        """Examples without a prediction. They count as errors, and have no cell in the confusion matrix."""
        return int(np.count_nonzero(self.predictions.class_indices == NO_PREDICTION))

    def format_summary(self) -> str:
        return f"{self.correct_count:,} of {len(self.examples):,} right ({self.correct_count / len(self.examples):.2%})"

    def to_json(self) -> dict[str, object]:
        return {
            "correct": self.correct_count,
            "accuracy": self.correct_count / len(self.examples) if len(self.examples) else None,
            "confusion": self.compute_confusion_matrix().tolist(),
            "classes": self.predictions.classes,
            "unanswered": self.unpredicted_count,
        }

    def compute_confusion_matrix(self) -> Array:
        """Return counts with a row for each true class and a column for each predicted class."""
        class_count, predicted = len(self.predictions.classes), self.predictions.class_indices
        cells = (self.examples.targets * class_count + predicted)[predicted != NO_PREDICTION]
        return np.bincount(cells, minlength=class_count**2).reshape(class_count, class_count)

    def rank_by_confidence(self, cell: tuple[int, int] | None) -> Array:
        """Return the indices of the examples in `cell` (true class, predicted class), or of all errors if it is None.

        The most confident prediction comes first.
        """
        targets, predicted = self.examples.targets, self.predictions.class_indices
        if cell is None:
            indices = np.flatnonzero((targets != predicted) & (predicted != NO_PREDICTION))
        else:
            indices = np.flatnonzero((targets == cell[0]) & (predicted == cell[1]))
        return indices[np.argsort(-self.predictions.outputs[indices, predicted[indices]], kind="stable")]


class ClassificationTask(Task):
    name: ClassVar[str] = "classification"
    metrics: ClassVar[tuple[Metric, ...]] = (ACCURACY,)
    suitable_outputs: ClassVar[tuple[str, ...]] = ("sigmoid", "softmax", "linear")
    compared_costs: ClassVar[tuple[str, ...]] = ("quadratic", "cross-entropy", "log-likelihood")

    classes: tuple[str, ...] = Field(min_length=1, max_length=MAX_CLASSES)
    baseline: float | None = Field(default=None, ge=0, le=1)  # the accuracy of predicting the most frequent class
    rare_class_indices: tuple[int, ...] = Field(default=(), max_length=MAX_CLASSES)  # rare in the training split

    @classmethod
    def supports(cls, dataset: Dataset) -> bool:
        return bool(dataset.classes)

    @classmethod
    def find_cost_problem(cls, cost: str) -> str:
        return "it predicts the mean and spread of an amount" if find_cost(cost).predicts_sigma else ""

    @classmethod
    def from_examples(cls, training: Examples, held_out: Examples, preprocessor: Preprocessor, cost: str) -> Self:
        counts = training.count_classes()
        return cls(
            classes=training.classes,
            baseline=np.bincount(held_out.targets).max() / len(held_out),
            rare_class_indices=tuple(np.flatnonzero(RARITY_RATIO * counts <= counts.max()).tolist()),
        )

    @property
    def output_names(self) -> tuple[str, ...]:
        return self.classes

    def is_compatible(self, dataset: Dataset) -> bool:
        return dataset.classes == self.classes

    def align_examples(self, examples: Examples) -> Examples:
        return examples.with_classes(self.classes)

    def encode_targets(self, targets: Array) -> Array:
        """Return one-hot rows. A negative target marks an out-of-distribution example, whose row is uniform."""
        y = one_hot(targets, len(self.classes))
        if (has_no_class := targets < 0).any():
            y[has_no_class] = 1 / len(self.classes)
        return y

    def measure_batch(self, loss: Loss, z: Array, y: Array) -> RunningMetrics:
        """Out-of-distribution examples are left out, since no prediction for one is right or wrong."""
        has_class = y.max(-1) == 1
        return super().measure_batch(loss, *((z, y) if has_class.all() else (z[has_class], y[has_class])))

    def sum_statistics(self, z: Array, y: Array) -> float:
        """Return the number of correct predictions."""
        return int(np.count_nonzero(np.take_along_axis(y, z.argmax(-1, keepdims=True), -1)))

    def compute_metrics(self, sums: RunningMetrics) -> dict[str, float]:
        return {"accuracy": float(sums.statistics) / sums.example_count}

    def decode_logits(self, z: Array, output: Output, is_valid: Array) -> ClassPredictions:
        return ClassPredictions(self.classes, output, output.apply(z), np.where(is_valid, z.argmax(-1), NO_PREDICTION))

    def evaluate_predictions(self, predictions: ClassPredictions, examples: Examples) -> ClassEvaluation:
        return ClassEvaluation(self.align_examples(examples), predictions, self.rare_class_indices)


def require_classification(task: Task) -> ClassificationTask:
    """For work that only makes sense for classes, such as a confusion matrix."""
    if not isinstance(task, ClassificationTask):
        raise InputError(f"This needs a classification run, and this run's task is {task.name}.", code="wrong-task")
    return task
