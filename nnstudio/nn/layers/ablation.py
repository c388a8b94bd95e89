"""Ablation: what a model computes without some of its units."""

from collections.abc import Collection

from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.module import Module


class Ablation(Module):
    """Sets the features or channels `indices`, along axis 1, to 0. `trace_forward` can apply it to any layer."""

    def __init__(self, indices: Collection[int]) -> None:
        self.indices = list(indices)

    def forward(self, x: Array) -> Array:
        output = x.copy(order="K")
        output[:, self.indices] = 0
        return output

    def backward(self, grad_output: Array) -> Array:
        return self.forward(grad_output)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape
