"""Next-token prediction: classification in which the classes are characters, and the label is the next one."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from nnstudio.data.dataset import Dataset
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.data.preprocessing.text import (
    MAX_VOCABULARY_SIZE,
    PADDING,
    SLICE_SIZE,
    TextPreprocessor,
    convert_to_tokens,
)
from nnstudio.errors import InputError
from nnstudio.nn.arrays import Array
from nnstudio.nn.functional.memory_order import one_hot
from nnstudio.nn.functional.sequences import merge_positions
from nnstudio.nn.losses import Loss
from nnstudio.nn.outputs import Output
from nnstudio.nn.sequence_loss import SequenceLoss
from nnstudio.tasks.base import Evaluation, Metric, Predictions, RunningMetrics, Task
from nnstudio.tasks.classification import ACCURACY, ClassificationTask

LOSS = Metric("loss", "Loss", higher_is_better=False)
VISIBLE_FORMS = {"\n": "↵", " ": "␣", "\t": "⇥"}


def format_character(character: str) -> str:
    """Return `character` in a form that can be seen by itself."""
    if character in VISIBLE_FORMS:
        return VISIBLE_FORMS[character]
    return character if character.isprintable() else f"U+{ord(character):04X}"


@dataclass(frozen=True, eq=False)
class TextEvaluation(Evaluation):
    examples: Examples
    sums: RunningMetrics

    def format_summary(self) -> str:
        count = self.sums.example_count
        accuracy = float(self.sums.statistics) / count
        return f"Loss {self.sums.loss_sum / count:.4f} a character ({accuracy:.2%} of {count:,} predicted right)"

    def to_json(self) -> dict[str, object]:
        count, totals = self.sums.example_count, {"loss": self.sums.loss_sum, "accuracy": float(self.sums.statistics)}
        return {name: total / count if count else None for name, total in totals.items()}


class NextTokenTask(Task):
    name: ClassVar[str] = "next-token"
    metrics: ClassVar[tuple[Metric, ...]] = (ACCURACY,)
    suitable_outputs: ClassVar[tuple[str, ...]] = ("softmax",)  # generation samples from probabilities
    compared_costs: ClassVar[tuple[str, ...]] = ("log-likelihood", "quadratic")
    unsupported_settings: ClassVar[tuple[str, ...]] = ("label_noise",)

    vocabulary: str = Field(min_length=2, max_length=MAX_VOCABULARY_SIZE)
    pair_loss: float = Field(ge=0)  # the log-likelihood loss on held-out text of counting pairs in the training text

    @classmethod
    def supports(cls, dataset: Dataset) -> bool:
        return dataset.is_text

    @classmethod
    def find_cost_problem(cls, cost: str) -> str:
        return ClassificationTask.find_cost_problem(cost) or super().find_cost_problem(cost)

    @classmethod
    def from_examples(cls, training: Examples, held_out: Examples, preprocessor: Preprocessor, cost: str) -> Self:
        assert isinstance(preprocessor, TextPreprocessor)
        counts, held_out_counts = (count_pairs(part, preprocessor.vocabulary) for part in (training, held_out))
        return cls(
            vocabulary=preprocessor.vocabulary,
            baseline=held_out_counts.sum(axis=0).max() / len(held_out),
            pair_loss=-np.vdot(held_out_counts, np.log(estimate_pair_probabilities(counts))) / len(held_out),
        )

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(map(format_character, self.vocabulary))

    @property
    def output_count(self) -> int:
        return len(self.vocabulary)

    @property
    def main_metric(self) -> Metric:
        return LOSS

    def is_compatible(self, dataset: Dataset) -> bool:
        return dataset.is_text

    def inherit_encoding(self, earlier: Self) -> Self:
        return self.model_copy(update={"vocabulary": earlier.vocabulary})

    def encode_targets(self, targets: Array) -> Array:
        """Return one-hot rows for code points of any shape, and zeros for padding."""
        tokens = np.where(targets == PADDING, -1, convert_to_tokens(targets, self.vocabulary))
        return one_hot(tokens, len(self.vocabulary))

    def measure_batch(self, loss: Loss, z: Array, y: Array) -> RunningMetrics:
        """Each character counts as one example, so the loss is in nats a character."""
        z, y = merge_positions(z), merge_positions(y)
        if not (is_character := y.any(axis=-1)).all():
            z, y = z[is_character], y[is_character]
        return super().measure_batch(loss.position_loss if isinstance(loss, SequenceLoss) else loss, z, y)

    sum_statistics = ClassificationTask.sum_statistics
    compute_metrics = ClassificationTask.compute_metrics

    def decode_logits(self, z: Array, output: Output, is_valid: Array) -> Predictions:
        raise create_text_run_error()

    def evaluate_predictions(self, predictions: Predictions, examples: Examples) -> Evaluation:
        raise create_text_run_error()


def count_pairs(examples: Examples, vocabulary: str) -> Array:
    """Return how often each token (a column) follows each token (a row)."""
    size = len(vocabulary)
    counts = np.zeros(size * size, np.int64)
    for start in range(0, len(examples), SLICE_SIZE):
        part = examples[start : start + SLICE_SIZE]
        previous, following = (convert_to_tokens(values, vocabulary) for values in (part.inputs[:, 0], part.targets))
        counts += np.bincount(previous * size + following, minlength=size * size)
    return counts.reshape(size, size)


def estimate_pair_probabilities(counts: Array) -> Array:
    """Return each row of `counts` as probabilities. A row gets one more count, spread by the characters' frequency."""
    frequencies = counts.sum(axis=0) + 1
    smoothed = counts + frequencies / frequencies.sum()
    return smoothed / smoothed.sum(axis=1, keepdims=True)


def create_text_run_error() -> InputError:
    message = "This run is a language model, which continues text instead of labelling examples. Use generate."
    return InputError(message, code="wrong-task")
