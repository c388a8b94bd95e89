"""A trainable array and its gradient."""

from functools import cached_property
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from nnstudio.nn.arrays import Array, Shape


class GradientShapeError(ValueError):
    def __init__(self, parameter: Parameter, shape: Shape) -> None:
        super().__init__(f"grad must have the parameter's shape {parameter.shape}, not {shape}.")
        self.parameter, self.shape = parameter, shape


class Parameter:
    """`data` holds the values and `grad` holds ∂C/∂data. Both have the shape `shape`.

    In a model that trains, both are views of the model's two flat vectors: see `parameter_vector.py`.
    """

    is_initialized = False  # whether it was created with values, which training then starts from
    is_lookup_table = False  # whether its rows are looked up, as an embedding's are, and not multiplied

    def __init__(self, data: ArrayLike) -> None:
        self.data, self.is_initialized = np.array(data, np.float32), True
        self.shape: Shape = self.data.shape
        self.memory_order = tuple(range(self.data.ndim))  # the axes, from the largest stride to the smallest

    @classmethod
    def from_shape(cls, shape: Shape, memory_order: tuple[int, ...] | None = None) -> Parameter:
        """Return zeros that are allocated on first use, so that a model's size can be checked before it is stored."""
        parameter = cls.__new__(cls)
        parameter.shape, parameter.memory_order = shape, memory_order or tuple(range(len(shape)))
        return parameter

    @cached_property
    def data(self) -> Array:
        return self.reshape_vector(np.zeros(self.size, np.float32))

    @cached_property
    def _grad(self) -> Array:
        return np.zeros_like(self.data)

    @property
    def grad(self) -> Array:
        return self._grad

    @grad.setter
    def grad(self, gradient: Array) -> None:
        """Copy `gradient` in place, so that `grad` remains a view of the gradient vector."""
        if np.shape(gradient) != self.shape:
            raise GradientShapeError(self, np.shape(gradient))
        self._grad[...] = gradient

    @property
    def is_allocated(self) -> bool:
        return "data" in vars(self)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def is_weight(self) -> bool:
        """Whether this is a matrix or a kernel, as opposed to a bias or a scale. L2 applies to weights only."""
        return len(self.shape) > 1

    def reshape_vector(self, vector: Array) -> Array:
        """Return `vector`, of shape (size,), as a view with this parameter's shape and memory order."""
        order = self.memory_order
        return vector.reshape([self.shape[axis] for axis in order]).transpose([*map(order.index, range(len(order)))])

    def bind_data(self, vector: Array) -> None:
        """Make `data` a view of `vector`, of shape (size,)."""
        self.data = self.reshape_vector(vector)

    def bind_grad(self, vector: Array) -> None:
        """Make `grad` a view of `vector`, of shape (size,)."""
        self._grad = self.reshape_vector(vector)
