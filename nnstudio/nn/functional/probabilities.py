"""Sigmoid, softmax and their logarithms, free of overflow. z is (…, output_count), and sums run over its last axis."""

import numpy as np

from nnstudio.nn.arrays import HALF, Array

MIN_SOFTMAX_EXPONENT = np.array(-30, np.float32)  # e⁻³⁰ is negligible, yet produces no subnormals, which are slow


def sigmoid(z: Array) -> Array:
    """σ(z) = 1 / (1 + e⁻ᶻ) = ½ + ½ tanh(z/2). The second form cannot overflow."""
    a = np.tanh(HALF * z)
    a *= HALF
    a += HALF
    return a


def softmax(z: Array) -> Array:
    """aⱼ = exp(zⱼ) / Σₖ exp(zₖ). Subtracting the maximum changes no ratio, and prevents overflow."""
    exponentials = np.exp(np.maximum(z - np.maximum.reduce(z, -1, keepdims=True), MIN_SOFTMAX_EXPONENT))
    return exponentials / np.add.reduce(exponentials, -1, keepdims=True)


def sum_outputs(values: Array) -> Array:
    """Return Σₖ valuesₖ, of shape (…, 1)."""
    return np.add.reduce(values, -1, keepdims=True)


def log_sum_exp(z: Array) -> Array:
    """Return ln Σₖ exp(zₖ), of shape (…, 1)."""
    maximum = np.maximum.reduce(z, -1, keepdims=True)
    return maximum + np.log(sum_outputs(np.exp(np.maximum(z - maximum, -80))))


def backpropagate_softmax(a: Array, grad_output: Array) -> Array:
    """Return ∂C/∂z = a (g − Σ a g), from a = softmax(z) and g = ∂C/∂a."""
    return a * (grad_output - sum_outputs(a * grad_output))


def compute_log_complement(z: Array, a: Array) -> Array:
    """Return ln(1 − a), for a = softmax(z). The largest a can round to 1, so its entry is computed from z."""
    is_maximum, other_logits = _mask_maximum(z)
    return np.where(is_maximum, log_sum_exp(other_logits) - log_sum_exp(z), np.log1p(-a * ~is_maximum))


def backpropagate_log_complement(z: Array, a: Array, grad_output: Array) -> Array:
    """Return ∂C/∂z = a Σr − r, where r = g a / (1 − a), from a = softmax(z) and g = ∂C/∂ln(1 − a).

    r can be infinite for the largest a. Its contribution equals g (softmax(the other logits) − a), which is finite.
    """
    is_maximum, other_logits = _mask_maximum(z)
    other_a = a * ~is_maximum
    r = grad_output * other_a / (1 - other_a)
    return a * sum_outputs(r) - r + sum_outputs(grad_output * is_maximum) * (softmax(other_logits) - a)


def _mask_maximum(z: Array) -> tuple[Array, Array]:
    """Return a boolean mask of each example's first largest logit, and `z` with that logit replaced by −∞."""
    is_maximum = np.equal(np.arange(z.shape[-1]), z.argmax(-1, keepdims=True), np.empty_like(z, bool))
    return is_maximum, np.where(is_maximum, -np.inf, z)
