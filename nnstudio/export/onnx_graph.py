"""An ONNX graph under construction. Tensors are referred to by name."""

from itertools import chain, count
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from nnstudio.nn.arrays import Array


class OnnxGraph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.initializers: dict[str, TensorProto] = {}
        self.layer_number = 0  # of the latest layer with weights

    def add_node(self, operator: str, *inputs: str, output_name: str = "", **attributes: Any) -> str:
        """Append a node with one output, and return that output's name."""
        output_name = output_name or f"{operator.lower()}_{len(self.nodes) + 1}"
        self.nodes.append(helper.make_node(operator, list(inputs), [output_name], **attributes))
        return output_name

    def add_constant(self, values: object, dtype: type[np.generic] = np.float32) -> str:
        """Append an unnamed constant, such as a shape or a factor."""
        return self.add_node("Constant", value=numpy_helper.from_array(np.array(values, dtype)))

    def add_initializer(self, name: str, array: Array) -> str:
        """Store `array` as `name` followed by `layer_number`, and by a further number if that name is taken."""
        stem = f"{name}_{self.layer_number}"
        candidates = chain([stem], (f"{stem}_{number}" for number in count(2)))
        name = next(candidate for candidate in candidates if candidate not in self.initializers)
        self.initializers[name] = numpy_helper.from_array(np.ascontiguousarray(array), name)
        return name
