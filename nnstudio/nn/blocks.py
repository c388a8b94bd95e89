"""Creates the module of a layer spec, which may be a block of several layers, to fit its place in a model."""

from collections.abc import Callable
from typing import NamedTuple

from nnstudio.errors import InputError
from nnstudio.nn.arrays import Shape
from nnstudio.nn.containers import Sequential
from nnstudio.nn.layers.activations import Activation
from nnstudio.nn.layers.batch_norm import BatchNorm
from nnstudio.nn.layers.conv2d import Conv2d
from nnstudio.nn.layers.linear import Linear
from nnstudio.nn.layers.residual import Residual
from nnstudio.nn.layers.transformer import TransformerBlock
from nnstudio.nn.module import Module


class LayerContext(NamedTuple):
    input_shape: Shape
    create_activation: Callable[[], Activation]
    batch_norm: bool  # it subtracts the mean, and with it any bias, so the layer before it gets none


def create_dense_layer(context: LayerContext, out_features: int) -> Linear:
    return Linear(context.input_shape[0], out_features, bias=not context.batch_norm)


def create_convolution(context: LayerContext, out_channels: int, kernel_size: int, stride: int, padding: int) -> Conv2d:
    return Conv2d(context.input_shape[0], out_channels, kernel_size, stride, padding, bias=not context.batch_norm)


def create_residual_block(context: LayerContext, width: int, stride: int) -> Residual:
    """Return a block of two layers: convolutions of 3×3 on maps, and dense layers on a vector."""
    is_dense = len(context.input_shape) == 1
    if is_dense and stride > 1:
        message = f"res{width}:s{stride} would get a vector, and a stride applies only to feature maps."
        raise InputError(message, code="layer-needs-image", setting="hidden")

    def create_layers(input_width: int, kernel_size: int, stride: int) -> list[Module]:
        inner = context._replace(input_shape=(input_width,))
        if is_dense:
            layer: Module = create_dense_layer(inner, width)
        else:
            layer = create_convolution(inner, width, kernel_size, stride, kernel_size // 2)
        return [layer, BatchNorm(width)] if context.batch_norm else [layer]

    input_width = context.input_shape[0]
    branch = Sequential(
        *create_layers(input_width, 3, stride), context.create_activation(), *create_layers(width, 3, 1)
    )
    keeps_shape = input_width == width and stride == 1
    return Residual(branch, None if keeps_shape else Sequential(*create_layers(input_width, 1, stride)))


def create_transformer_block(context: LayerContext, num_heads: int) -> TransformerBlock:
    _, width = context.input_shape
    if width % num_heads:
        message = f"heads share the embedding's width equally, and {width} is not a multiple of {num_heads}."
        raise InputError(message, code="layer-option-mismatch", setting="hidden")
    return TransformerBlock(width, num_heads, context.create_activation())
