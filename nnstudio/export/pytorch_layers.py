"""Each layer type as PyTorch source code. The modules have the same tree, and so the same `state_dict`, as ours."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from textwrap import indent
from typing import Any

from nnstudio.export.pytorch_expression import format_tensor_expression
from nnstudio.export.templates import render_template
from nnstudio.nn.arrays import Shape
from nnstudio.nn.containers import Sequential
from nnstudio.nn.expressions.activation import ExpressionActivation
from nnstudio.nn.expressions.loss import has_pole
from nnstudio.nn.layers.activations import GELU, Activation, LeakyReLU, ReLU, Sigmoid, Tanh
from nnstudio.nn.layers.batch_norm import BatchNorm
from nnstudio.nn.layers.conv2d import Conv2d
from nnstudio.nn.layers.dropout import Dropout
from nnstudio.nn.layers.embedding import Embedding, OneHot, PositionEmbedding
from nnstudio.nn.layers.layer_norm import LayerNorm
from nnstudio.nn.layers.linear import Linear
from nnstudio.nn.layers.pooling import GlobalAveragePool, MaxPool2d
from nnstudio.nn.layers.reshaping import Flatten, Unflatten
from nnstudio.nn.layers.residual import Residual
from nnstudio.nn.layers.transformer import EXPANSION, PositionwiseLinear, TransformerBlock
from nnstudio.nn.module import Module
from nnstudio.nn.type_registry import TypeRegistry

# A handler takes the writer, the layer, and the shape of its input for one example.
PYTORCH_LAYERS = TypeRegistry[Callable[["LayerWriter", Any, Shape], str]]("The PyTorch export")


@dataclass
class LayerWriter:
    """Writes constructor calls, and collects the classes that they need and `torch.nn` lacks."""

    classes: dict[str, str] = field(default_factory=dict)  # source code, by the name of its template

    def format_layer(self, layer: Module, input_shape: Shape) -> str:
        """Raises `InputError` if the type of `layer` has no handler."""
        return PYTORCH_LAYERS.get_handler(layer)(self, layer, input_shape)

    def define_class(self, name: str, **variables: object) -> None:
        if name not in self.classes:
            self.classes[name] = render_template(f"pytorch/{name}.py.jinja", **variables).strip()


def _format_multiline_call(name: str, arguments: Iterable[str]) -> str:
    return f"{name}(\n{indent(''.join(f'{argument},\n' for argument in arguments), '    ')})"


@PYTORCH_LAYERS.register_handler(Sequential)
def _format_sequential(writer: LayerWriter, model: Sequential, shape: Shape) -> str:
    calls = [writer.format_layer(layer, input_shape) for layer, input_shape in model.iter_input_shapes(shape)]
    return _format_multiline_call("nn.Sequential", calls)


@PYTORCH_LAYERS.register_handler(Residual)
def _format_residual(writer: LayerWriter, block: Residual, shape: Shape) -> str:
    writer.define_class("residual")
    paths = [f"{name}={writer.format_layer(path, shape)}" for name, path in block.named_children()]
    return _format_multiline_call("Residual", paths)


@PYTORCH_LAYERS.register_handler(Linear, PositionwiseLinear)
def _format_linear(writer: LayerWriter, layer: Linear, shape: Shape) -> str:
    return f"nn.Linear({layer.in_features}, {layer.out_features}{_format_bias(layer)})"


@PYTORCH_LAYERS.register_handler(Conv2d)
def _format_conv2d(writer: LayerWriter, layer: Conv2d, shape: Shape) -> str:
    options = f"kernel_size={layer.kernel_size}"
    options += f", stride={layer.stride}" * (layer.stride > 1) + f", padding={layer.padding}" * (layer.padding > 0)
    return f"nn.Conv2d({layer.in_channels}, {layer.out_channels}, {options}{_format_bias(layer)})"


def _format_bias(layer: Linear | Conv2d) -> str:
    return "" if layer.bias else ", bias=False"


@PYTORCH_LAYERS.register_handler(BatchNorm)
def _format_batch_norm(writer: LayerWriter, layer: BatchNorm, shape: Shape) -> str:
    return f"nn.BatchNorm{2 if len(shape) == 3 else 1}d({layer.num_features})"


@PYTORCH_LAYERS.register_handler(MaxPool2d)
def _format_max_pool2d(writer: LayerWriter, layer: MaxPool2d, shape: Shape) -> str:
    return f"nn.MaxPool2d({layer.kernel_size})"


@PYTORCH_LAYERS.register_handler(GlobalAveragePool)
def _format_global_average_pool(writer: LayerWriter, layer: GlobalAveragePool, shape: Shape) -> str:
    return "nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())"


@PYTORCH_LAYERS.register_handler(Sigmoid, Tanh, ReLU, GELU, Flatten)
def _format_by_class_name(writer: LayerWriter, layer: Module, shape: Shape) -> str:
    return f"nn.{type(layer).__name__}()"


@PYTORCH_LAYERS.register_handler(LeakyReLU)
def _format_leaky_relu(writer: LayerWriter, layer: LeakyReLU, shape: Shape) -> str:
    return f"nn.LeakyReLU({float(layer.negative_slope):g})"


@PYTORCH_LAYERS.register_handler(ExpressionActivation)
def _format_expression_activation(writer: LayerWriter, layer: ExpressionActivation, shape: Shape) -> str:
    expression = format_tensor_expression(layer.expression)
    writer.define_class("activation", expression=expression, has_pole=has_pole(layer.derivative))
    return "Activation()"


@PYTORCH_LAYERS.register_handler(Unflatten)
def _format_unflatten(writer: LayerWriter, layer: Unflatten, shape: Shape) -> str:
    return f"nn.Unflatten({layer.dim}, {layer.unflattened_size})"


@PYTORCH_LAYERS.register_handler(Dropout)
def _format_dropout(writer: LayerWriter, layer: Dropout, shape: Shape) -> str:
    return "nn.Dropout(DROPOUT)"


@PYTORCH_LAYERS.register_handler(OneHot)
def _format_one_hot(writer: LayerWriter, layer: OneHot, shape: Shape) -> str:
    writer.define_class("one_hot")
    return f"OneHot({layer.num_classes})"


@PYTORCH_LAYERS.register_handler(Embedding)
def _format_embedding(writer: LayerWriter, layer: Embedding, shape: Shape) -> str:
    return f"nn.Embedding({layer.num_embeddings}, {layer.embedding_dim})"


@PYTORCH_LAYERS.register_handler(PositionEmbedding)
def _format_position_embedding(writer: LayerWriter, layer: PositionEmbedding, shape: Shape) -> str:
    writer.define_class("position_embedding")
    return f"PositionEmbedding{layer.weight.shape}"


@PYTORCH_LAYERS.register_handler(LayerNorm)
def _format_layer_norm(writer: LayerWriter, layer: LayerNorm, shape: Shape) -> str:
    return f"nn.LayerNorm({layer.num_features})"


@PYTORCH_LAYERS.register_handler(TransformerBlock)
def _format_transformer_block(writer: LayerWriter, block: TransformerBlock, shape: Shape) -> str:
    writer.define_class("residual")
    writer.define_class("transformer_block", expansion=EXPANSION)
    [activation] = (
        writer.format_layer(layer, shape) for layer in block.iter_modules() if isinstance(layer, Activation)
    )
    return f"TransformerBlock({shape[-1]}, num_heads={block.attention.num_heads}, activation={activation})"
