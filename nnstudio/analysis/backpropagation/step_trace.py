"""The values of one training step, read from the same layers, loss and optimizer that train a run."""

from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nnstudio.analysis.backpropagation.rounding import (
    DIFFERENCE_TOLERANCE,
    create_rounding_filters,
    remove_rounding_error,
)
from nnstudio.analysis.backpropagation.state import StepState
from nnstudio.analysis.units import get_linear_parameters, list_visible_layers
from nnstudio.nn.arrays import Array
from nnstudio.nn.cost_list import find_cost
from nnstudio.nn.optimizers import OPTIMIZERS
from nnstudio.nn.outputs import OUTPUTS
from nnstudio.nn.parameter_vector import bind_gradients
from nnstudio.nn.trace import trace_forward

FINITE_DIFFERENCE_STEP = 0.001
FINITE_DIFFERENCE_TOLERANCE = 1e-12  # relative to the loss; a smaller difference is rounding error


class LinearTrace(NamedTuple):
    """A fully connected layer's values for one example."""

    w: Array  # (out_features, in_features)
    b: Array  # (out_features,), as are z and delta
    x: Array  # (in_features,)
    z: Array
    delta: Array


class StepTrace:
    """Layer indices are those of `Unit`: 1 is the first layer after the inputs."""

    def __init__(self, state: StepState) -> None:
        state.validate_targets()
        self.state, self.settings = state, state.settings
        self._loss_function = find_cost(self.settings.cost).outputs[self.settings.output].loss
        self._x, self._y = state.x[None], state.y[None]
        model, self._perturbed_model = state.build_model(), state.build_model()
        self.gradient = np.zeros_like(state.parameters)
        bind_gradients(model, self.gradient)

        self.initial_optimizer = state.optimizer or OPTIMIZERS[self.settings.optimizer].from_model(state.build_model())
        self.optimizer = deepcopy(self.initial_optimizer)
        self.optimizer.parameters[:] = state.parameters
        layers = list_visible_layers(model)
        with np.errstate(all="ignore"):
            trace = trace_forward(model, self._x, create_rounding_filters(layers))
            z = trace.output
            if self.settings.output == "linear":  # an output that equals its target, up to rounding, has no error
                z = np.where(remove_rounding_error(z - self._y, self._y, DIFFERENCE_TOLERANCE) == 0, self._y, z)
            trace.backward(self._loss_function.compute_delta(z, self._y))
            self.outputs = OUTPUTS[self.settings.output].apply(z)[0]
            self.loss = self._compute_loss(z)
            self.optimizer.step(self.gradient.copy(), self.settings.learning_rate)
            self.optimizer.parameters[:] = remove_rounding_error(self.optimizer.parameters, state.parameters)

        # A unit's δ is explained by that of the next layer, so only the fully connected layers after the
        # last layer of another kind, or the last skip connection, are kept.
        self.activation = layers[-2].activation if len(layers) > 1 else None  # of every hidden layer
        self.output_layer_index = len(layers)
        self._layers: dict[int, LinearTrace] = {}
        for layer_index, layer in reversed(list(enumerate(layers, 1))):
            w, b, record = layer.view.weight_matrix, layer.view.biases, trace[layer.module]
            if w is None or b is None or layer.residual:
                break
            self._layers[layer_index] = LinearTrace(w, b, record.input[0], record.output[0], record.grad_output[0])

        # In a model whose parameter vector is 0, 1, 2, …, each parameter's value is its index.
        index_model = state.architecture.build_model(np.arange(len(state.parameters)))
        self._parameter_indices = {index: get_linear_parameters(index_model, index) for index in self._layers}

    def is_fully_connected(self, layer_index: int) -> bool:
        """Return whether this layer and all later ones are fully connected."""
        return layer_index in self._layers

    def get_layer(self, layer_index: int) -> LinearTrace:
        return self._layers[layer_index]

    def get_activations(self, layer_index: int) -> Array:
        return self.outputs if layer_index == self.output_layer_index else self._layers[layer_index + 1].x

    def get_function_name(self, layer_index: int) -> str:
        """Return the name of the layer's activation function or output function."""
        return self.settings.output if layer_index == self.output_layer_index else self.settings.activation

    def get_parameter_index(self, layer_index: int, unit_index: int, source: int | None) -> int:
        """Return the index in the parameter vector of the weight from `source`, or of the bias if it is None."""
        weight_indices, bias_indices = self._parameter_indices[layer_index]
        return int(bias_indices[unit_index] if source is None else weight_indices[unit_index, source])

    def compute_finite_difference(self, parameter_index: int) -> float:
        """Return (C(p + h) − C(p − h)) / 2 for one parameter p, where h is `FINITE_DIFFERENCE_STEP`."""
        parameters, value = self._perturbed_model.parameter_vector, self.state.parameters[parameter_index]
        losses = []
        for offset in (FINITE_DIFFERENCE_STEP, -FINITE_DIFFERENCE_STEP):
            parameters[parameter_index] = value + offset
            with np.errstate(all="ignore"):
                losses.append(self._compute_loss(self._perturbed_model.forward(self._x)))
        parameters[parameter_index] = value
        return float(remove_rounding_error(losses[0] - losses[1], losses[0], FINITE_DIFFERENCE_TOLERANCE)) / 2

    def create_next_state(self) -> StepState:
        return replace(self.state, parameters=self.optimizer.parameters.copy(), optimizer=self.optimizer)

    def _compute_loss(self, z: Array) -> float:
        return float(self._loss_function.compute_value(z, self._y)[0])
