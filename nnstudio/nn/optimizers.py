"""Optimizers: how the gradient g = ∂C/∂w changes the parameters w, at a learning rate η. Read `SGD` first.

An optimizer knows nothing of layers. It updates one flat vector of all weights and biases, and each layer's arrays are
NumPy views of that vector (see `parameter_vector.py`), so the layers change with it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from math import sqrt
from typing import Self

import numpy as np

from nnstudio.nn.arrays import Array
from nnstudio.nn.functional.matrices import orthogonalize
from nnstudio.nn.module import Module
from nnstudio.nn.parameter_vector import ensure_parameter_vector, split_vector

FLUSH_INTERVAL = 128  # steps


def _run_serially(task_count: int, run_task: Callable[[int], None]) -> None:
    for index in range(task_count):
        run_task(index)


class Optimizer(ABC):
    """`parameters` is a model's flat vector, or a slice of it, of shape (parameter_count,)."""

    state_size = 0  # values stored for each parameter
    default_learning_rate = 0.3
    is_elementwise = False  # whether each parameter's update is independent, so that threads may update slices
    run_tasks: Callable[[int, Callable[[int], None]], None] = staticmethod(_run_serially)  # `parallel/` uses threads

    def __init__(self, parameters: Array) -> None:
        self.parameters = parameters

    @classmethod
    def from_model(cls, model: Module) -> Self:
        """Return an optimizer of all the parameters of `model`."""
        return cls(ensure_parameter_vector(model))

    @abstractmethod
    def step(self, gradient: Array, learning_rate: float) -> None:
        """Update `parameters` in place. `gradient` has the same shape, and may be overwritten to save an allocation."""


class SGD(Optimizer):
    """Stochastic gradient descent: w ← w − η g. It is stochastic because g comes from a random batch of examples."""

    is_elementwise = True

    def step(self, gradient: Array, learning_rate: float) -> None:
        gradient *= learning_rate  # η g
        self.parameters -= gradient  # w ← w − η g


class Momentum(Optimizer):
    """v ← μ v − η g,   w ← w + v. The velocity v is the previous update, and μ is the fraction of it that is kept."""

    state_size = 1
    default_learning_rate = 0.03
    is_elementwise = True
    MU = 0.9

    def __init__(self, parameters: Array) -> None:
        super().__init__(parameters)
        self.velocity = np.zeros_like(parameters)
        self.step_count = 0

    def step(self, gradient: Array, learning_rate: float) -> None:
        gradient *= learning_rate
        self.velocity *= self.MU
        self.velocity -= gradient
        self.parameters += self.velocity
        self.step_count += 1
        _flush_subnormals(self.step_count, self.velocity)


class Adam(Optimizer):
    """w ← w − η m / (√v + ε), where m and v are exponential moving averages of g and g² (Kingma and Ba, 2015).

    The state holds exponentially weighted sums. Dividing each by the sum of its weights gives the average, and is
    Adam's bias correction. The divisors are scalars, so they are applied to η and ε instead of to the arrays.
    """

    state_size = 2
    default_learning_rate = 0.001
    is_elementwise = True
    BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8

    def __init__(self, parameters: Array) -> None:
        super().__init__(parameters)
        self.gradient_sum = np.zeros_like(parameters)
        self.square_sum = np.zeros_like(parameters)
        self.step_count = 0

    def step(self, gradient: Array, learning_rate: float) -> None:
        self.gradient_sum *= self.BETA1
        self.gradient_sum += gradient
        squares = np.square(gradient, out=gradient)
        self.square_sum *= self.BETA2
        self.square_sum += squares
        self.step_count += 1
        _flush_subnormals(self.step_count, self.gradient_sum, self.square_sum)

        m_divisor, root_v_divisor = self.sum_decay_weights(self.BETA1), sqrt(self.sum_decay_weights(self.BETA2))
        update = np.sqrt(self.square_sum, out=squares)  # the following lines reuse this array
        update += self.EPSILON * root_v_divisor
        np.divide(self.gradient_sum, update, out=update)
        update *= learning_rate * root_v_divisor / m_divisor
        self.parameters -= update

    def sum_decay_weights(self, beta: float) -> float:
        """Return 1 + β + β² + …, with one term for each step taken."""
        return (1 - beta**self.step_count) / (1 - beta)


class Muon(Optimizer):
    """Momentum whose update of each hidden matrix is orthogonalised (Jordan and others, 2024).

        v ← μ v + g,   w ← w − η 0.2 √(max(rows, columns)) orthogonalize(g + μ v)

    A gradient is dominated by a few directions, and orthogonalising it gives the others an equal step. The factor
    makes the update as large as Adam's. Adam steps all else, such as biases and the output layer, at the same rate.
    """

    state_size = 3
    default_learning_rate = 0.005
    MU, SCALE = 0.9, 0.2

    def __init__(self, parameters: Array, matrices: Sequence[tuple[slice, int]] = ()) -> None:
        """`matrices` gives each hidden matrix's slice of `parameters`, and its number of rows."""
        super().__init__(parameters)
        self.matrices = sorted(matrices, key=lambda matrix: matrix[0].start - matrix[0].stop)  # the largest first
        self.velocity = np.zeros_like(parameters)
        is_other = np.ones(len(parameters), bool)
        for indices, _ in matrices:
            is_other[indices] = False
        self.other_indices = np.flatnonzero(is_other)
        self.adam = Adam(parameters[self.other_indices])

    @classmethod
    def from_model(cls, model: Module) -> Self:
        vector, matrices, start = ensure_parameter_vector(model), [], 0
        for parameter, _ in split_vector(model, vector):
            if parameter.is_weight and not parameter.is_lookup_table:  # each kernel is one row
                matrices.append((slice(start, start + parameter.size), parameter.shape[0]))
            start += parameter.size
        return cls(vector, matrices[:-1])

    def step(self, gradient: Array, learning_rate: float) -> None:
        self.adam.parameters = self.parameters[self.other_indices]
        self.adam.step(gradient[self.other_indices], learning_rate)
        self.parameters[self.other_indices] = self.adam.parameters

        def update_matrix(index: int) -> None:
            indices, row_count = self.matrices[index]
            direction, velocity = gradient[indices], self.velocity[indices]
            velocity *= self.MU
            velocity += direction
            direction += self.MU * velocity  # g + μ v: Nesterov's momentum
            update = orthogonalize(direction.reshape(row_count, -1))
            update *= learning_rate * self.SCALE * sqrt(max(update.shape))
            self.parameters[indices] -= update.ravel()

        self.run_tasks(len(self.matrices), update_matrix)
        _flush_subnormals(self.adam.step_count, self.velocity)


def _flush_subnormals(step_count: int, *states: Array) -> None:
    """Periodically zero tiny values. With a zero gradient they would decay into subnormals, which are slow."""
    if step_count % FLUSH_INTERVAL == 0:
        for state in states:
            state *= np.abs(state) > 1e-30


OPTIMIZERS: dict[str, type[Optimizer]] = {"sgd": SGD, "momentum": Momentum, "adam": Adam, "muon": Muon}
