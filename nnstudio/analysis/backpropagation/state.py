"""The state before a training step: a model's parameters, one example and the optimizer."""

from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from nnstudio.errors import InputError
from nnstudio.nn.architecture import Architecture
from nnstudio.nn.arrays import Array
from nnstudio.nn.containers import Sequential
from nnstudio.nn.cost_list import find_cost
from nnstudio.nn.optimizers import Optimizer
from nnstudio.tasks.regression import RegressionTask
from nnstudio.training.run import Run
from nnstudio.training.settings import Settings

SMALL_SHAPES = ((2, 2, 2), (2, 2, 1), (2, 3, 2), (2, 3, 1), (3, 2, 2), (2, 2), (2, 1))  # inputs, hidden units, outputs
MAX_PARAMETER_COUNT = 10_000_000

# The initial values of a small model, repeated as needed.
INPUTS = (1, 0.5, -1)
WEIGHTS = (0.5, -0.4, -0.3, 0.8, 0.7, -0.6, -0.2, 0.4, 0.3, 0.9, -0.5, 0.6)
BIASES = (0.1, 0.2, 0, 0.1, -0.1)
EQUAL_WEIGHT = 0.5


@dataclass(frozen=True, eq=False)
class StepState:
    settings: Settings  # only activation, cost, output, optimizer and learning_rate are used
    architecture: Architecture
    parameters: Array  # float64, so that a finite difference is not lost in rounding
    x: Array  # (input_count,)
    y: Array  # (output_count,)
    optimizer: Optimizer | None = None  # with the state of earlier steps; None before the first
    output_names: tuple[str, ...] = ()  # empty for a small model
    regression_task: RegressionTask | None = None  # of a regression run

    @classmethod
    def from_shape(cls, shape: tuple[int, ...], settings: Settings) -> StepState:
        """Return a small model with the layer sizes `shape`. Its last target is 1, and the others are 0."""
        input_count, *hidden, output_count = shape
        architecture = Architecture((input_count,), hidden, output_count, settings.activation, settings.output)
        weights = np.fromiter(cycle(WEIGHTS), float, architecture.size.weight_count)
        biases = np.fromiter(cycle(BIASES), float, architecture.size.parameter_count - len(weights))
        x, y = np.array(INPUTS[:input_count], float), np.eye(output_count)[-1]
        return cls(settings, architecture, np.r_[weights, biases], x, y)

    @classmethod
    def from_run(cls, run: Run, example: Array, target: float) -> StepState:
        """Return the run's current model, with one raw `example` and its `target`, such as a class index."""
        run.custom.require_absent("Steps")
        architecture = run.architecture
        if (count := architecture.size.parameter_count) > MAX_PARAMETER_COUNT:
            message = f"Steps works on networks of up to {MAX_PARAMETER_COUNT:,} parameters; this one has {count:,}."
            raise InputError(message, code="too-large")
        if architecture.has_backbone:
            message = "Steps follows networks whose layers all learn, and resnet18 is frozen. Choose a run without it."
            raise InputError(message, code="unsupported-layer")
        if run.settings.batch_norm:
            message = "Steps follows one example, and batch normalisation needs a whole batch. Choose a run without it."
            raise InputError(message, code="batch-too-small")
        parameters = run.build_model().parameter_vector.astype(float)
        x = run.preprocessor.transform(example[None])[0].astype(float)
        y = run.task.encode_targets(np.array([target]))[0].astype(float)
        settings = run.settings.resolve_at_step(run.step_count)
        task = run.task if isinstance(run.task, RegressionTask) else None
        return cls(settings, architecture, parameters, x, y, output_names=run.task.output_names, regression_task=task)

    @property
    def predicts_sigma(self) -> bool:
        """Whether the outputs are μ and ln σ. Only y[0] is then a target."""
        return find_cost(self.settings.cost).predicts_sigma

    def build_model(self) -> Sequential:
        """Return a model on a copy of `parameters`."""
        return self.architecture.build_model(self.parameters.copy())

    def with_settings(self, settings: Settings) -> StepState:
        """Return the same values under `settings`. A different optimizer starts without state."""
        architecture = replace(self.architecture, activation=settings.activation, output=settings.output)
        optimizer = self.optimizer if settings.optimizer == self.settings.optimizer else None
        return replace(self, settings=settings, architecture=architecture, optimizer=optimizer)

    def with_equal_parameters(self) -> StepState:
        """Set every weight to `EQUAL_WEIGHT` and every bias to 0, and discard the optimizer's state.

        Unequal biases, or an optimizer's unequal momentum, would break the symmetry between the hidden units.
        """
        parameters = np.zeros_like(self.parameters)
        parameters[: self.architecture.size.weight_count] = EQUAL_WEIGHT
        return replace(self, parameters=parameters, optimizer=None)

    def with_target(self, index: int, value: float) -> StepState:
        """Set y[index]. On a softmax of two outputs, the other target changes too, so that their sum stays 1."""
        y = self.y.copy()
        y[index] = value
        if self.settings.output == "softmax" and len(y) == 2:
            y[1 - index] = 1 - value
        return replace(self, y=y)

    def validate_targets(self) -> None:
        if self.predicts_sigma and len(self.y) != 2:
            message = "The gaussian cost needs two outputs, for μ and ln σ. Choose a network that ends in 2."
            raise InputError(message, code="missing-sigma-output")
        if self.settings.output != "softmax":
            return
        if len(self.y) == 1:
            message = "A softmax of one output is always 1. Choose a sigmoid or a linear output, or two outputs."
            raise InputError(message, code="single-softmax-output")
        if not np.isclose(self.y.sum(), 1):
            message = f"On a softmax output, the targets must sum to 1, not {self.y.sum():g}."
            raise InputError(message, code="invalid-targets")
