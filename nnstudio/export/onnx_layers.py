"""Each layer type as ONNX nodes, in evaluation mode. A handler takes the name of x, and returns that of the output."""

from collections.abc import Callable
from math import sqrt
from typing import Any

import numpy as np
from onnx import TensorProto, numpy_helper

from nnstudio.export.onnx_expression import add_expression
from nnstudio.export.onnx_graph import OnnxGraph
from nnstudio.nn.arrays import Array
from nnstudio.nn.backbone import Backbone
from nnstudio.nn.containers import Sequential
from nnstudio.nn.expressions.activation import ExpressionActivation
from nnstudio.nn.layers.activations import GELU, LeakyReLU, ReLU, Sigmoid, Tanh
from nnstudio.nn.layers.attention import CausalAttention
from nnstudio.nn.layers.batch_norm import BatchNorm
from nnstudio.nn.layers.conv2d import Conv2d
from nnstudio.nn.layers.dropout import Dropout
from nnstudio.nn.layers.embedding import Embedding, OneHot, PositionEmbedding
from nnstudio.nn.layers.layer_norm import LayerNorm
from nnstudio.nn.layers.linear import Linear
from nnstudio.nn.layers.normalize import Normalize
from nnstudio.nn.layers.overlapping_pooling import OverlappingMaxPool2d
from nnstudio.nn.layers.pooling import GlobalAveragePool, MaxPool2d
from nnstudio.nn.layers.reshaping import Flatten, Unflatten
from nnstudio.nn.layers.residual import Residual
from nnstudio.nn.layers.transformer import PositionwiseLinear, TransformerBlock
from nnstudio.nn.module import Module
from nnstudio.nn.type_registry import TypeRegistry

ONNX_LAYERS = TypeRegistry[Callable[[OnnxGraph, Any, str], str]]("The ONNX export")


def add_layer(graph: OnnxGraph, layer: Module, x: str) -> str:
    """Append the nodes of `layer`. Raises `InputError` if its type has no handler."""
    return ONNX_LAYERS.get_handler(layer)(graph, layer, x)


def add_standardization(graph: OnnxGraph, x: str, means: Array, scales: Array) -> str:
    centered = graph.add_node("Sub", x, graph.add_initializer("means", means.astype(np.float32)))
    return graph.add_node("Mul", centered, graph.add_initializer("scales", scales.astype(np.float32)))


@ONNX_LAYERS.register_handler(Normalize)
def _add_normalize(graph: OnnxGraph, layer: Normalize, x: str) -> str:
    return add_standardization(graph, x, layer.mean, 1 / layer.std)


@ONNX_LAYERS.register_handler(Backbone)
def _add_backbone(graph: OnnxGraph, backbone: Backbone, x: str) -> str:
    return add_layer(graph, backbone.network, x)


@ONNX_LAYERS.register_handler(Sequential, TransformerBlock)
def _add_sequential(graph: OnnxGraph, model: Sequential, x: str) -> str:
    for layer in model.layers:
        x = add_layer(graph, layer, x)
    return x


@ONNX_LAYERS.register_handler(Residual)
def _add_residual(graph: OnnxGraph, block: Residual, x: str) -> str:
    skipped = add_layer(graph, block.shortcut, x) if block.shortcut else x
    return graph.add_node("Add", skipped, add_layer(graph, block.branch, x))


def _add_parameters(graph: OnnxGraph, layer: Linear | Conv2d) -> list[str]:
    graph.layer_number += 1
    parameters = {"weights": layer.weight, "biases": layer.bias}
    return [graph.add_initializer(name, parameter.data) for name, parameter in parameters.items() if parameter]


@ONNX_LAYERS.register_handler(Linear)
def _add_linear(graph: OnnxGraph, layer: Linear, x: str) -> str:
    return graph.add_node("Gemm", x, *_add_parameters(graph, layer), transB=1)


@ONNX_LAYERS.register_handler(Conv2d)
def _add_conv2d(graph: OnnxGraph, layer: Conv2d, x: str) -> str:
    return graph.add_node("Conv", x, *_add_parameters(graph, layer), **_describe_window(layer))


def _describe_window(layer: Conv2d | OverlappingMaxPool2d) -> dict[str, Any]:
    return {"kernel_shape": [layer.kernel_size] * 2, "strides": [layer.stride] * 2, "pads": [layer.padding] * 4}


@ONNX_LAYERS.register_handler(BatchNorm)
def _add_batch_norm(graph: OnnxGraph, layer: BatchNorm, x: str) -> str:
    arrays = {
        "gammas": layer.weight.data,
        "betas": layer.bias.data,
        "running_means": layer.running_mean,
        "running_variances": layer.running_var,
    }
    names = [graph.add_initializer(name, array) for name, array in arrays.items()]
    return graph.add_node("BatchNormalization", x, *names, epsilon=layer.EPSILON)


@ONNX_LAYERS.register_handler(MaxPool2d)
def _add_max_pool2d(graph: OnnxGraph, layer: MaxPool2d, x: str) -> str:
    return graph.add_node("MaxPool", x, kernel_shape=[layer.kernel_size] * 2, strides=[layer.kernel_size] * 2)


@ONNX_LAYERS.register_handler(OverlappingMaxPool2d)
def _add_overlapping_max_pool2d(graph: OnnxGraph, layer: OverlappingMaxPool2d, x: str) -> str:
    return graph.add_node("MaxPool", x, **_describe_window(layer))


