"""Principal component analysis (PCA) of a layer's activations: the plane in which the examples vary most."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from nnstudio.analysis.trace import trace_batch
from nnstudio.analysis.units import Unit, count_backbone_layers
from nnstudio.errors import InputError
from nnstudio.nn.arrays import Array
from nnstudio.parallel.thread_pool import configure_numpy
from nnstudio.progress import ProgressCallback
from nnstudio.training.resource_estimates import choose_inference_batch_size
from nnstudio.training.run import Run
from nnstudio.training.transfer.features import compute_features
from nnstudio.training.transfer.head import detach_head

MIN_EXAMPLE_COUNT, MAX_EXAMPLE_COUNT = 200, 2000
MAX_VALUE_COUNT = 16_000_000  # of the activation matrix: 64 MB
SUBSPACE_SIZE = 10  # iterating on more than two vectors makes the first two converge faster
MAX_ITERATIONS = 20
RESIDUAL_TOLERANCE = 1e-3  # relative to each eigenvalue
MIN_EIGENVALUE_RATIO = 1e-10  # to the largest; a smaller eigenvalue is float32 rounding error


@dataclass(frozen=True, eq=False)
class Projection:
    mean: Array  # (feature_count,)
    components: Array  # (feature_count, 2): orthonormal axes of the plane. An axis without variance is 0
    coordinates: Array  # (example_count, 2)
    explained_variance_ratio: float  # of both components together

    def transform(self, values: Array) -> Array:
        """Return the coordinates of `values`, of shape (example_count, feature_count)."""
        coordinates: Array = (values - self.mean) @ self.components
        return coordinates

    def align_to(self, previous: Projection) -> Projection:
        """Rotate or reflect the axes within their plane, to bring the examples closest to where `previous` has them.

        The signs of principal components are arbitrary, and two of similar variance can swap. This removes both
        effects (the orthogonal Procrustes problem). The shorter list of examples must be a prefix of the longer.
        """
        count = min(len(self.coordinates), len(previous.coordinates))
        left, _, right = np.linalg.svd(self.coordinates[:count].T @ previous.coordinates[:count])
        rotation = left @ right
        return replace(self, components=self.components @ rotation, coordinates=self.coordinates @ rotation)


def fit_projection(values: Array) -> Projection:
    """Project `values`, of shape (example_count, feature_count), onto their first two principal components."""
    scale = max(float(values.max()), -float(values.min())) or 1.0  # dividing by it prevents overflow
    if not np.isfinite(scale):
        raise InputError("This layer's activations are not finite.", code="not-finite")
    x = (values / scale).astype(np.float32, copy=False)
    mean = x.mean(axis=0, dtype=np.float64)
    x -= mean.astype(np.float32)
    components = _find_components(x)
    coordinates = (x @ components.astype(np.float32)).astype(np.float64)
    total_variance = float(np.einsum("ij,ij->i", x, x).sum(dtype=np.float64))
    ratio = float(np.square(coordinates).sum()) / total_variance if total_variance else 0.0
    return Projection(scale * mean, components, scale * coordinates, ratio)


def _find_components(x: Array) -> Array:
    """Return the first two right singular vectors of `x` as columns, by subspace iteration on x·xᵀ.

    An iteration is linear in the size of `x`. A full SVD of a convolutional layer's activations would take seconds.
    """
    subspace = np.random.default_rng(0).standard_normal((len(x), SUBSPACE_SIZE), np.float32)
    for _ in range(MAX_ITERATIONS):
        basis = np.linalg.qr(subspace).Q
        loadings = (basis.T @ x).T
        subspace = x @ loadings
        vectors, singular_values, rotation = np.linalg.svd(loadings.astype(np.float64), full_matrices=False)
        eigenvalues, leading = singular_values[:2] ** 2, rotation[:2].T
        has_variance = eigenvalues > MIN_EIGENVALUE_RATIO * eigenvalues[0]
        residuals = np.linalg.norm(subspace @ leading - basis @ leading * eigenvalues, axis=0)
        if (residuals <= RESIDUAL_TOLERANCE * eigenvalues)[has_variance].all():
            break
    return np.pad(vectors[:, :2] * has_variance, ((0, 0), (0, 2 - len(eigenvalues))))


def compute_activations(run: Run, inputs: Array, layer_index: int, ablated_units: Collection[Unit] = ()) -> Array:
    """Return a row of activations for each row of raw `inputs`. `layer_index` 0 is the model's input."""
    if layer_index == 0:
        return run.preprocessor.transform(inputs)
    if run.backbone and not ablated_units and layer_index >= count_backbone_layers():  # its features are cached
        return compute_activations(
            detach_head(run), compute_features(run, inputs), layer_index - count_backbone_layers()
        )
    return trace_batch(run, inputs, ablated_units)[layer_index].a.reshape(len(inputs), -1)


def list_layer_shapes(run: Run, example: Array) -> list[tuple[int, ...]]:
    """Return the shape of each layer's activations for one raw `example`, from the input to the outputs."""
    return [layer.a.shape[1:] for layer in trace_batch(run, example[None])]


def choose_example_count(run: Run, layer_shape: tuple[int, ...], max_work: int) -> int:
    """Return how many examples fit `MAX_VALUE_COUNT` and `max_work`, in the unit of `Module.estimate_work`."""
    affordable_count = max(MIN_EXAMPLE_COUNT, max_work // run.architecture.size.work)
    return max(1, min(MAX_EXAMPLE_COUNT, affordable_count, MAX_VALUE_COUNT // prod(layer_shape)))


def project_layer(
    run: Run, inputs: Array, layer_index: int, ablated_units: Collection[Unit], report_progress: ProgressCallback
) -> Projection:
    configure_numpy()
    batch_size, batches = choose_inference_batch_size(run.architecture.size), []
    for start in range(0, len(inputs), batch_size):
        report_progress(start / len(inputs))
        batches.append(compute_activations(run, inputs[start : start + batch_size], layer_index, ablated_units))
    return fit_projection(np.concatenate(batches))
