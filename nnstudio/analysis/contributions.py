"""The terms of the sums in a trace: of one unit, of one cell of a feature map, and of the edges between two layers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nnstudio.analysis.layer_views import LayerView
from nnstudio.analysis.trace import LayerActivations
from nnstudio.nn.arrays import Array

MAX_TARGET_COUNT, MAX_SOURCE_COUNT = 48, 256  # in a wide layer, only the most active units are searched for edges
INACTIVE_TARGET_FACTOR = 0.45  # scales the contribution of an edge whose target's activation is 0


class Term(NamedTuple):
    source: int  # an index into the flattened activations of the previous layer
    weight: float
    activation: float


@dataclass(frozen=True, eq=False)
class UnitSum:
    """Σ weight × activation over `largest_terms`, + remainder + bias, before any normalisation and skip."""

    weights: Array  # in the shape of the previous layer's activations
    largest_terms: list[Term]
    remainder: float
    bias: float | None

    @property
    def total(self) -> float:
        return sum(term.weight * term.activation for term in self.largest_terms) + self.remainder + (self.bias or 0)


@dataclass(frozen=True, eq=False)
class CellSum:
    """One cell of a feature map, as computed from one input channel: Σ patch ⊙ kernel + remainder + bias."""

    source: int  # the input channel
    top: int  # the position of `patch` in that channel; negative within the padding
    left: int
    patch: Array  # (window_size, window_size)
    kernel: Array | None = None  # None for a layer without kernels, such as pooling
    remainder: float = 0  # the sum over the other input channels
    bias: float | None = None


class Normalization(NamedTuple):
    """Batch normalisation of one value in evaluation mode: γ (x − μ) / σ + β, with the running μ and σ."""

    x: float
    mean: float
    sigma: float
    gamma: float
    beta: float

    @property
    def standardized(self) -> float:
        return (self.x - self.mean) / self.sigma

    @property
    def output(self) -> float:
        return self.gamma * self.standardized + self.beta


class Edge(NamedTuple):
    source: int
    target: int
    contribution: float  # weight × the source's activation, scaled so that the strongest edge has −1 or 1


def decompose_unit(
    previous: LayerActivations, layer: LayerActivations, unit_index: int, term_count: int
) -> UnitSum | None:
    """Return a unit's sum with its `term_count` largest terms, or None if `layer` is not fully connected."""
    view = layer.view
    if view.weight_matrix is None:
        return None
    weights, activations = view.weight_matrix[unit_index].astype(float), previous.a.ravel().astype(float)
    products = weights * activations
    sources = np.argsort(-np.abs(products), kind="stable")[:term_count]
    terms = [Term(int(source), weights[source], activations[source]) for source in sources]
    remainder = float(products.sum() - products[sources].sum())
    return UnitSum(weights.reshape(previous.a.shape), terms, remainder, _get_bias(layer, unit_index))


def _get_bias(layer: LayerActivations, unit_index: int) -> float | None:
    return None if layer.view.biases is None else float(layer.view.biases[unit_index])


def decompose_normalization(layer: LayerActivations, unit_index: int, weighted_sum: float) -> Normalization | None:
    """Return the normalisation of the `weighted_sum` of a unit or a cell, or None if `layer` has none."""
    if (module := layer.batch_norm) is None:
        return None
    sigmas = np.sqrt(module.running_var + module.EPSILON)
    arrays = module.running_mean, sigmas, module.weight.data, module.bias.data
    return Normalization(weighted_sum, *(float(values[unit_index]) for values in arrays))


def find_dominant_channel(previous: LayerActivations, layer: LayerActivations, channel: int) -> int:
    """Return the input channel that adds most to the largest z of the feature map `channel`."""
    if layer.view.kernels is None:
        return min(channel, len(previous.a) - 1)
    return int(_compute_channel_contributions(previous, layer, layer.view.kernels, np.array([channel]))[0].argmax())


def decompose_cell(
    previous: LayerActivations, layer: LayerActivations, channel: int, source: int, row: int, column: int
) -> CellSum:
    """Return the sum of the cell (`row`, `column`) of the feature map `channel`, for the input channel `source`."""
    view = layer.view
    top, left = row * view.stride - view.padding, column * view.stride - view.padding
    patches = _extract_window(previous.a, view, row, column)
    if view.kernels is None:
        return CellSum(source, top, left, patches[source])
    kernels = view.kernels[channel]
    sums = (patches.astype(float) * kernels).sum(axis=(1, 2))
    remainder = float(sums.sum() - sums[source])
    return CellSum(source, top, left, patches[source], kernels[source], remainder, _get_bias(layer, channel))


def _extract_window(maps: Array, view: LayerView, row: int, column: int) -> Array:
    """Return the (channels, window_size, window_size) of `maps` behind the cell (`row`, `column`), with any padding."""
    top, left, size = row * view.stride - view.padding, column * view.stride - view.padding, view.window_size
    inside = maps[:, max(top, 0) : top + size, max(left, 0) : left + size]
    window = np.zeros((len(maps), size, size), maps.dtype)
    window[:, max(-top, 0) :, max(-left, 0) :][:, : inside.shape[1], : inside.shape[2]] = inside
    return window


def find_strongest_edges(
    previous: LayerActivations,
    layer: LayerActivations,
    count: int,
    source_indices: Sequence[int],
    target_indices: Sequence[int],
) -> list[Edge]:
    """Return up to `count` edges from `source_indices` of `previous` to `target_indices` of `layer`, weakest first."""
    sources = _find_most_active(previous, source_indices, MAX_SOURCE_COUNT)
    targets = _find_most_active(layer, target_indices, MAX_TARGET_COUNT)
    with np.errstate(all="ignore"):
        if layer.view.kernels is not None:
            contributions = _compute_channel_contributions(previous, layer, layer.view.kernels, targets)[:, sources]
            signs = contributions
        elif layer.view.weight_matrix is not None:
            weights = layer.view.weight_matrix[targets].reshape(len(targets), len(previous.a), -1)[:, sources]
            contributions = (weights * previous.a.reshape(len(previous.a), -1)[sources]).sum(axis=2)
            signs = np.where(contributions == 0, weights.sum(axis=2), contributions)  # for 0, the weight's sign
        elif layer.view.is_global_average:
            signs = contributions = (targets[:, None] == sources) * layer.a[targets, None]
        else:
            return []
        if layer.batch_norm:  # each term reaches z multiplied by γ / σ
            scales = layer.batch_norm.weight.data / np.sqrt(layer.batch_norm.running_var + layer.batch_norm.EPSILON)
            contributions, signs = contributions * scales[targets, None], signs * scales[targets, None]
        if len(targets) > 1:  # a contribution to an inactive unit has little effect on the output
            activity = compute_activity(layer)
            relative_activity = activity[targets, None] / (activity.max() or 1)
            contributions = contributions * (INACTIVE_TARGET_FACTOR + (1 - INACTIVE_TARGET_FACTOR) * relative_activity)
        contributions = contributions / np.abs(contributions).max()
        contributions = np.copysign(np.where(np.isfinite(contributions), contributions, 0), signs)
    rows, columns = np.unravel_index(np.argsort(np.abs(contributions), axis=None)[-count:], contributions.shape)
    fields = sources[columns].tolist(), targets[rows].tolist(), contributions[rows, columns].tolist()
    edges = list(map(Edge, *fields, strict=True))
    return [edge for edge in edges if edge.source == edge.target] if layer.view.is_global_average else edges


def _find_most_active(layer: LayerActivations, unit_indices: Sequence[int], count: int) -> Array:
    indices = np.array(unit_indices)
    return indices if len(indices) <= count else indices[np.argsort(-compute_activity(layer)[indices])[:count]]


def compute_activity(layer: LayerActivations) -> Array:
    """Return |a| of each unit, or the largest |a| of each feature map."""
    return np.abs(layer.a).reshape(len(layer.a), -1).max(axis=1)


def _compute_channel_contributions(
    previous: LayerActivations, layer: LayerActivations, kernels: Array, targets: Array
) -> Array:
    """Return what each input channel adds to the largest z of each target map, as (len(targets), in_channels)."""
    rows, columns = np.divmod(layer.z[targets].reshape(len(targets), -1).argmax(axis=1), layer.z.shape[2])
    cells = zip(rows.tolist(), columns.tolist(), strict=True)
    patches = np.array([_extract_window(previous.a, layer.view, *cell) for cell in cells])
    contributions: Array = np.einsum("tchw,tchw->tc", kernels[targets], patches)
    return contributions
