"""How inspection numbers a model's layers and units.

A visible layer is a module with the normalisation, skip connection and activation that follow it. A residual block is
two visible layers, a backbone is all of its own, and reshaping and dropout are none.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from nnstudio.analysis.layer_views import LayerView, describe_layer
from nnstudio.nn.arrays import Array
from nnstudio.nn.backbone import Backbone
from nnstudio.nn.containers import Sequential
from nnstudio.nn.layer_types import LAYER_TYPES
from nnstudio.nn.layers.activations import Activation
from nnstudio.nn.layers.batch_norm import BatchNorm
from nnstudio.nn.layers.dropout import Dropout
from nnstudio.nn.layers.reshaping import Flatten, Unflatten
from nnstudio.nn.layers.residual import Residual
from nnstudio.nn.layers.transformer import TransformerBlock
from nnstudio.nn.module import Module
from nnstudio.nn.resnet import build_resnet18


class Unit(NamedTuple):
    """A unit, or a whole feature map."""

    layer_index: int  # 0 is the input, and 1 the first layer
    unit_index: int


@dataclass(eq=False)
class VisibleLayer:
    module: Module
    view: LayerView
    owner_index: int  # the layer whose units it outputs: itself or, for pooling, an earlier one
    batch_norm: BatchNorm | None = None
    residual: Residual | None = None  # the block whose branch it ends
    skip_source_index: int = 0  # the layer whose activations are that block's input
    activation: Activation | None = None  # the later module that applies the activation function to its units

    @property
    def z_module(self) -> Module:
        """The module whose output is this layer's z."""
        return self.residual or self.batch_norm or self.module

    @property
    def has_pending_sum(self) -> bool:
        """Whether it is a weighted sum that neither a skip connection nor an activation has followed yet."""
        return self.view.has_weights and not (self.residual or self.activation)


def list_visible_layers(model: Module) -> list[VisibleLayer]:
    """Return the layers from layer index 1 to the output layer."""
    layers: list[VisibleLayer] = []
    _append_module(layers, model)
    if layers and (activation := layers[-1].activation):  # its result is the logits, which are the last layer's z
        layers = [replace(layer, activation=None) if layer.activation is activation else layer for layer in layers]
        layers.append(VisibleLayer(activation, describe_layer(activation), len(layers) + 1))
    return layers


def _append_module(layers: list[VisibleLayer], module: Module) -> None:
    last = layers[-1] if layers else None
    owner_index = last.owner_index if last else 0
    if isinstance(module, Sequential) and _is_plain_container(module):
        for child in module.layers:
            _append_module(layers, child)
    elif isinstance(module, Backbone):  # its first layer standardises the image, and counts as preprocessing
        for child in (module.network if module.load_state else build_resnet18()).layers[1:]:
            _append_module(layers, child)
    elif type(module) is Residual and (block := _list_block_layers(module, len(layers))):
        layers += block
    elif type(module) is BatchNorm and last and last.has_pending_sum and not last.batch_norm:
        last.batch_norm = module
    elif isinstance(module, Activation) and owner_index and not layers[owner_index - 1].activation:
        for layer in layers[owner_index - 1 :]:
            layer.activation = module
    elif type(module) not in (Flatten, Unflatten, Dropout):
        view = describe_layer(module)
        layers.append(VisibleLayer(module, view, len(layers) + 1 if view.has_own_units else owner_index))


def _is_plain_container(module: Sequential) -> bool:
    """Return whether `module` only runs its layers in order, and is not one layer of the settings."""
    is_spec_layer = any(type(module) is layer_type.module_type for layer_type in LAYER_TYPES.values())
    return type(module).forward is Sequential.forward and not is_spec_layer


def _list_block_layers(block: Residual, source_index: int) -> list[VisibleLayer]:
    """Return the layers of the branch of `block`, or [] unless the branch starts and ends with a weighted sum."""
    layers = list_visible_layers(block.branch)
    if not (layers and layers[0].view.has_weights and layers[-1].has_pending_sum):
        return []
    layers[-1].residual = block
    for layer in layers:
        layer.owner_index += source_index
        layer.skip_source_index += source_index
    return layers


@cache
def count_backbone_layers() -> int:
    """Return the number of visible layers in a backbone, which is the layer index of its features."""
    return len(list_visible_layers(Backbone()))


def list_weight_labels(model: Module) -> list[str]:
    """Return a label such as "Layer 3" for each weight of `model`, in the order of a history's columns."""
    if block_count := sum(isinstance(module, TransformerBlock) for module in model.iter_modules()):
        parts = ("q, k, v", "projection", "dense 1", "dense 2")
        block_labels = [f"Block {index + 1} {part}" for index in range(block_count) for part in parts]
        return ["Embedding", "Positions", *block_labels, "Output"]
    labels = {}
    for index, layer in enumerate(list_visible_layers(model), 1):
        weights = {name: parameter for name, parameter in layer.module.named_parameters() if parameter.is_weight}
        for name, weight in weights.items():
            labels[id(weight)] = f"Layer {index}" + f" {name.removesuffix('.weight')}" * (len(weights) > 1)
        if layer.residual and layer.residual.shortcut:
            labels |= {id(parameter): f"Shortcut to {index}" for parameter in layer.residual.shortcut.parameters()}
    return [labels[id(parameter)] for parameter in model.parameters() if parameter.is_weight]


def get_linear_parameters(model: Module, layer_index: int) -> tuple[Array, Array]:
    """Return views of the weights (out_features, in_features) and the biases of a fully connected layer."""
    view = list_visible_layers(model)[layer_index - 1].view
    if view.weight_matrix is None or view.biases is None:
        raise ValueError(f"The layer at layer_index {layer_index} is not fully connected with a bias.")
    return view.weight_matrix, view.biases
