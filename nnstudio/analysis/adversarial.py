"""Adversarial examples by the fast gradient sign method (FGSM; Goodfellow and others 2015), and random-sign noise.

Both change each pixel by ε, on a scale of 0 to 1: x′ = clip(x + ε s, 0, 1). FGSM takes s = sign(∂C/∂x), the change of
that size which increases the loss most, to first order. Images are raw inputs: rows of pixels from 0 to 255.
"""

from collections.abc import Collection

import numpy as np

from nnstudio.analysis.ablation import create_ablations
from nnstudio.analysis.units import Unit
from nnstudio.data.examples import Examples
from nnstudio.nn.arrays import Array
from nnstudio.nn.functional.memory_order import one_hot
from nnstudio.nn.functional.probabilities import softmax
from nnstudio.nn.trace import trace_forward
from nnstudio.training.evaluation import predict_classes
from nnstudio.training.resource_estimates import choose_inference_batch_size
from nnstudio.training.run import Run

MAX_PIXEL = 255


def compute_gradient_direction(run: Run, images: Array, targets: Array, ablated_units: Collection[Unit] = ()) -> Array:
    """Return ∂C/∂x / (1 − a_target) for each of `images`, where C = −ln a_target and a = softmax(z).

    C is the same whatever loss `run` was trained with, so that runs can be compared. δ = a − y equals (1 − a_target)
    times (the softmax of the other logits − y). Without that positive factor the signs are the same, and they remain
    correct for a confident prediction, whose a_target rounds to 1.
    """
    model = run.build_model()
    with np.errstate(all="ignore"):
        trace = trace_forward(model, run.preprocessor.transform(images), create_ablations(model, ablated_units))
        y = one_hot(targets, trace.output.shape[1])
        grad_x = trace.backward(softmax(np.where(y == 1, -np.inf, trace.output)) - y)
    direction: Array = np.nan_to_num(grad_x).reshape(images.shape)
    return direction


def draw_random_signs(shape: tuple[int, ...]) -> Array:
    """Return −1 or 1 for each pixel, drawn with a fixed seed."""
    return np.random.default_rng(0).choice(np.array([-1, 1], np.float32), shape)


def perturb_images(images: Array, signs: Array, epsilon: float) -> Array:
    """Return float32 pixels, so that `epsilon` is not rounded to a grey level."""
    perturbed: Array = np.clip(images + epsilon * MAX_PIXEL * signs, 0, MAX_PIXEL).astype(np.float32)
    return perturbed


def compute_adversarial_accuracy(run: Run, examples: Examples, epsilon: float) -> float:
    examples, batch_size = run.task.align_examples(examples), choose_inference_batch_size(run.architecture.size)
    batches = (examples[start : start + batch_size] for start in range(0, len(examples), batch_size))
    directions = np.concatenate([compute_gradient_direction(run, batch.inputs, batch.targets) for batch in batches])
    return _compute_perturbed_accuracy(run, examples, np.sign(directions), epsilon)


def compute_random_noise_accuracy(run: Run, examples: Examples, epsilon: float) -> float:
    signs = draw_random_signs(examples.inputs.shape)
    return _compute_perturbed_accuracy(run, run.task.align_examples(examples), signs, epsilon)


def _compute_perturbed_accuracy(run: Run, examples: Examples, signs: Array, epsilon: float) -> float:
    predictions = predict_classes(run, perturb_images(examples.inputs, signs, epsilon))
    return float(np.mean(predictions.class_indices == examples.targets))
