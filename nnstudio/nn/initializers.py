"""Initial values of the weights and biases."""

from collections.abc import Callable
from math import prod, sqrt

import numpy as np

from nnstudio.nn.containers import Sequential
from nnstudio.nn.layers.conv2d import Conv2d
from nnstudio.nn.layers.linear import Linear
from nnstudio.nn.layers.residual import Residual
from nnstudio.nn.module import Module
from nnstudio.nn.parameter import Parameter

# From a layer's fan-in and fan-out, the standard deviations of its weights and of its biases.
INITIALIZERS: dict[str, Callable[[int, int], tuple[float, float]]] = {
    "large": lambda fan_in, fan_out: (1, 1),
    "scaled": lambda fan_in, fan_out: (sqrt(1 / fan_in), 1),
    "xavier": lambda fan_in, fan_out: (sqrt(2 / (fan_in + fan_out)), 0),
    "he": lambda fan_in, fan_out: (sqrt(2 / fan_in), 0),
    "zeros": lambda fan_in, fan_out: (0, 0),
}


def initialize_parameters(model: Module, name: str, rng: np.random.Generator) -> None:
    """Sample each layer's `weight`, and its `bias` if it has one, by the initializer `name`.

    Other parameters keep the values that their layer gave them. Each layer has its own random stream, so two models
    start with the same values in every layer whose index and shape they have in common.
    """
    layers = [dict(module.named_parameters(recurse=False)) for module in model.iter_modules()]
    layers = [parameters for parameters in layers if "weight" in parameters and parameters["weight"].is_weight]
    for parameters, stream in zip(layers, rng.spawn(len(layers)), strict=True):
        weight = parameters["weight"]
        fan_in, fan_out = compute_fans(weight)
        weight_std, bias_std = INITIALIZERS[name](fan_in, fan_out)
        samples = stream.standard_normal((weight.shape[0], fan_in + 1), weight.data.dtype)  # a unit's weights and bias
        np.multiply(weight.reshape_vector(samples[:, :-1]), weight_std, out=weight.data)
        if "bias" in parameters:
            np.multiply(samples[:, -1], bias_std, out=parameters["bias"].data)
    _scale_residual_branches(model)


def _scale_residual_branches(model: Module) -> None:
    """Each block adds its branch's variance to that of its input. Unscaled, the sum would double with every block."""
    blocks = [module for module in model.iter_modules() if isinstance(module, Residual)]
    for block in blocks:
        last_layer = block.branch.layers[-1] if isinstance(block.branch, Sequential) else block.branch
        for parameter in last_layer.parameters(recurse=False) if isinstance(last_layer, Linear | Conv2d) else ():
            parameter.data /= sqrt(2 * len(blocks))


def compute_fans(weight: Parameter) -> tuple[int, int]:
    """Return the inputs of one output and the outputs of one input, for a weight of shape (out, in, *kernel)."""
    output_count, input_count, *kernel_shape = weight.shape
    return input_count * prod(kernel_shape), output_count * prod(kernel_shape)
