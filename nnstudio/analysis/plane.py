"""A model with two input features, evaluated over the input plane."""

from collections.abc import Collection, Sequence
from copy import replace
from typing import NamedTuple

import numpy as np

from nnstudio.analysis.trace import LayerActivations, trace_batch
from nnstudio.analysis.units import Unit, get_linear_parameters
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.data.synthetic.points import MAX_COORDINATE
from nnstudio.nn.arrays import Array
from nnstudio.nn.functional.probabilities import sigmoid
from nnstudio.tasks.classification import ClassificationTask
from nnstudio.training.run import Run, create_run_id

MARGIN_FRACTION = 0.08  # of each feature's range in the training split, added on both sides
MAX_WORK_PER_IMAGE = 100_000_000  # a larger model is evaluated on a coarser grid


class Extent(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float

    @classmethod
    def from_preprocessor(cls, preprocessor: TabularPreprocessor) -> Extent:
        if not preprocessor.is_scaled:
            return cls(-MAX_COORDINATE, MAX_COORDINATE, -MAX_COORDINATE, MAX_COORDINATE)
        x, y = preprocessor.columns
        x_margin, y_margin = (MARGIN_FRACTION * (column.maximum - column.minimum) or 1 for column in (x, y))
        return cls(x.minimum - x_margin, x.maximum + x_margin, y.minimum - y_margin, y.maximum + y_margin)

    def create_grid(self, resolution: int) -> Array:
        """Return the centres of the cells, of shape (resolution², 2), row by row from the top."""
        fractions = (np.arange(resolution) + 0.5) / resolution
        width, height = self.right - self.left, self.top - self.bottom
        x, y = np.meshgrid(self.left + fractions * width, self.top - fractions * height)
        return np.column_stack([x.ravel(), y.ravel()])


def get_plane_preprocessor(run: Run) -> TabularPreprocessor | None:
    """Return the run's preprocessor if its raw inputs are points in a plane, and otherwise None."""
    return run.preprocessor if isinstance(run.preprocessor, TabularPreprocessor) and run.preprocessor.is_plane else None


def compute_plane_images(run: Run, resolution: int, ablated_units: Collection[Unit] = ()) -> list[Array]:
    """Return each layer's activations as (units, rows, columns), from the inputs to the outputs.

    The grid has `resolution` rows and columns, or fewer for a large model.
    """
    assert isinstance(run.preprocessor, TabularPreprocessor)
    resolution = max(4, min(resolution, int((MAX_WORK_PER_IMAGE / run.architecture.size.work) ** 0.5)))
    points = Extent.from_preprocessor(run.preprocessor).create_grid(resolution)
    return [layer.a.T.reshape(-1, resolution, resolution) for layer in trace_batch(run, points, ablated_units)]


def is_single_neuron(run: Run) -> bool:
    """Return whether `run` maps a plane directly to two classes, which is equivalent to one neuron."""
    is_binary = isinstance(run.task, ClassificationTask) and run.task.output_count == 2
    return is_binary and get_plane_preprocessor(run) is not None and not (run.settings.hidden or run.custom.model)


def merge_output_pair(layers: Sequence[LayerActivations]) -> list[LayerActivations]:
    """Return `layers` with two softmax outputs replaced by the equivalent sigmoid neuron: a₁ = σ(z₁ − z₂)."""
    *earlier_layers, output = layers
    w, b, z = output.view.weight_matrix, output.view.biases, output.z[:1] - output.z[1:]
    assert w is not None and b is not None
    view = replace(output.view, weight_matrix=w[:1] - w[1:], biases=b[:1] - b[1:])
    return [*earlier_layers, replace(output, view=view, z=z, a=sigmoid(z))]


def get_neuron_parameters(run: Run) -> Array:
    """Return the weights and then the bias of z₁ − z₂. The first class is predicted wherever that is positive."""
    w, b = get_linear_parameters(run.build_model(), 1)
    return np.append(w[0] - w[1], b[0] - b[1])


def with_neuron_parameters(run: Run, parameters: Array) -> Run:
    """Return a new run in which z₁ = −z₂, and z₁ − z₂ has `parameters`, as `get_neuron_parameters` orders them."""
    model = run.architecture.build_model()
    w, b = get_linear_parameters(model, 1)
    w[:], b[:] = np.outer([0.5, -0.5], parameters[:-1]), np.multiply([0.5, -0.5], parameters[-1])
    return create_edited_run(run, model.parameter_vector)


def create_edited_run(run: Run, parameters: Array) -> Run:
    """Return a new run with `parameters`. It has no history and no metrics, which belong to other weights."""
    return replace(
        run,
        id=create_run_id(),
        name="Set by hand",
        group="",
        variant="",
        status="stopped",
        is_continuation=True,
        parameters=parameters,
        history=run.history[:0],
        interim_history=run.history[:0],
        metrics={},
        epoch=0,
        first_epoch=0,
        restored_epoch=None,
    )
