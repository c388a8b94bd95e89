"""The metrics that a claim can name, by their keys in a lesson file. Fractions are given in percent."""

from collections.abc import Callable, Iterator
from functools import partial
from math import nan
from typing import NamedTuple

import numpy as np

from nnstudio.analysis.adversarial import compute_adversarial_accuracy, compute_random_noise_accuracy
from nnstudio.analysis.calibration import Calibration
from nnstudio.analysis.diagnosis import get_held_out_split
from nnstudio.analysis.run_summaries import get_score_column
from nnstudio.analysis.shift import compute_shifted_accuracy
from nnstudio.data.dataset import Dataset
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.synthetic.non_digits import generate_reference_non_digits
from nnstudio.lessons.text_metrics import (
    measure_mirror_attention,
    measure_new_item_fraction,
    measure_pair_table_distance,
)
from nnstudio.nn.arrays import Array
from nnstudio.tasks.base import SPLITS, Metric
from nnstudio.tasks.next_token import NextTokenTask
from nnstudio.tasks.registry import TASK_TYPES
from nnstudio.tasks.regression import RegressionTask, ValueEvaluation
from nnstudio.training.evaluation import evaluate_classes, evaluate_values, measure_metrics, predict_classes
from nnstudio.training.label_noise import apply_label_noise, evaluate_mislabeled
from nnstudio.training.run import Run

NON_DIGIT_COUNT = 500
PERTURBED_EXAMPLE_COUNT = 2000
PERCENT, PERCENTAGE_POINTS = "%", " points"


class MetricContext(NamedTuple):
    run: Run
    dataset: Dataset
    shift: int  # in pixels
    published: float | list[float] | None  # the published scores of the run's variant, from epoch 1
    epsilon: float = 0  # the size of the noise on each pixel
    temperature: float = 1

    @property
    def history(self) -> Array:
        """A row for each epoch, starting with the untrained model as epoch 0."""
        return np.concatenate([self.run.interim_history[:1], self.run.history])

    def select_examples(self, split: str) -> Examples:
        return self.run.split_sizes.select_examples(self.dataset)[split]


class ClaimMetric(NamedTuple):
    compute: Callable[[MetricContext], Array | float]  # a value for each epoch, or one for the final weights
    unit: str = ""  # if it has one, `compute` returns fractions

    def compute_series(self, context: MetricContext) -> Array:
        """Return a value for each epoch, from epoch 0. NaN means not measured."""
        values = np.asarray(self.compute(context)) * (100 if self.unit else 1)
        return values if values.ndim else np.append(np.full(len(context.history) - 1, np.nan), values)


def _get_unit(metric: Metric) -> str:
    return PERCENT if metric.is_fraction else ""


def _read_history_column(column: str, context: MetricContext) -> Array | float:
    return context.history[column] if column in context.run.task.list_metric_columns() else nan


def _measure_training_metric(name: str, context: MetricContext) -> float:
    """Evaluate the final weights on the training split, as Nielsen's book does. The history holds running means."""
    run = context.run
    return run.task.compute_metrics(measure_metrics(run, apply_label_noise(run, context.dataset))).get(name, np.nan)


def _measure_training_cost(context: MetricContext) -> float:
    """Return the mean loss of the final weights on the training split, plus the L2 penalty."""
    run = context.run
    sums = measure_metrics(run, apply_label_noise(run, context.dataset))
    weights = (parameter.data for parameter in run.build_model().parameters() if parameter.is_weight)
    square_sum = sum(float(np.square(weight).sum()) for weight in weights)
    penalty = run.settings.resolve_at_step(run.step_count).l2 / (2 * run.split_sizes.epoch_size) * square_sum
    return sums.loss_sum / sums.example_count + penalty


def _compute_gradient_ratio(context: MetricContext) -> Array:
    """Return the last hidden layer's gradient norm divided by the first layer's."""
    norms: Array = context.history["gradient_norm"]
    ratios: Array = norms[:, max(0, norms.shape[1] - 2)] / norms[:, 0]
    return ratios


def _compute_published_gap(context: MetricContext) -> Array:
    """Return the absolute difference between the test score and the published one."""
    scale = 100 if _get_unit(context.run.task.metrics[0]) else 1
    scores = scale * context.history[get_score_column(context.run, "test")]
    published = np.r_[np.nan, np.array(context.published, float)]
    differences: Array = scores[: len(published)] - published[: len(scores)]
    return np.abs(differences)


def _measure_shifted_accuracy(context: MetricContext) -> float:
    return compute_shifted_accuracy(context.run, context.select_examples("test"), context.shift)


def _measure_perturbed_accuracy(compute: Callable[[Run, Examples, float], float], context: MetricContext) -> float:
    if not isinstance(context.run.preprocessor, ImagePreprocessor):
        return nan
    return compute(context.run, context.select_examples("test")[:PERTURBED_EXAMPLE_COUNT], context.epsilon)


def _measure_calibration(context: MetricContext) -> Calibration:
    examples = context.select_examples(get_held_out_split(context.run))
    return Calibration.from_evaluation(evaluate_classes(context.run, examples))


def _measure_memorized_fraction(context: MetricContext) -> float:
    """Return the fraction of the mislabelled training examples for which the model predicts the wrong label given."""
    evaluation, _ = evaluate_mislabeled(context.run, context.dataset)
    return evaluation.correct_count / len(evaluation.examples) if len(evaluation.examples) else nan


