"""The built-in losses, each with its value C and its gradient δ = ∂C/∂z (BP1).

Read `QuadraticLoss` first, and then `SigmoidQuadraticLoss`, which adds one use of the chain rule.

A model ends with a `Linear` layer, whose output z is called the logits. The last activation, or output function, is
part of the loss: a = z, the sigmoid σ(z), or softmax(z) = exp(z) / Σ exp(z). y holds the targets: for classes, usually
1 at the correct class (the label) and 0 elsewhere. z, a and y are (batch_size, output_count), and Σ runs over outputs.

Logarithms are computed from z, because a float32 sigmoid is exactly 1 from z = 17, where ln(1 − a) would be −∞.
"""

from abc import ABC, abstractmethod

import numpy as np

from nnstudio.nn.arrays import ONE, Array
from nnstudio.nn.functional.probabilities import (
    backpropagate_log_complement,
    backpropagate_softmax,
    compute_log_complement,
    log_sum_exp,
    sigmoid,
    softmax,
)


class Loss(ABC):
    """A loss together with its output function. It stores nothing about a batch, so threads can share it."""

    @abstractmethod
    def compute_value(self, z: Array, y: Array) -> Array:
        """Return each example's loss C, of shape (batch_size,)."""

    @abstractmethod
    def compute_delta(self, z: Array, y: Array) -> Array:
        """Return each example's δ = ∂C/∂z, of the shape of `z`."""


class QuadraticLoss(Loss):
    """C = ½ Σ (a − y)², with a = z."""

    def compute_value(self, z: Array, y: Array) -> Array:
        return np.square(z - y).sum(axis=-1) / 2

    def compute_delta(self, z: Array, y: Array) -> Array:
        return z - y  # δ = a − y


class SigmoidQuadraticLoss(QuadraticLoss):
    """C = ½ Σ (a − y)², with a = σ(z)."""

    def compute_value(self, z: Array, y: Array) -> Array:
        return super().compute_value(sigmoid(z), y)

    def compute_delta(self, z: Array, y: Array) -> Array:
        """δ = (a − y) σ′(z). σ′(z) is near 0 where a is near 0 or 1, even if a is wrong, which slows learning."""
        a = sigmoid(z)
        return (a - y) * (a * (ONE - a))


class SoftmaxQuadraticLoss(QuadraticLoss):
    """C = ½ Σ (a − y)², with a = softmax(z)."""

    def compute_value(self, z: Array, y: Array) -> Array:
        return super().compute_value(softmax(z), y)

    def compute_delta(self, z: Array, y: Array) -> Array:
        a = softmax(z)
        return backpropagate_softmax(a, a - y)


class HuberLoss(Loss):
    """With r = a − y and a = z: C = Σ ½ r² where |r| ≤ 1, and Σ (|r| − ½) beyond, so an outlier's δ is at most 1."""

    def compute_value(self, z: Array, y: Array) -> Array:
        distance = np.abs(z - y)
        return np.where(distance <= 1, np.square(distance) / 2, distance - 0.5).sum(axis=-1)

    def compute_delta(self, z: Array, y: Array) -> Array:
        return np.clip(z - y, -1, 1)


class GaussianLoss(Loss):
    """C = (μ − y)² / 2σ² + ln σ: the negative log-likelihood of a Gaussian, without its constant ½ ln 2π.

    There are two outputs, z = (μ, ln σ), and the target is the first column of y. With σ fixed at 1 it is quadratic.
    """

    def compute_value(self, z: Array, y: Array) -> Array:
        mu, log_sigma = z[..., 0], z[..., 1]
        return np.square((mu - y[..., 0]) * np.exp(-log_sigma)) / 2 + log_sigma

    def compute_delta(self, z: Array, y: Array) -> Array:
        error, precision = z[..., 0] - y[..., 0], np.exp(-2 * z[..., 1])  # μ − y, and 1 / σ²
        return np.stack([error * precision, ONE - np.square(error) * precision], axis=-1)


class SigmoidCrossEntropyLoss(Loss):
    """C = −Σ [y ln a + (1 − y) ln(1 − a)], with a = σ(z). PyTorch calls it `BCEWithLogitsLoss`."""

    def compute_value(self, z: Array, y: Array) -> Array:
        """Each term equals max(z, 0) − y z + ln(1 + e^−|z|), which cannot overflow."""
        return (np.maximum(z, 0) - y * z + np.log1p(np.exp(-np.minimum(np.abs(z), 80)))).sum(axis=-1)

    def compute_delta(self, z: Array, y: Array) -> Array:
        return sigmoid(z) - y  # δ = a − y


class LogLikelihoodLoss(Loss):
    """C = −ln a_label = ln Σ exp(z) − Σ y z, with a = softmax(z). PyTorch calls it `CrossEntropyLoss`."""

    def compute_value(self, z: Array, y: Array) -> Array:
        return log_sum_exp(z)[..., 0] - (y * z).sum(axis=-1)

    def compute_delta(self, z: Array, y: Array) -> Array:
        return softmax(z) - y  # δ = a − y


class SoftmaxCrossEntropyLoss(LogLikelihoodLoss):
    """C = −Σ [y ln a + (1 − y) ln(1 − a)], with a = softmax(z): the log-likelihood plus a term for other classes."""

    def compute_value(self, z: Array, y: Array) -> Array:
        return super().compute_value(z, y) + ((y - ONE) * compute_log_complement(z, softmax(z))).sum(axis=-1)

    def compute_delta(self, z: Array, y: Array) -> Array:
        a = softmax(z)
        return a - y + backpropagate_log_complement(z, a, y - ONE)


class DoubleSoftmaxLoss(LogLikelihoodLoss):
    """The log-likelihood of softmax(a), with a = softmax(z): the result of passing probabilities as logits."""

    def compute_value(self, z: Array, y: Array) -> Array:
        return super().compute_value(softmax(z), y)

    def compute_delta(self, z: Array, y: Array) -> Array:
        a = softmax(z)
        return backpropagate_softmax(a, super().compute_delta(a, y))
