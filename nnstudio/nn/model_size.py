"""A model's size, computed from its layers without allocating its parameters."""

from dataclasses import dataclass
from math import prod

from nnstudio.nn.arrays import Shape
from nnstudio.nn.module import Module
from nnstudio.nn.parameter_vector import count_buffer_values, count_parameters, count_weights


@dataclass(frozen=True)
class ModelSize:
    """Shapes, `work` and `memory` are for one example: see `Module.estimate_work` and `Module.estimate_memory`."""

    input_shape: Shape  # as `forward` receives it
    output_shape: Shape
    parameter_count: int
    weight_count: int
    buffer_count: int  # the values in all buffers
    buffered_layer_count: int  # the layers that have buffers, as batch normalisation does
    work: int
    memory: int  # includes the input


def measure_model(model: Module, input_shape: Shape) -> ModelSize:
    return ModelSize(
        input_shape=input_shape,
        output_shape=model.compute_output_shape(input_shape),
        parameter_count=count_parameters(model),
        weight_count=count_weights(model),
        buffer_count=count_buffer_values(model),
        buffered_layer_count=sum(any(layer.named_buffers(recurse=False)) for layer in model.iter_modules()),
        work=model.estimate_work(input_shape),
        memory=prod(input_shape) + model.estimate_memory(input_shape),
    )
