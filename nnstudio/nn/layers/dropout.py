"""Dropout (Srivastava and others, 2014)."""

from functools import cached_property

import numpy as np

from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.functional.memory_order import sample_uniform
from nnstudio.nn.module import Module


class Dropout(Module):
    """output = x ⊙ mask. Each entry of the mask is 0 with probability `p`, and otherwise 1 / (1 − p).

    The mask's mean is 1, so the expected output is x. In evaluation mode the output is x itself.
    """

    def __init__(self, p: float = 0.5) -> None:
        if not 0 <= p < 1:
            raise ValueError(f"p must be at least 0 and less than 1, not {p}.")
        self.p = p
        self.mask: Array | None = None

    @cached_property
    def rng(self) -> np.random.Generator:
        """Unseeded, unless the train step assigns a generator."""
        return np.random.default_rng()

    def forward(self, x: Array) -> Array:
        if not (self.p and self.training):
            self.mask = None
            return x
        is_kept = sample_uniform(self.rng, x.shape) >= self.p
        self.mask = is_kept * np.float32(1 / (1 - self.p))
        return x * self.mask

    def backward(self, grad_output: Array) -> Array:
        return grad_output if self.mask is None else grad_output * self.mask

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape


def find_dropout_layers(model: Module) -> list[Dropout]:
    return [module for module in model.iter_modules() if isinstance(module, Dropout)]