def _measure_low_confidence_fraction(context: MetricContext) -> float:
    """Return the fraction of generated non-digits that get a low-confidence prediction."""
    if not ImagePreprocessor().is_compatible(context.run.preprocessor):
        return nan
    predictions = predict_classes(context.run, generate_reference_non_digits(NON_DIGIT_COUNT))
    return sum(map(predictions.is_low_confidence, range(NON_DIGIT_COUNT))) / NON_DIGIT_COUNT


def _measure_values(compute: Callable[[ValueEvaluation], float | None], split: str, context: MetricContext) -> float:
    """Apply `compute` to the final weights' predictions on `split`. NaN without that split, or without regression."""
    examples = context.run.split_sizes.select_examples(context.dataset).get(split)
    if examples is None or not isinstance(context.run.task, RegressionTask):
        return nan
    value = compute(evaluate_values(context.run, examples))
    return np.nan if value is None else value


def _compute_fraction_above(evaluation: ValueEvaluation) -> float:
    return float(np.mean(evaluation.residuals > 0))


def _compute_gaussian_nll(evaluation: ValueEvaluation) -> float:
    """Return the mean −ln p of the targets. A model that predicts no σ gets the best constant one, its RMSE."""
    squares, sigmas = np.square(evaluation.residuals), evaluation.predictions.sigmas
    variances = squares.mean() if sigmas is None else np.square(sigmas)
    return float(np.mean(squares / variances + np.log(2 * np.pi * variances)) / 2)


def _measure_least_squares_distance(context: MetricContext) -> float:
    """Return the largest difference between a parameter and its least-squares value. NaN with hidden layers."""
    run, examples = context.run, context.select_examples("train")
    if not isinstance(run.task, RegressionTask) or run.task.predicts_sigma or run.settings.hidden:
        return nan
    design_matrix = np.column_stack([run.preprocessor.transform(examples.inputs), np.ones(len(examples))])
    solution = np.linalg.lstsq(design_matrix, run.task.standardize(examples.targets))[0]
    parameters = np.concatenate([parameter.data.ravel() for parameter in run.build_model().parameters()])
    return float(np.abs(parameters - solution).max())


def _compute_pair_loss_gap(context: MetricContext) -> Array | float:
    """Return the held-out loss minus that of counting pairs."""
    task = context.run.task
    if not isinstance(task, NextTokenTask):
        return nan
    gaps: Array = context.history[f"{get_held_out_split(context.run)}_loss"] - task.pair_loss
    return gaps


def _measure_pair_table_distance(context: MetricContext) -> float:
    return measure_pair_table_distance(context.run, context.select_examples("train"))


def _measure_new_item_fraction(context: MetricContext) -> float:
    return measure_new_item_fraction(context.run, context.select_examples("train"), context.temperature)


def _measure_mirror_attention(context: MetricContext) -> float:
    return measure_mirror_attention(context.run, context.select_examples(get_held_out_split(context.run)))


def _iter_task_metrics() -> Iterator[tuple[str, ClaimMetric]]:
    """Yield the loss and every task's metrics on each split, such as "test-accuracy", and "clean-train-…"."""
    units = {metric.name: _get_unit(metric) for task_type in TASK_TYPES.values() for metric in task_type.metrics}
    for split in SPLITS:
        for name, unit in ({"loss": ""} | units).items():
            yield f"{split}-{name}", ClaimMetric(partial(_read_history_column, f"{split}_{name}"), unit)
    for name, unit in units.items():
        yield f"clean-train-{name}", ClaimMetric(partial(_measure_training_metric, name), unit)


NETWORK_METRICS = dict(_iter_task_metrics()) | {
    "clean-train-cost": ClaimMetric(_measure_training_cost),
    "first-layer-speed": ClaimMetric(lambda context: context.history["gradient_norm"][:, 0]),
    "speed-ratio": ClaimMetric(_compute_gradient_ratio),
    "published-gap": ClaimMetric(_compute_published_gap),
    "shifted-accuracy": ClaimMetric(_measure_shifted_accuracy, PERCENT),
    "adversarial-accuracy": ClaimMetric(partial(_measure_perturbed_accuracy, compute_adversarial_accuracy), PERCENT),
    "random-noise-accuracy": ClaimMetric(partial(_measure_perturbed_accuracy, compute_random_noise_accuracy), PERCENT),
    "mean-confidence": ClaimMetric(lambda context: _measure_calibration(context).mean_confidence, PERCENT),
    "calibration-error": ClaimMetric(lambda context: _measure_calibration(context).error, PERCENTAGE_POINTS),
    "learnt-by-heart": ClaimMetric(_measure_memorized_fraction, PERCENT),
    "doubted-scribbles": ClaimMetric(_measure_low_confidence_fraction, PERCENT),
    "least-squares-distance": ClaimMetric(_measure_least_squares_distance),
    "points-above": ClaimMetric(partial(_measure_values, _compute_fraction_above, "train"), PERCENT),
    "validation-coverage": ClaimMetric(
        partial(_measure_values, ValueEvaluation.compute_coverage, "validation"), PERCENT
    ),
    "validation-gaussian-nll": ClaimMetric(partial(_measure_values, _compute_gaussian_nll, "validation")),
    "pair-loss-gap": ClaimMetric(_compute_pair_loss_gap),
    "pair-table-distance": ClaimMetric(_measure_pair_table_distance, PERCENT),
    "new-items": ClaimMetric(_measure_new_item_fraction, PERCENT),
    "mirror-attention": ClaimMetric(_measure_mirror_attention, PERCENT),
}
NEURON_METRICS = ("output", "gradient", "loss", "weight", "bias")  # columns of the result of `train_neuron`
