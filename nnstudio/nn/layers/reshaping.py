"""Layers that change the shape of each example and none of its values, so that `backward` only changes it back."""

from math import prod

from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.functional.memory_order import flatten_examples, unflatten_examples
from nnstudio.nn.module import Module


class Flatten(Module):
    """From (batch_size, channels, height, width), or any other shape, to (batch_size, features)."""

    def forward(self, x: Array) -> Array:
        self.input_shape = x.shape[1:]
        return flatten_examples(x)

    def backward(self, grad_output: Array) -> Array:
        return unflatten_examples(grad_output, self.input_shape)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (prod(input_shape),)


class Unflatten(Module):
    """From (batch_size, features) to (batch_size, *unflattened_size). `dim` is the axis of the features."""

    def __init__(self, dim: int, unflattened_size: Shape) -> None:
        if dim not in (1, -1):
            raise ValueError(f"dim must be 1 or -1, the axis of the features, not {dim}.")
        self.dim, self.unflattened_size = dim, tuple(unflattened_size)

    def forward(self, x: Array) -> Array:
        return unflatten_examples(x, self.unflattened_size)

    def backward(self, grad_output: Array) -> Array:
        return flatten_examples(grad_output)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return self.unflattened_size