@ONNX_LAYERS.register_handler(GlobalAveragePool)
def _add_global_average_pool(graph: OnnxGraph, layer: GlobalAveragePool, x: str) -> str:
    return graph.add_node("Flatten", graph.add_node("GlobalAveragePool", x))


@ONNX_LAYERS.register_handler(Sigmoid, Tanh, ReLU, Flatten)
def _add_by_class_name(graph: OnnxGraph, layer: Module, x: str) -> str:
    return graph.add_node(type(layer).__name__.capitalize(), x)


@ONNX_LAYERS.register_handler(LeakyReLU)
def _add_leaky_relu(graph: OnnxGraph, layer: LeakyReLU, x: str) -> str:
    return graph.add_node("LeakyRelu", x, alpha=float(layer.negative_slope))


@ONNX_LAYERS.register_handler(GELU)
def _add_gelu(graph: OnnxGraph, layer: GELU, x: str) -> str:
    """z Φ(z) = ½ z (1 + erf(z / √2)). The operator Gelu needs opset 20."""
    erf = graph.add_node("Erf", graph.add_node("Div", x, graph.add_constant(sqrt(2))))
    half = graph.add_node("Mul", x, graph.add_constant(0.5))
    return graph.add_node("Mul", half, graph.add_node("Add", erf, graph.add_constant(1)))


@ONNX_LAYERS.register_handler(ExpressionActivation)
def _add_expression_activation(graph: OnnxGraph, layer: ExpressionActivation, x: str) -> str:
    return add_expression(graph, layer.expression, x)


@ONNX_LAYERS.register_handler(Unflatten)
def _add_unflatten(graph: OnnxGraph, layer: Unflatten, x: str) -> str:
    shape = np.array([-1, *layer.unflattened_size], np.int64)
    return graph.add_node("Reshape", x, graph.add_initializer("shape", shape))


@ONNX_LAYERS.register_handler(Dropout)
def _skip_dropout(graph: OnnxGraph, layer: Dropout, x: str) -> str:
    return x


@ONNX_LAYERS.register_handler(OneHot)
def _add_one_hot(graph: OnnxGraph, layer: OneHot, tokens: str) -> str:
    return graph.add_node("OneHot", tokens, graph.add_constant(layer.num_classes, np.int64), graph.add_constant([0, 1]))


@ONNX_LAYERS.register_handler(Embedding)
def _add_embedding(graph: OnnxGraph, layer: Embedding, tokens: str) -> str:
    graph.layer_number += 1
    return graph.add_node("Gather", graph.add_initializer("weights", layer.weight.data), tokens)


@ONNX_LAYERS.register_handler(PositionEmbedding)
def _add_position_embedding(graph: OnnxGraph, layer: PositionEmbedding, x: str) -> str:
    graph.layer_number += 1
    return graph.add_node("Add", x, graph.add_initializer("weights", layer.weight.data))


@ONNX_LAYERS.register_handler(LayerNorm)
def _add_layer_norm(graph: OnnxGraph, layer: LayerNorm, x: str) -> str:
    gammas, betas = graph.add_initializer("gammas", layer.weight.data), graph.add_initializer("betas", layer.bias.data)
    return graph.add_node("LayerNormalization", x, gammas, betas, epsilon=layer.EPSILON)


@ONNX_LAYERS.register_handler(PositionwiseLinear)
def _add_positionwise_linear(graph: OnnxGraph, layer: PositionwiseLinear, x: str) -> str:
    """Gemm takes only matrices."""
    weights, *biases = _add_parameters(graph, layer)
    return graph.add_node("Sum", graph.add_node("MatMul", x, graph.add_node("Transpose", weights)), *biases)


@ONNX_LAYERS.register_handler(CausalAttention)
def _add_causal_attention(graph: OnnxGraph, layer: CausalAttention, x: str) -> str:
    """In a shape, 0 keeps the input's length along that axis."""
    parts = graph.add_node("Reshape", x, graph.add_constant([0, 0, 3, layer.num_heads, -1], np.int64))
    parts = graph.add_node("Transpose", parts, perm=[2, 0, 3, 1, 4])  # (3, batch_size, num_heads, length, d)
    q, k, v = (graph.add_node("Gather", parts, graph.add_constant(index, np.int64)) for index in range(3))
    d = graph.add_node("Cast", graph.add_node("Shape", q, start=-1), to=TensorProto.FLOAT)
    scores = graph.add_node("MatMul", q, graph.add_node("Transpose", k, perm=[0, 1, 3, 2]))
    scores = graph.add_node("Div", scores, graph.add_node("Sqrt", d))

    fill_value = numpy_helper.from_array(np.array([-np.inf], np.float32))
    filled = graph.add_node("ConstantOfShape", graph.add_node("Shape", scores, start=-2), value=fill_value)
    mask = graph.add_node("Trilu", filled, graph.add_constant(1, np.int64))  # −∞ above the diagonal, and 0 elsewhere
    heads = graph.add_node("MatMul", graph.add_node("Softmax", graph.add_node("Add", scores, mask)), v)
    heads = graph.add_node("Transpose", heads, perm=[0, 2, 1, 3])
    return graph.add_node("Reshape", heads, graph.add_constant([0, 0, -1], np.int64))
