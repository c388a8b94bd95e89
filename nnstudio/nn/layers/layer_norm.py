"""Layer normalisation (Ba, Kiros and Hinton, 2016)."""

import numpy as np

from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.functional.sequences import average_features, average_products, sum_positions
from nnstudio.nn.module import Module
from nnstudio.nn.parameter import Parameter


class LayerNorm(Module):
    """Like `BatchNorm`, but over the features of one position, so that no position or example affects another.

    x̂ = (x − μ) / σ         μ and σ² are the mean and variance along the last axis
    z = γ x̂ + β             γ is `weight` and β is `bias`
    """

    EPSILON = 1e-5

    def __init__(self, num_features: int) -> None:
        self.num_features = num_features
        self.weight = Parameter(np.ones(num_features))
        self.bias = Parameter.from_shape((num_features,))

    def forward(self, x: Array) -> Array:
        self.normalized = x - average_features(x)
        self.sigma = np.sqrt(average_features(np.square(self.normalized)) + self.EPSILON)
        self.normalized /= self.sigma
        z = self.normalized * self.weight.data
        z += self.bias.data
        return z

    def backward(self, delta: Array) -> Array:
        """With g = ∂C/∂x̂ = γ δ:  ∂C/∂x = (g − mean(g) − x̂ mean(g x̂)) / σ."""
        gamma, products = self.weight.data, delta * self.normalized
        self.bias.grad = sum_positions(delta)  # ∂C/∂β = Σ δ
        self.weight.grad = sum_positions(products)  # ∂C/∂γ = Σ δ x̂
        grad_input = delta * gamma  # g
        grad_input -= average_products(delta, gamma)  # mean(g)
        grad_input -= np.multiply(self.normalized, average_products(products, gamma), out=products)  # x̂ mean(g x̂)
        grad_input /= self.sigma
        return grad_input

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape
