"""Where in an image a model found the evidence for its prediction.

Grad-CAM (Selvaraju and others 2017) weights each of the last feature maps A by the mean of ∂m/∂A, and keeps the
positive part of their sum. m is the score that `create_score_gradient` defines. A model without feature maps gets
|∂m/∂x| instead, summed over the channels.
"""

from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

import numpy as np

from nnstudio.analysis.ablation import create_ablations
from nnstudio.analysis.saliency import create_score_gradient
from nnstudio.analysis.units import Unit
from nnstudio.nn.arrays import Array
from nnstudio.nn.backbone import Backbone
from nnstudio.nn.containers import Sequential
from nnstudio.nn.layers.reshaping import Unflatten
from nnstudio.nn.module import Module
from nnstudio.nn.trace import trace_forward
from nnstudio.training.run import Run


class HeatMap(NamedTuple):
    values: Array  # (rows, columns), from 0 to 1. The grid covers the image, and may be much coarser
    method: Literal["Grad-CAM", "input gradient"]


def compute_heat_map(run: Run, example: Array, ablated_units: Collection[Unit] = ()) -> HeatMap:
    """`example` is one row of raw pixels. The backward pass stops at the last feature maps."""
    model = run.build_model()
    layers, ablations = list(_iter_layers(model)), create_ablations(model, ablated_units)
    with np.errstate(all="ignore"):
        trace = trace_forward(model, run.preprocessor.transform(example[None]), ablations)
        grad_output = create_score_gradient(run, trace.output)
        indices = [index for index, layer in enumerate(layers) if _makes_feature_maps(layer, trace[layer].output)]
        if not indices:
            grad_x = trace.backward(grad_output).reshape(run.preprocessor.input_shape)
            return HeatMap(_normalize_values(np.abs(grad_x).sum(axis=0)), "input gradient")
        feature_maps, head = trace[layers[indices[-1]]].output, Sequential(*layers[indices[-1] + 1 :])
        weights = trace_forward(head, feature_maps, ablations).backward(grad_output).mean(axis=(2, 3), keepdims=True)
        return HeatMap(_normalize_values((weights * feature_maps)[0].sum(axis=0)), "Grad-CAM")


def _iter_layers(module: Module) -> Iterator[Module]:
    """Yield the modules that run one after another. A residual block is one of them."""
    if isinstance(module, Sequential):
        for layer in module.layers:
            yield from _iter_layers(layer)
    elif isinstance(module, Backbone):
        yield from _iter_layers(module.network)
    else:
        yield module


def _makes_feature_maps(layer: Module, output: Array) -> bool:
    return output.ndim == 4 and output[0, 0].size > 1 and not isinstance(layer, Unflatten)


def _normalize_values(values: Array) -> Array:
    """Return the positive part of `values`, scaled to a maximum of 1. Values that overflowed become 0."""
    positive: Array = np.nan_to_num(values, posinf=0).clip(0)
    return positive / (positive.max() or 1)
