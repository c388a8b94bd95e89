"""The max-pooling of ResNet, whose windows overlap."""

from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.functional.overlapping_pooling import pool_axis, unpool_axis
from nnstudio.nn.module import Module

HEIGHT_AXIS, WIDTH_AXIS = 2, 3


class OverlappingMaxPool2d(Module):
    """output[n, c, i, j] = the maximum of the 3×3 window of x[n, c] whose centre is (2i, 2j).

    x is (batch_size, channels, height, width). The part of a window that lies outside x is ignored.
    """

    kernel_size, stride, padding = 3, 2, 1

    def forward(self, x: Array) -> Array:
        self.x, self.column_maxima = x, pool_axis(x, HEIGHT_AXIS)
        self.maxima = pool_axis(self.column_maxima, WIDTH_AXIS)
        return self.maxima

    def backward(self, grad_output: Array) -> Array:
        """An input receives the gradient of every window whose maximum it is."""
        grad_columns = unpool_axis(grad_output, self.column_maxima, self.maxima, WIDTH_AXIS)
        return unpool_axis(grad_columns, self.x, self.column_maxima, HEIGHT_AXIS)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        channels, height, width = input_shape
        return channels, (height + 1) // 2, (width + 1) // 2
