"""The memory order that the kernels produce.

The batch axis is first in every shape, but innermost in memory: a matrix is stored as (features, batch_size), and
images as (height, channels, width, batch_size). Inner loops are then long even when images are small. A transposed
view costs no copy, and ufuncs preserve the order of their inputs, so the layers never deal with it.
"""

import numpy as np

from nnstudio.nn.arrays import Array, Shape

# Arguments of `transpose`, between (batch_size, channels, height, width) and (height, channels, width, batch_size).
TO_MEMORY_ORDER = (2, 1, 3, 0)
TO_BATCH_FIRST = (3, 1, 0, 2)


def flatten_examples(x: Array) -> Array:
    """Return x.reshape(batch_size, -1)."""
    if x.ndim != 4:
        return x.reshape(len(x), -1)
    return x.transpose(1, 2, 3, 0).reshape(-1, len(x)).T


def unflatten_examples(x: Array, shape: Shape) -> Array:
    """Return x.reshape(batch_size, *shape), for `x` of shape (batch_size, features)."""
    if len(shape) != 3:
        return x.reshape(len(x), *shape)
    return np.ascontiguousarray(x.T.reshape(*shape, len(x)).swapaxes(0, 1)).transpose(TO_BATCH_FIRST)


def fill_feature_maps(values: Array, size: Shape) -> Array:
    """Return maps[n, c, i, j] = values[n, c], for maps whose (height, width) is `size`."""
    (batch_size, channels), (height, width) = values.shape, size
    maps = np.empty((height, channels, width, batch_size), values.dtype).transpose(TO_BATCH_FIRST)
    maps[...] = values[:, :, None, None]
    return maps


def sample_uniform(rng: np.random.Generator, shape: Shape) -> Array:
    """Return float32 samples from [0, 1), of the batch-first shape `shape`."""
    return rng.random(shape[::-1], np.float32).T


def one_hot(labels: Array, class_count: int) -> Array:
    """Return float32 targets (…, batch_size, class_count) for `labels` (…, batch_size): 1 at the label, else 0."""
    return np.equal(labels[..., None, :], np.arange(class_count)[:, None]).astype(np.float32).swapaxes(-1, -2)
