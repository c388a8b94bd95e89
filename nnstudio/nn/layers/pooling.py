"""Pooling: layers that summarise regions of each channel, and have no parameters."""

from math import prod

from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.functional.memory_order import fill_feature_maps
from nnstudio.nn.functional.pooling import find_window_maxima, scatter_to_maxima
from nnstudio.nn.module import Module


class MaxPool2d(Module):
    """output[n, c, i, j] = the maximum of the 2×2 window of x[n, c] whose top left corner is (2i, 2j).

    x is (batch_size, channels, height, width). An odd last row or column is dropped.
    """

    def __init__(self, kernel_size: int = 2) -> None:
        if kernel_size != 2:
            raise ValueError(f"kernel_size must be 2, not {kernel_size}.")
        self.kernel_size = kernel_size

    def forward(self, x: Array) -> Array:
        maxima, self.candidates = find_window_maxima(x)
        return maxima

    def backward(self, grad_output: Array) -> Array:
        """∂output/∂x is 1 for the maximum of each window, and 0 for the other three inputs."""
        return scatter_to_maxima(grad_output, self.candidates)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        channels, height, width = input_shape
        return channels, height // 2, width // 2

    def estimate_memory(self, input_shape: Shape) -> int:
        return 2 * prod(input_shape)


class GlobalAveragePool(Module):
    """output[n, c] = the mean of x[n, c] over all positions: how much of a feature there is, wherever it is."""

    def forward(self, x: Array) -> Array:
        self.input_size = x.shape[2:]
        return x.mean(axis=(2, 3))

    def backward(self, grad_output: Array) -> Array:
        """∂output/∂x is 1 / (height × width) at every position."""
        return fill_feature_maps(grad_output / prod(self.input_size), self.input_size)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape[:1]
