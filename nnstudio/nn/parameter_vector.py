"""A model's parameters as views of one flat vector, so that an optimizer updates them all in a few NumPy calls.

The vector holds every weight, layer by layer, and then every other parameter, such as the biases. A state vector
is that vector followed by the buffers, such as the running statistics of batch normalisation: all that a run stores.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from nnstudio.nn.arrays import Array, allocate_aligned
from nnstudio.nn.module import Module
from nnstudio.nn.parameter import Parameter


def count_parameters(model: Module) -> int:
    return sum(parameter.size for parameter in model.parameters())


def count_weights(model: Module) -> int:
    """Return the length of the vector's leading part, which holds the weights."""
    return sum(parameter.size for parameter in model.parameters() if parameter.is_weight)


def bind_parameters(model: Module, vector: Array) -> None:
    """Make each parameter's `data` a view of `vector`, of shape (parameter_count,). No value is copied."""
    for parameter, segment in split_vector(model, vector):
        parameter.bind_data(segment)
    model.parameter_vector = vector


def count_buffer_values(model: Module) -> int:
    return sum(buffer.size for _, buffer in model.named_buffers())


def copy_state(model: Module) -> Array:
    """Return a new state vector with the current values of `model`."""
    return np.concatenate([ensure_parameter_vector(model), *(buffer.ravel() for _, buffer in model.named_buffers())])


def bind_state(model: Module, state: Array) -> None:
    """Make the parameters and the buffers views of the state vector `state`. No value is copied."""
    start = len(state) - count_buffer_values(model)
    bind_parameters(model, state[:start])
    for module in model.iter_modules():
        for name, buffer in module.named_buffers(recurse=False):
            setattr(module, name, state[start : start + buffer.size].reshape(buffer.shape))
            start += buffer.size


def bind_gradients(model: Module, vector: Array) -> None:
    """Make each parameter's `grad` a view of `vector`, of shape (parameter_count,)."""
    for parameter, segment in split_vector(model, vector):
        parameter.bind_grad(segment)
    model.gradient_vector = vector


def flatten_parameters(model: Module, dtype: DTypeLike = "float32") -> Array:
    """Move the parameters' current values into a new vector, bind them to it, and return it."""
    vector = allocate_aligned(count_parameters(model), dtype)
    for parameter, segment in split_vector(model, vector):
        if parameter.is_allocated:
            parameter.reshape_vector(segment)[...] = parameter.data
    bind_parameters(model, vector)
    return vector


def ensure_parameter_vector(model: Module) -> Array:
    """Return `model.parameter_vector`, after flattening the parameters if the model has no vector yet."""
    return model.parameter_vector if hasattr(model, "parameter_vector") else flatten_parameters(model)


def split_vector(model: Module, vector: Array) -> Iterator[tuple[Parameter, Array]]:
    """Yield each parameter with its segment of `vector`, a view of shape (parameter.size,)."""
    parameters = sorted(model.parameters(), key=lambda parameter: not parameter.is_weight)
    expected_shape = (sum(parameter.size for parameter in parameters),)
    if vector.shape != expected_shape:
        raise ValueError(f"vector has shape {vector.shape}; the model's parameters need {expected_shape}.")
    start = 0
    for parameter in parameters:
        yield parameter, vector[start : start + parameter.size]
        start += parameter.size
