"""The residual block (He and others, 2016)."""

from math import prod

from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.containers import Sequential
from nnstudio.nn.module import Module


class Residual(Module):
    """output = x + branch(x). The skip connection gives the gradient a path that no weight can shrink.

    Where `branch` changes the shape of x, `shortcut` must do so too: output = shortcut(x) + branch(x).
    """

    def __init__(self, branch: Sequential, shortcut: Sequential | None = None) -> None:
        self.shortcut, self.branch = shortcut, branch

    def forward(self, x: Array) -> Array:
        skipped = self.shortcut.forward(x) if self.shortcut else x
        return skipped + self.branch.forward(x)

    def backward(self, grad_output: Array) -> Array:
        """A sum passes its gradient to both terms unchanged, and x receives the gradients of both paths."""
        grad_skipped = self.shortcut.backward(grad_output) if self.shortcut else grad_output
        return grad_skipped + self.branch.backward(grad_output)

    # The methods below set memory limits and divide work among cores. They play no part in learning.

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return self.branch.compute_output_shape(input_shape)

    def estimate_work(self, input_shape: Shape) -> int:
        return sum(path.estimate_work(input_shape) for path in self.children())

    def estimate_memory(self, input_shape: Shape) -> int:
        sum_size = 2 * prod(self.compute_output_shape(input_shape))
        return sum_size + sum(path.estimate_memory(input_shape) for path in self.children())
