"""Activation functions, each beside its derivative.

Without one between them, two `Linear` layers would equal a single one. `ZERO` and `ONE` are 0 and 1 as float32 arrays.
"""

from math import pi, sqrt

import numpy as np

from nnstudio.nn.arrays import ONE, ZERO, Array, Shape
from nnstudio.nn.functional.elementwise import rectify
from nnstudio.nn.functional.probabilities import sigmoid
from nnstudio.nn.module import Module

SATURATED_DERIVATIVE = 0.02


class Activation(Module):
    """a = f(z), elementwise, on any shape."""

    is_monotonic = False  # whether f never decreases; if so, max-pooling may come first
    is_rectifier = False  # whether f is almost flat for negative z only, as ReLU is

    def forward(self, z: Array) -> Array:
        self.z = z
        self.a = self.compute_activation(z)
        return self.a

    def backward(self, grad_output: Array) -> Array:
        """Return δ = ∂C/∂z, from `grad_output` = ∂C/∂a, which the next layer's `backward` returned."""
        return grad_output * self.compute_derivative(self.z, self.a)  # (BP2, second factor)  δ = ∂C/∂a ⊙ f′(z)

    def compute_activation(self, z: Array) -> Array:
        """Return f(z)."""
        raise NotImplementedError

    def compute_derivative(self, z: Array, a: Array) -> Array:
        """Return f′(z). It is often cheaper to compute from a = f(z)."""
        raise NotImplementedError

    # The methods below serve diagnostics and memory limits. They play no part in learning.

    def measure_saturation(self, z: Array, a: Array) -> float:
        """Return the fraction of the layer that has almost no gradient on a batch."""
        return float(np.mean(np.abs(self.compute_derivative(z, a)) < SATURATED_DERIVATIVE))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape


class Sigmoid(Activation):
    """σ(z) = 1 / (1 + e⁻ᶻ)"""

    is_monotonic = True

    def compute_activation(self, z: Array) -> Array:
        return sigmoid(z)

    def compute_derivative(self, z: Array, a: Array) -> Array:
        return a * (ONE - a)  # σ′(z) = σ(z) (1 − σ(z))


class Tanh(Activation):
    is_monotonic = True

    def compute_activation(self, z: Array) -> Array:
        return np.tanh(z)

    def compute_derivative(self, z: Array, a: Array) -> Array:
        return ONE - a * a


class ReLU(Activation):
    """max(z, 0)"""

    is_monotonic = is_rectifier = True

    def compute_activation(self, z: Array) -> Array:
        return rectify(z)  # np.maximum(z, 0)

    def compute_derivative(self, z: Array, a: Array) -> Array:
        return a > ZERO  # 1 where z is positive, and 0 elsewhere

    def measure_saturation(self, z: Array, a: Array) -> float:
        return measure_dead_fraction(a)


class LeakyReLU(Activation):
    """z where z is positive, and `negative_slope` × z elsewhere."""

    is_monotonic = is_rectifier = True

    def __init__(self, negative_slope: float = 0.01) -> None:
        if not 0 <= negative_slope <= 1:
            raise ValueError(f"negative_slope must be from 0 to 1, not {negative_slope}.")
        self.negative_slope = np.array(negative_slope, np.float32)

    def compute_activation(self, z: Array) -> Array:
        return np.maximum(z, self.negative_slope * z)

    def compute_derivative(self, z: Array, a: Array) -> Array:
        return np.maximum(a > ZERO, self.negative_slope)

    def measure_saturation(self, z: Array, a: Array) -> float:
        return measure_dead_fraction(a)


class GELU(Activation):
    """z Φ(z), where Φ is the standard normal distribution function (Hendrycks and Gimpel, 2016).

    It is a smooth ReLU. It has a minimum at z = −0.75, so it is not monotonic.
    """

    is_rectifier = True

    def compute_activation(self, z: Array) -> Array:
        return z * _compute_normal_cdf(z)

    def compute_derivative(self, z: Array, a: Array) -> Array:
        density = np.exp(np.maximum(-z * z / 2, -60)) / sqrt(2 * pi)  # φ = Φ′; the bound avoids slow subnormals
        return _compute_normal_cdf(z) + z * density

    def measure_saturation(self, z: Array, a: Array) -> float:
        return measure_dead_fraction(a)


def _compute_normal_cdf(z: Array) -> Array:
    from scipy.special import ndtr  # imported late, to keep SciPy out of launch

    probabilities: Array = ndtr(z)
    return probabilities


def measure_dead_fraction(a: Array) -> float:
    """Return the fraction of features or channels, along axis 1, that are positive for no example."""
    return float(np.mean(a.max(axis=(0, *range(2, a.ndim))) <= 0))


ACTIVATIONS: dict[str, type[Activation]] = {
    "sigmoid": Sigmoid,
    "tanh": Tanh,
    "relu": ReLU,
    "leaky-relu": LeakyReLU,
    "gelu": GELU,
}
