"""Adapters that let the trainer run users' own layers, losses and optimizers, however they treat their arrays.

The built-in classes never modify an argument, always return float32, and overwrite their gradients. Users' classes need
not: each adapter passes copies, converts the results, and clears the gradients.
"""

from copy import deepcopy
from functools import cache
from threading import Lock

import numpy as np

from nnstudio.nn.arrays import Array
from nnstudio.nn.losses import Loss
from nnstudio.nn.module import Module
from nnstudio.nn.optimizers import Optimizer


class InvalidResultError(ValueError):
    """A method of a user's class returned nothing, or an array of the wrong shape."""


class UserLayer(Module):
    """Precedes a user's class among the bases of a new class with the same name: see `adapt_user_layers`."""

    __eq__, __hash__ = object.__eq__, object.__hash__  # traces look layers up by identity, even dataclasses

    def forward(self, x: Array, /) -> Array:
        for parameter in self.parameters():  # so that `grad += …` means the same as `grad = …`
            parameter.grad.fill(0)
        self._has_integer_input = x.dtype.kind != "f"
        dtype = next((parameter.data.dtype for parameter in self.parameters()), np.dtype(np.float32))
        output = super().forward(np.array(x, order="C"))
        for name, buffer in self.named_buffers(recurse=False):
            setattr(self, name, np.asarray(buffer, np.float32))
        return _convert_result(output, dtype if self._has_integer_input else x.dtype, self, "forward")

    def backward(self, grad_output: Array, /) -> Array:
        grad_input = super().backward(np.array(grad_output, order="C"))
        if self._has_integer_input:  # indices have no gradient
            return grad_input
        return _convert_result(grad_input, grad_output.dtype, self, "backward")


def is_built_in(cls: type) -> bool:
    return cls.__module__.startswith("nnstudio.") and not issubclass(cls, UserLayer)


def adapt_user_layers(model: Module) -> None:
    """Make each module of `model` that is not built in a `UserLayer`, in place. Apply this to a copy."""
    for module in model.iter_modules():
        if not (is_built_in(type(module)) or isinstance(module, UserLayer)):
            module.__class__ = _create_adapted_type(type(module))  # type: ignore[arg-type]


def find_user_layers(model: Module) -> list[UserLayer]:
    return [module for module in model.iter_modules() if isinstance(module, UserLayer)]


@cache
def _create_adapted_type(layer_type: type[Module]) -> type[Module]:
    return type(layer_type.__name__, (UserLayer, layer_type), {"__module__": layer_type.__module__})


class UserLoss(Loss):
    """Runs a copy of `loss` on one thread at a time, so `compute_value` may cache arrays for `compute_delta`."""

    def __init__(self, loss: Loss) -> None:
        self._loss, self._lock = deepcopy(loss), Lock()

    def compute_value(self, z: Array, y: Array) -> Array:
        with self._lock:
            return self._call_method("compute_value", z, y, z.shape[:-1])

    def compute_delta(self, z: Array, y: Array) -> Array:
        with self._lock:
            self._call_method("compute_value", z, y, z.shape[:-1])
            return self._call_method("compute_delta", z, y, z.shape)

    def _call_method(self, name: str, z: Array, y: Array, expected_shape: tuple[int, ...]) -> Array:
        result = _convert_result(getattr(self._loss, name)(z.copy(), y.copy()), z.dtype, self._loss, name)
        if result.shape != expected_shape:
            raise InvalidResultError(
                f"{type(self._loss).__name__}.{name} returned shape {result.shape}; expected {expected_shape}, with "
                "one entry along axis 0 for each example. The trainer takes the mean over the batch."
            )
        return result


def adapt_user_optimizer(optimizer_type: type[Optimizer]) -> type[Optimizer]:
    """Return a subclass whose `step` may keep `gradient`, and may assign a new array to `self.parameters`."""

    class UserOptimizer(optimizer_type):  # type: ignore[valid-type, misc]
        is_elementwise = False  # a subclass of `Adam` would inherit True, even if it clips the gradient's norm

        def __init__(self, parameters: Array, *arguments: object) -> None:
            super().__init__(parameters, *arguments)
            self.parameters = parameters

        def step(self, gradient: Array, learning_rate: float) -> None:
            vector = self.parameters
            if super().step(gradient.copy(), learning_rate) is not None:
                raise InvalidResultError(f"{optimizer_type.__name__}.step must update self.parameters and return None.")
            if self.parameters is not vector:
                vector[...], self.parameters = self.parameters, vector

    return UserOptimizer


def _convert_result(result: object, dtype: np.dtype, owner: object, method_name: str) -> Array:
    """Return a copy, because `owner` may overwrite its own array in the next call."""
    if result is None:
        raise InvalidResultError(
            f"{type(owner).__name__}.{method_name} returned None; expected an array. Is `return` missing?"
        )
    return np.array(result, dtype)
