"""The forward pass of a network that never trains, in less time and memory than its `forward` takes."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from nnstudio.nn.arrays import ZERO, Array
from nnstudio.nn.containers import Sequential
from nnstudio.nn.layers.activations import ReLU
from nnstudio.nn.layers.batch_norm import BatchNorm
from nnstudio.nn.layers.conv2d import Conv2d
from nnstudio.nn.layers.residual import Residual
from nnstudio.nn.module import Module


def fold_batch_norm(network: Sequential) -> Sequential:
    """Return a network with the same output in evaluation mode. Each `BatchNorm` must follow a `Conv2d` with no bias.

    With fixed statistics, γ (w·x − μ) / σ + β is one convolution, with the weights γ w / σ and the bias β − γ μ / σ.
    """
    layers: list[Module] = []
    for layer in network.layers:
        if isinstance(layer, Residual):
            layers.append(Residual(fold_batch_norm(layer.branch), layer.shortcut and fold_batch_norm(layer.shortcut)))
        elif isinstance(layer, BatchNorm) and isinstance(previous := layers[-1], Conv2d):
            layers[-1] = _fold_into_convolution(previous, layer)
        else:
            layers.append(layer)
    return Sequential(*layers)


def run_without_caches(layers: Sequence[Module], x: Array) -> Array:
    """Return the output of `layers`, and store nothing for `backward`. Several threads may run the same layers."""
    for index, layer in enumerate(layers):
        if isinstance(layer, Residual):
            skipped = run_without_caches(layer.shortcut.layers, x) if layer.shortcut else x
            x = run_without_caches(layer.branch.layers, x)
            x += skipped
        elif isinstance(layer, ReLU) and index and isinstance(layers[index - 1], Conv2d | Residual):
            np.maximum(x, ZERO, out=x)  # nothing else refers to x
        else:
            x = copy(layer).forward(x)  # the caches are discarded with the shallow copy
    return x


def _fold_into_convolution(source: Conv2d, batch_norm: BatchNorm) -> Conv2d:
    scale = batch_norm.weight.data / np.sqrt(batch_norm.running_var + batch_norm.EPSILON)
    folded = Conv2d(source.in_channels, source.out_channels, source.kernel_size, source.stride, source.padding)
    weight = source.weight.data * scale[:, None, None, None]
    folded.load_state_dict({"weight": weight, "bias": batch_norm.bias.data - scale * batch_norm.running_mean})
    return folded
