"""The architecture of a model that a user built in Python. A run file holds its description, and never its code."""

from copy import replace
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, NonNegativeInt

from nnstudio.nn.architecture import Architecture
from nnstudio.nn.arrays import Shape
from nnstudio.nn.containers import Sequential
from nnstudio.nn.model_size import ModelSize, measure_model
from nnstudio.nn.module import Module
from nnstudio.nn.parameter import Parameter


def _validate_attribute_name(name: str) -> str:
    if not name.isidentifier() or hasattr(Module, name):
        raise ValueError(f"“{name[:40]}” cannot be the name of a parameter or a buffer")
    return name


type ClassName = Annotated[str, Field(max_length=200)]
type NamedShapes = tuple[
    tuple[Annotated[str, AfterValidator(_validate_attribute_name)], tuple[NonNegativeInt, ...]], ...
]


class LayerDescription(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: ClassName
    parameters: NamedShapes = ()
    buffers: NamedShapes = ()

    def __str__(self) -> str:
        shapes = ", ".join(f"{name} {shape}" for name, shape in (*self.parameters, *self.buffers))
        return f"{self.name} with {shapes}" if shapes else self.name


class ModelDescription(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    layers: tuple[LayerDescription, ...] = Field(min_length=1, max_length=10_000)
    work: int = Field(ge=1)  # as in `ModelSize`
    memory: int = Field(ge=1)
    is_sequential: bool = False  # whether it has outputs for each position of its input


def describe_layers(model: Module) -> tuple[LayerDescription, ...]:
    """Describe every module of `model` that is more than a plain `Sequential`, depth first."""
    return tuple(
        LayerDescription(
            name=type(module).__name__,
            parameters=tuple((name, value.shape) for name, value in module.named_parameters(recurse=False)),
            buffers=tuple((name, value.shape) for name, value in module.named_buffers(recurse=False)),
        )
        for module in model.iter_modules()
        if type(module) is not Sequential
    )


class StoredLayer(Module):
    """Holds the arrays of a layer whose code is absent. It cannot compute."""

    def __init__(self, description: LayerDescription) -> None:
        for name, shape in description.parameters:
            setattr(self, name, Parameter.from_shape(shape))
        for name, shape in description.buffers:
            self.register_buffer(name, np.broadcast_to(np.float32(0), shape))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape  # the real shape is unknown


@dataclass(frozen=True, kw_only=True)
class CustomArchitecture(Architecture):
    description: ModelDescription
    template: Sequential | None  # a private copy of the user's model, which never runs; None if the code is absent

    def build_unallocated_model(self) -> Sequential:
        if self.template is None:
            return self._build_stored_model()
        return self.template.create_replica(alias_parameters=False)

    @cached_property
    def size(self) -> ModelSize:
        size = measure_model(self._build_stored_model(), (prod(self.input_shape),))
        description = self.description
        output_shape = (*self.input_shape, self.output_count) if description.is_sequential else (self.output_count,)
        return replace(size, output_shape=output_shape, work=description.work, memory=description.memory)

    def restore_given_values(self, model: Module) -> None:
        """Undo the initialisation of `model` wherever the user chose the values. A given weight keeps its bias too."""
        assert self.template is not None
        for module, original in zip(model.iter_modules(), self.template.iter_modules(), strict=True):
            given = dict(original.named_parameters(recurse=False))
            has_given_weight = "weight" in given and has_given_values(given["weight"])
            for name, parameter in module.named_parameters(recurse=False):
                if has_given_weight or has_given_values(given[name]):
                    parameter.data[...] = given[name].data

    def _build_stored_model(self) -> Sequential:
        return Sequential(*map(StoredLayer, self.description.layers))


def has_given_values(parameter: Parameter) -> bool:
    return parameter.is_initialized or (parameter.is_allocated and bool(parameter.data.any()))
