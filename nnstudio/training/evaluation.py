"""A run's predictions for raw inputs, and their evaluation."""

import numpy as np

from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.nn.arrays import Array
from nnstudio.nn.module import Module
from nnstudio.nn.outputs import OUTPUTS, Output
from nnstudio.parallel.thread_pool import configure_numpy
from nnstudio.tasks.base import Evaluation, Predictions, RunningMetrics
from nnstudio.tasks.classification import ClassEvaluation, ClassPredictions, require_classification
from nnstudio.tasks.next_token import NextTokenTask, TextEvaluation
from nnstudio.tasks.regression import ValueEvaluation, ValuePredictions, require_regression
from nnstudio.training.resource_estimates import choose_inference_batch_size, choose_slice_size
from nnstudio.training.run import Run
from nnstudio.training.transfer.features import compute_features
from nnstudio.training.transfer.head import detach_head


def compute_logits(model: Module, preprocessor: Preprocessor, inputs: Array, batch_size: int) -> Array:
    """Return z, of shape (example_count, output_count), for at least one row of raw `inputs`."""
    configure_numpy()
    batches = (inputs[start : start + batch_size] for start in range(0, len(inputs), batch_size))
    return np.concatenate([model.forward(preprocessor.transform(batch)) for batch in batches])


def compute_run_logits(run: Run, inputs: Array, model: Module | None = None) -> Array:
    """Return z for raw `inputs`, from `run`'s own model unless an altered `model` is given."""
    if not len(inputs):
        return np.empty((0, run.task.output_count), np.float32)
    if run.backbone and model is None:
        return compute_run_logits(detach_head(run), compute_features(run, inputs))
    batch_size = choose_inference_batch_size(run.architecture.size)
    return compute_logits(run.build_model() if model is None else model, run.preprocessor, inputs, batch_size)


def predict(run: Run, inputs: Array, model: Module | None = None) -> Predictions:
    with np.errstate(all="ignore"):
        return run.task.decode_logits(*_run_inference(run, inputs, model))


def evaluate(run: Run, examples: Examples) -> Evaluation:
    if isinstance(run.task, NextTokenTask):  # its logits for a whole text would not fit the memory
        return TextEvaluation(examples, measure_metrics(run, examples))
    return run.task.evaluate_predictions(predict(run, examples.inputs), examples)


def predict_classes(run: Run, inputs: Array, model: Module | None = None) -> ClassPredictions:
    """Like `predict`, for callers that need classes. Raises `InputError` for a run of another task."""
    with np.errstate(all="ignore"):
        return require_classification(run.task).decode_logits(*_run_inference(run, inputs, model))


def evaluate_classes(run: Run, examples: Examples, model: Module | None = None) -> ClassEvaluation:
    return require_classification(run.task).evaluate_predictions(predict_classes(run, examples.inputs, model), examples)


def predict_values(run: Run, inputs: Array, model: Module | None = None) -> ValuePredictions:
    """Like `predict`, for callers that need amounts. Raises `InputError` for a run of another task."""
    with np.errstate(all="ignore"):
        return require_regression(run.task).decode_logits(*_run_inference(run, inputs, model))


def evaluate_values(run: Run, examples: Examples, model: Module | None = None) -> ValueEvaluation:
    return require_regression(run.task).evaluate_predictions(predict_values(run, examples.inputs, model), examples)


def _run_inference(run: Run, inputs: Array, model: Module | None) -> tuple[Array, Output, Array]:
    """Return the arguments of `Task.decode_logits`."""
    z = compute_run_logits(run, inputs, model)
    is_valid = np.isfinite(z).all(axis=-1) & ~run.preprocessor.find_blank_inputs(inputs)
    return z, OUTPUTS[run.settings.output], is_valid


def measure_metrics(run: Run, examples: Examples) -> RunningMetrics:
    """Return the sums behind the loss and the metrics of `run` on `examples`."""
    if not len(examples):
        return RunningMetrics()
    arranged = run.preprocessor.arrange_lazily(run.task.align_examples(examples))
    sums, slice_size = RunningMetrics(), choose_slice_size(run.architecture.size)
    for start in range(0, len(arranged), slice_size):
        part = arranged[start : start + slice_size]
        y = run.task.encode_targets(part.targets)
        sums += run.task.measure_batch(run.loss, compute_run_logits(run, part.inputs), y)
    return sums
