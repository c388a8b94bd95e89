"""A typed activation as a sequence of elementary ONNX nodes."""

from math import pi

import numpy as np
from onnx import TensorProto

from nnstudio.export.onnx_graph import OnnxGraph
from nnstudio.nn.expressions.program import LOG_OFFSET
from nnstudio.nn.expressions.tree import Node

OPERATORS = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "^": "Pow", "negative": "Neg", "ln": "Log"}


def add_expression(graph: OnnxGraph, expression: Node, input_name: str) -> str:
    """Append `expression` of the float32 tensor `input_name`, which is z. It is computed in float64, as in training."""

    def add_subexpression(node: Node) -> str:
        if node.kind == "variable":
            return z
        if node.kind == "number":
            return graph.add_constant(node.value, np.float64)
        inputs = list(map(add_subexpression, node.operands))
        if node.kind == "cos":  # sin(x + π/2), because older versions of onnxruntime have no float64 Cos
            return graph.add_node("Sin", graph.add_node("Add", *inputs, graph.add_constant(pi / 2, np.float64)))
        if node.kind == "ln":
            inputs = [graph.add_node("Add", *inputs, graph.add_constant(LOG_OFFSET, np.float64))]
        return graph.add_node(OPERATORS.get(node.kind, node.kind.capitalize()), *inputs)

    z = graph.add_node("Cast", input_name, to=TensorProto.DOUBLE)
    return graph.add_node("Cast", add_subexpression(expression), to=TensorProto.FLOAT)
