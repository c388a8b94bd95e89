"""The weighted inputs z and the activations a of every visible layer, read from one trace of the forward pass."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nnstudio.analysis.ablation import create_ablations
from nnstudio.analysis.layer_views import LayerView, describe_unknown_layer
from nnstudio.analysis.units import Unit, VisibleLayer, list_visible_layers
from nnstudio.nn.arrays import Array
from nnstudio.nn.layers.activations import Activation
from nnstudio.nn.layers.batch_norm import BatchNorm
from nnstudio.nn.module import Module
from nnstudio.nn.outputs import OUTPUTS
from nnstudio.nn.trace import Trace, trace_forward
from nnstudio.training.run import Run

INPUT_VIEW = LayerView(has_own_units=True)


@dataclass(frozen=True, eq=False)
class BatchActivations:
    """The arrays are (batch_size, units) or (batch_size, channels, height, width)."""

    view: LayerView
    owner_index: int
    z: Array
    a: Array
    batch_norm: BatchNorm | None = None
    skip: Skip | None = None
    activation: Activation | None = None


class Skip(NamedTuple):
    """The skip connection that a layer adds to its z."""

    source_index: int  # the layer whose activations it carries
    values: Array  # in the shape of z
    is_projected: bool  # whether a shortcut layer has transformed those activations


class ReceptiveField(NamedTuple):
    """The square of the image that the cell (i, j) depends on. Its corner is at `offset` + `stride` × (i, j)."""

    size: int = 1
    stride: int = 1
    offset: int = 0  # negative where padding extends it beyond the image

    def extend(self, view: LayerView) -> ReceptiveField:
        """Return the receptive field of the next layer, which `view` describes."""
        size, stride, offset = self
        return ReceptiveField(
            size + (view.window_size - 1) * stride, stride * view.stride, offset - view.padding * stride
        )

    def get_window(self, row: int, column: int) -> tuple[int, int, int]:
        """Return (top, left, size) in pixels."""
        return self.offset + row * self.stride, self.offset + column * self.stride, self.size


@dataclass(frozen=True, eq=False)
class LayerActivations:
    """The input or a visible layer, for one example. `z` and `a` are (units,) or (channels, height, width).

    z is the weighted sum, after any `batch_norm`, plus any `skip`.
    """

    view: LayerView
    owner_index: int  # the layer whose units these are: itself or, for pooling, an earlier one
    z: Array
    a: Array
    receptive_field: ReceptiveField | None  # None from an opaque layer onwards
    batch_norm: BatchNorm | None = None
    skip: Skip | None = None
    activation: Activation | None = None
    color_pixels: Array | None = None  # of a colour input: (3, height, width), from 0 to 255

    @property
    def has_feature_maps(self) -> bool:
        return len(self.a.shape) == 3

    @property
    def has_windows(self) -> bool:
        """Whether each cell is computed in a known way from a window of the previous layer."""
        return self.has_feature_maps and self.view is not INPUT_VIEW and not self.view.is_opaque


def trace_batch(run: Run, inputs: Array, ablated_units: Collection[Unit] = ()) -> list[BatchActivations]:
    """Return the activations for the raw `inputs`, by layer index: from the model's input to its outputs."""
    model, x = run.build_model(), run.preprocessor.transform(inputs)
    ablations, visible_layers = create_ablations(model, ablated_units), list_visible_layers(model)
    with np.errstate(all="ignore"):
        trace = trace_forward(model, x, ablations)
        x = trace[visible_layers[0].module].input if run.backbone else x.reshape(len(x), *run.preprocessor.input_shape)
        layers = [BatchActivations(INPUT_VIEW, 0, x, x)]
        for layer in visible_layers:
            layers.append(_read_layer(trace, layer, layers[-1].a, ablations))
        logits = trace.output[:, -1] if trace.output.ndim == 3 else trace.output  # of a sequence, the last position
        layers[-1] = replace(layers[-1], z=logits, a=OUTPUTS[run.settings.output].apply(logits))
    return layers


def trace_activations(run: Run, example: Array, ablated_units: Collection[Unit] = ()) -> list[LayerActivations]:
    """Return the activations for one raw `example`, by layer index. Values that overflowed are made finite."""
    layers = []
    field: ReceptiveField | None = ReceptiveField()
    for batch in trace_batch(run, example[None], ablated_units):
        field = field.extend(batch.view) if field and not batch.view.is_opaque else None
        z, a = _make_finite(batch.z[0]), _make_finite(batch.a[0])
        skip = batch.skip and batch.skip._replace(values=_make_finite(batch.skip.values[0]))
        layers.append(
            LayerActivations(batch.view, batch.owner_index, z, a, field, batch.batch_norm, skip, batch.activation)
        )
    if layers[0].has_feature_maps and len(layers[0].a) == 3:
        pixels = np.broadcast_to(example.reshape(run.preprocessor.input_shape), layers[0].a.shape)
        layers[0] = replace(layers[0], color_pixels=pixels)  # a backbone repeats a grey image in three channels
    return layers


def _make_finite(values: Array) -> Array:
    return values if np.isfinite(values).all() else np.nan_to_num(values)  # the test is much faster than the call


def _read_layer(
    trace: Trace, layer: VisibleLayer, previous: Array, ablations: Mapping[Module, Module]
) -> BatchActivations:
    """`previous` holds the activations of the visible layer before `layer`."""
    z, activation = trace[layer.z_module].output, layer.activation
    if activation is None:
        a = z
    elif trace[activation].input is z:
        a = trace[activation].output
    else:  # the model pools z before it applies the activation function, so it never computes this a
        a = activation.compute_activation(z)
        if activation in ablations:
            a = ablations[activation].forward(a)
    z, a = _to_visible_shape(z), _to_visible_shape(a)

    x = trace[layer.module].input
    expected_shape = previous.shape if layer.view.weight_matrix is None else (len(previous), previous[0].size)
    if x.shape != expected_shape:  # such as a dense layer that is applied at each position of a sequence
        return BatchActivations(describe_unknown_layer(layer.module), layer.owner_index, z, a, activation=activation)
    skip = None
    if block := layer.residual:
        values = trace[block.shortcut].output if block.shortcut else trace[block].input
        skip = Skip(layer.skip_source_index, values, is_projected=block.shortcut is not None)
    return BatchActivations(layer.view, layer.owner_index, z, a, layer.batch_norm, skip, activation)


def _to_visible_shape(values: Array) -> Array:
    """Flatten each example, unless it consists of feature maps."""
    return values if values.ndim == 4 else values.reshape(len(values), -1)
