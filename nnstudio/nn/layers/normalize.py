"""The standardisation of an image's channels by fixed statistics."""

from collections.abc import Sequence

import numpy as np

from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.module import Module


class Normalize(Module):
    """output[n, c] = (x[n, c] − mean[c]) / std[c]. If x has one channel, every output channel is computed from it."""

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        self.mean, self.std = (np.array(values, np.float32)[:, None, None] for values in (mean, std))

    def forward(self, x: Array) -> Array:
        self.is_grayscale = x.shape[1] == 1
        return (x - self.mean) / self.std

    def backward(self, grad_output: Array) -> Array:
        grad_input = grad_output / self.std
        return grad_input.sum(axis=1, keepdims=True) if self.is_grayscale else grad_input

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return len(self.mean), *input_shape[1:]
