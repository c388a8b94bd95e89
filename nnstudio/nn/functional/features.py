"""Sums for each feature of (batch_size, features), or for each channel of (batch_size, channels, height, width)."""

import numpy as np

from nnstudio.nn.arrays import Array
from nnstudio.nn.functional.matrices import get_ones
from nnstudio.nn.functional.memory_order import TO_BATCH_FIRST, TO_MEMORY_ORDER

MAX_MEAN_SQUARE_FRACTION = 0.95  # of Σ x², that is due to the mean


def sum_by_feature(x: Array) -> Array:
    """Return the sum of `x` over every axis but axis 1."""
    rows = _to_rows(x)
    return np.add.reduce(rows @ get_ones(rows.shape[-1]))


def sum_products_by_feature(left: Array, right: Array) -> Array:
    """Return the sum of left ⊙ right over every axis but axis 1."""
    return np.add.reduce(np.vecdot(_to_rows(left), _to_rows(right)))


def sum_powers_by_feature(x: Array) -> Array:
    """Return Σ 1, Σ x and Σ x² over every axis but axis 1, as float64 of shape (3, features).

    A variance is computed from the difference Σ x² − (Σ x)² / Σ 1. Where a mean is so large that float32 would lose
    that difference, `x` is centred first, which takes more passes.
    """
    count = x.size // x.shape[1]
    sums = np.array([np.full(x.shape[1], count), sum_by_feature(x), sum_products_by_feature(x, x)], np.float64)
    if (np.square(sums[1]) > MAX_MEAN_SQUARE_FRACTION * count * sums[2]).any():
        mean = (sums[1] / count).astype(x.dtype)
        centered = x - _expand_features(mean, x)
        sums[1] = sum_by_feature(centered) + count * mean.astype(np.float64)
        sums[2] = sum_products_by_feature(centered, centered) + mean * (2 * sums[1] - count * mean.astype(np.float64))
    return sums


def scale_and_shift(x: Array, scale: Array, shift: Array) -> Array:
    """Return x ⊙ scale + shift, where `scale` and `shift` have one value for each feature."""
    result = x * _expand_features(scale, x)
    result += _expand_features(shift, x)
    return result


def scale_features(x: Array, scale: Array) -> Array:
    """Multiply `x` in place by `scale`, which has one value for each feature, and return it."""
    x *= _expand_features(scale, x)
    return x


def _expand_features(vector: Array, x: Array) -> Array:
    """Return `vector`, which has one value for each feature, in a shape that broadcasts against `x`, and its dtype."""
    vector = vector.astype(np.result_type(x, np.float32), copy=False)
    if x.ndim == 2:
        return vector
    batch_size, channels, _, width = x.shape
    if x.strides[0] > x.strides[3]:  # not in the kernels' memory order
        return vector[:, None, None]
    # A whole row of the maps gives NumPy long inner loops over two contiguous arrays, which take half the time.
    return vector.repeat(width * batch_size).reshape(1, channels, width, batch_size).transpose(TO_BATCH_FIRST)


def _to_rows(x: Array) -> Array:
    """Return the values of `x` in the shape (row_count, features, column_count)."""
    return x.T[None] if x.ndim == 2 else x.transpose(TO_MEMORY_ORDER).reshape(x.shape[2], x.shape[1], -1)
