"""The description of a model, without its parameter values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import prod

from nnstudio.nn.activation_list import create_activation
from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.builder import build_sequential
from nnstudio.nn.containers import Sequential
from nnstudio.nn.language_builder import build_language_model
from nnstudio.nn.layer_spec import LayerSpec, parse_layer
from nnstudio.nn.layer_types import LINEAR, RESNET18
from nnstudio.nn.model_size import ModelSize, measure_model
from nnstudio.nn.parameter_vector import bind_state, flatten_parameters


@dataclass(frozen=True)
class Architecture:
    input_shape: Shape  # (features,) or (channels, height, width)
    hidden: Sequence[int | str | LayerSpec]
    output_count: int
    activation: str  # a key of ACTIVATIONS, or an expression in z
    output: str  # a key of OUTPUTS
    batch_norm: bool = False
    reads_tokens: bool = False  # whether the inputs are (context,) tokens, of as many kinds as there are outputs

    @property
    def has_backbone(self) -> bool:
        return bool(self.hidden) and parse_layer(self.hidden[0]).layer_type is RESNET18

    def build_model(self, state: Array | None = None) -> Sequential:
        """Return a model in evaluation mode, from inputs (batch_size, prod(input_shape)) to logits.

        Its parameters and buffers are views of the state vector `state`. By default they are new, with zero weights.
        """
        model = self.build_unallocated_model()
        if state is None:
            flatten_parameters(model)
        else:
            bind_state(model, state)
        return model.eval()

    def build_unallocated_model(self) -> Sequential:
        """Return the layers alone, to read their types and shapes. Raises `InputError` if they do not fit together."""
        specs = [*map(parse_layer, self.hidden), LayerSpec(LINEAR.name, {"out_features": self.output_count})]
        activation = partial(create_activation, self.activation)
        if self.reads_tokens:
            return build_language_model(self.input_shape[0], self.output_count, specs, activation, self.batch_norm)
        return build_sequential(self.input_shape, specs, activation, self.batch_norm)

    @cached_property
    def size(self) -> ModelSize:
        return measure_model(self.build_unallocated_model(), (prod(self.input_shape),))

    @cached_property
    def weight_shapes(self) -> list[Shape]:
        """(out_features, in_features) or (out_channels, in_channels, kernel_size, kernel_size) for each weight."""
        return [parameter.shape for parameter in self.build_unallocated_model().parameters() if parameter.is_weight]
