"""What inspection needs to know about each type of layer. A new type needs at most one function here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from nnstudio.nn.arrays import Array
from nnstudio.nn.layers.conv2d import Conv2d
from nnstudio.nn.layers.linear import Linear
from nnstudio.nn.layers.overlapping_pooling import OverlappingMaxPool2d
from nnstudio.nn.layers.pooling import GlobalAveragePool, MaxPool2d
from nnstudio.nn.module import Module
from nnstudio.nn.type_registry import TypeRegistry


@dataclass(frozen=True, eq=False)
class LayerView:
    """A description of one layer. Its arrays are views of the layer's parameters."""

    has_own_units: bool  # False if it only transforms each unit or feature map of the previous layer
    label: str = ""  # the title of a layer without weights
    is_opaque: bool = False  # whether its arithmetic is unknown, so that only its outputs can be shown
    mixes_units: bool = True  # False for an unknown layer without a matrix, which is most likely an activation
    is_global_average: bool = False  # whether each unit is the mean of one input channel

    weight_matrix: Array | None = None  # (out_features, in_features), if z = x·wᵀ + b
    kernels: Array | None = None  # (out_channels, in_channels, window_size, window_size), if it is a convolution
    biases: Array | None = None  # (out_features,) or (out_channels,); None before batch normalisation

    window_size: int = 1  # the height and width of the input patch behind one cell of a feature map
    stride: int = 1
    padding: int = 0
    window_caption: str = "input"  # without kernels: the caption of that patch
    window_result_label: str = "The output"  # and the name of the value that is computed from it

    @property
    def has_weights(self) -> bool:
        return self.weight_matrix is not None or self.kernels is not None


def describe_unknown_layer(layer: Module) -> LayerView:
    """Return a view that shows the layer's outputs, but no arithmetic."""
    has_matrix = any(parameter.is_weight for parameter in layer.parameters())
    return LayerView(has_own_units=True, label=type(layer).__name__, is_opaque=True, mixes_units=has_matrix)


LAYER_VIEWS = TypeRegistry[Callable[[Any], LayerView]]("The network view", default=describe_unknown_layer)


def describe_layer(layer: Module) -> LayerView:
    return LAYER_VIEWS.get_handler(layer)(layer)


@LAYER_VIEWS.register_handler(Linear)
def describe_linear(layer: Linear) -> LayerView:
    return LayerView(
        has_own_units=True, weight_matrix=layer.weight.data, biases=layer.bias.data if layer.bias else None
    )


@LAYER_VIEWS.register_handler(Conv2d)
def describe_conv2d(layer: Conv2d) -> LayerView:
    return LayerView(
        has_own_units=True,
        kernels=layer.weight.data,
        biases=layer.bias.data if layer.bias else None,
        window_size=layer.kernel_size,
        stride=layer.stride,
        padding=layer.padding,
    )


@LAYER_VIEWS.register_handler(MaxPool2d)
def describe_max_pool2d(layer: MaxPool2d) -> LayerView:
    return LayerView(
        has_own_units=False,
        label="pool",
        window_size=layer.kernel_size,
        stride=layer.kernel_size,
        window_caption="keep the largest",
        window_result_label="The largest of the four",
    )


@LAYER_VIEWS.register_handler(OverlappingMaxPool2d)
def describe_overlapping_max_pool2d(layer: OverlappingMaxPool2d) -> LayerView:
    return LayerView(
        has_own_units=False,
        label="pool",
        window_size=layer.kernel_size,
        stride=layer.stride,
        padding=layer.padding,
        window_caption="keep the largest",
        window_result_label="The largest of the nine",
    )


@LAYER_VIEWS.register_handler(GlobalAveragePool)
def describe_global_average_pool(layer: GlobalAveragePool) -> LayerView:
    return LayerView(has_own_units=True, label="Average", is_global_average=True)
