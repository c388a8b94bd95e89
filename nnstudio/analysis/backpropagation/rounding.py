"""Replaces rounding error by 0, so that a sum whose terms cancel is shown as 0 and not as −1.164e−17.

A sum is compared with the magnitude of its own terms, never with a fixed threshold, so a vanishing gradient is kept.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from nnstudio.analysis.units import VisibleLayer
from nnstudio.nn.arrays import Array
from nnstudio.nn.layers.linear import Linear
from nnstudio.nn.module import Module

SUM_TOLERANCE = 1e-11  # relative. It exceeds float64's 2e-16 because the terms have rounding errors of their own
DIFFERENCE_TOLERANCE = 1e-15  # relative, for the difference of two values


def remove_rounding_error(value: Array | float, magnitude: Array | float, tolerance: float = SUM_TOLERANCE) -> Array:
    """Return `value`, with 0 wherever it is below `tolerance` × `magnitude`, the magnitude of its terms."""
    return np.where(np.abs(value) < tolerance * np.abs(magnitude), 0.0, value)


class WeightedInputFilter(Module):
    """Follows `layer`, and removes the rounding error of z = x·wᵀ + b."""

    def __init__(self, layer: Linear) -> None:
        self.layer = layer

    def forward(self, z: Array) -> Array:
        return remove_rounding_error(z, np.abs(self.layer.x) @ np.abs(self.layer.weight.data).T)

    def backward(self, grad_output: Array) -> Array:
        self.delta = grad_output
        return grad_output


class GradientFilter(Module):
    """Follows an activation, and removes the rounding error of ∂C/∂a = δ·w, where δ and w are the next layer's."""

    def __init__(self, next_filter: WeightedInputFilter) -> None:
        self.next_filter = next_filter

    def forward(self, a: Array) -> Array:
        return a

    def backward(self, grad_output: Array) -> Array:
        delta, w = self.next_filter.delta, self.next_filter.layer.weight.data
        return remove_rounding_error(grad_output, np.abs(delta) @ np.abs(w))


def create_rounding_filters(layers: Sequence[VisibleLayer]) -> dict[Module, Module]:
    """Return the `interventions` of `trace_forward` for the fully connected `layers`."""
    z_filters = {layer: WeightedInputFilter(layer.module) for layer in layers if isinstance(layer.module, Linear)}
    filters: dict[Module, Module] = {layer.module: z_filter for layer, z_filter in z_filters.items()}
    for layer, next_layer in pairwise(layers):
        if layer.activation and layer in z_filters and next_layer in z_filters:
            filters[layer.activation] = GradientFilter(z_filters[next_layer])
    return filters
