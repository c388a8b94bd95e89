"""The layer registry: every type of hidden layer that settings can name. A new type needs only an entry here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from nnstudio.nn.backbone import Backbone
from nnstudio.nn.blocks import (
    LayerContext,
    create_convolution,
    create_dense_layer,
    create_residual_block,
    create_transformer_block,
)
from nnstudio.nn.layers.conv2d import Conv2d
from nnstudio.nn.layers.embedding import Embedding
from nnstudio.nn.layers.linear import Linear
from nnstudio.nn.layers.pooling import GlobalAveragePool, MaxPool2d
from nnstudio.nn.layers.residual import Residual
from nnstudio.nn.layers.transformer import TransformerBlock
from nnstudio.nn.module import Module

MAX_UNITS = 100_000


class Option(NamedTuple):
    """An integer keyword option of a layer type."""

    name: str
    label: str  # as shown to users
    default: int
    minimum: int = 1
    maximum: int = MAX_UNITS
    suffix: str = ""  # follows the type's template unless the value is the default. Without a field, it means 1


@dataclass(frozen=True)
class LayerType:
    name: str  # in a serialised spec
    label: str  # as shown to users
    template: str  # the text form, with a format field for each option that has no suffix
    options: tuple[Option, ...]
    module_type: type[Module]
    create_module: Callable[..., Module]  # (context, **options)
    input_kind: Literal["vector", "maps", "any", "text"] = "vector"  # maps are flattened to give a vector
    get_min_size: Callable[..., int] = lambda **options: 1  # the smallest height and width of maps
    find_option_problem: Callable[..., str] = lambda **options: ""  # why the options do not go together, if so
    has_activation: bool = True  # whether an activation function follows it
    takes_batch_norm: bool = False  # whether batch normalisation, if it is on, follows it
    has_dropout: bool = False  # whether dropout applies to the hidden units that are its input
    commutes_with_monotonic_activation: bool = False
    is_first_only: bool = False  # whether its input must be the image itself


def _create_conv2d(context: LayerContext, out_channels: int, kernel_size: int, same: int, stride: int) -> Conv2d:
    return create_convolution(context, out_channels, kernel_size, stride, padding=same * (kernel_size // 2))


def _find_padding_problem(kernel_size: int, same: int, **options: int) -> str:
    return f"“same” needs an odd kernel size, not {kernel_size}." if same and kernel_size % 2 == 0 else ""


STRIDE = Option("stride", "stride", 1, maximum=16, suffix=":s{}")

LINEAR = LayerType(
    name="linear",
    label="Dense",
    template="{out_features}",
    options=(Option("out_features", "units", 30),),
    module_type=Linear,
    create_module=create_dense_layer,
    takes_batch_norm=True,
    has_dropout=True,
)
CONV2D = LayerType(
    name="conv2d",
    label="Convolution",
    template="conv{out_channels}:{kernel_size}",
    options=(
        Option("out_channels", "maps", 8),
        Option("kernel_size", "kernel size", 5),
        Option("same", "padding", 0, minimum=0, maximum=1, suffix=":same"),
        STRIDE,
    ),
    module_type=Conv2d,
    create_module=_create_conv2d,
    input_kind="maps",
    get_min_size=lambda kernel_size, same, **options: 1 if same else kernel_size,
    find_option_problem=_find_padding_problem,
    takes_batch_norm=True,
)
MAX_POOL2D = LayerType(
    name="max-pool2d",
    label="Pooling",
    template="pool",
    options=(),
    module_type=MaxPool2d,
    create_module=lambda context: MaxPool2d(2),
    input_kind="maps",
    get_min_size=lambda: 2,
    has_activation=False,
    commutes_with_monotonic_activation=True,  # the largest z has the largest f(z)
)
RESIDUAL = LayerType(
    name="residual",
    label="Residual block",
    template="res{width}",
    options=(Option("width", "width", 32), STRIDE),
    module_type=Residual,
    create_module=create_residual_block,
    input_kind="any",
)
GLOBAL_AVERAGE_POOL = LayerType(
    name="global-average-pool",
    label="Global average",
    template="gap",
    options=(),
    module_type=GlobalAveragePool,
    create_module=lambda context: GlobalAveragePool(),
    input_kind="maps",
    has_activation=False,
)
RESNET18 = LayerType(
    name="resnet18",
    label="ResNet-18 (frozen)",
    template="resnet18",
    options=(),
    module_type=Backbone,
    create_module=lambda context: Backbone(),
    input_kind="maps",
    has_activation=False,
    is_first_only=True,
)
EMBEDDING = LayerType(
    name="embedding",
    label="Embedding",
    template="embed{embedding_dim}",
    options=(Option("embedding_dim", "width", 32),),
    module_type=Embedding,
    create_module=lambda context, embedding_dim: Embedding(context.input_shape[0], embedding_dim),
    input_kind="text",
    has_activation=False,
)
TRANSFORMER = LayerType(
    name="transformer",
    label="Transformer",
    template="transformer{num_heads}",
    options=(Option("num_heads", "heads", 4, maximum=64),),
    module_type=TransformerBlock,
    create_module=create_transformer_block,
    input_kind="text",
    has_activation=False,
)

LAYER_TYPES = {
    layer_type.name: layer_type
    for layer_type in (LINEAR, CONV2D, MAX_POOL2D, RESIDUAL, GLOBAL_AVERAGE_POOL, RESNET18, EMBEDDING, TRANSFORMER)
}
