"""2×2 max-pooling in two rounds: each upper row against the lower one, then each left column against the right one."""

from functools import cache
from typing import NamedTuple

import numpy as np

from nnstudio.nn.arrays import Array
from nnstudio.nn.functional.memory_order import TO_BATCH_FIRST, TO_MEMORY_ORDER

WIDTH_AXIS = 2  # in memory order


class Candidates(NamedTuple):
    """The operands of both rounds, in memory order. Only the backward pass needs to know which were larger."""

    height: int  # of the input
    upper: Array
    lower: Array
    left: Array
    right: Array


def find_window_maxima(x: Array) -> tuple[Array, Candidates]:
    """Return the maxima (batch_size, channels, height // 2, width // 2), and what `scatter_to_maxima` needs."""
    x = x.transpose(TO_MEMORY_ORDER)
    upper, lower = x[:-1:2], x[1::2]
    row_maxima = np.maximum(upper, lower)
    left_columns, right_columns = _get_column_indices(x.shape[WIDTH_AXIS])
    left, right = row_maxima.take(left_columns, WIDTH_AXIS), row_maxima.take(right_columns, WIDTH_AXIS)
    return np.maximum(left, right).transpose(TO_BATCH_FIRST), Candidates(len(x), upper, lower, left, right)


def scatter_to_maxima(values: Array, candidates: Candidates) -> Array:
    """Return an array of the input's shape, with `values` at each window's maximum and 0 elsewhere.

    A tie goes to the left column, and within a column to the upper row.
    """
    height, upper, lower, left, right = candidates
    values = values.transpose(TO_MEMORY_ORDER)
    _, channels, width, batch_size = upper.shape

    rows = np.empty(upper.shape, values.dtype)
    left_values = values * (left >= right)
    _merge_batch_axis(rows)[:, :, :-1:2] = _merge_batch_axis(left_values)
    _merge_batch_axis(rows)[:, :, 1::2] = _merge_batch_axis(values - left_values)
    if width % 2:
        rows[:, :, -1] = 0

    result = np.empty((height, channels, width, batch_size), values.dtype)
    upper_values = np.multiply(rows, upper >= lower, result[:-1:2])
    np.subtract(rows, upper_values, result[1::2])
    if height % 2:
        result[-1] = 0
    return result.transpose(TO_BATCH_FIRST)


def _merge_batch_axis(x: Array) -> Array:
    """View the values of a whole batch as one element, so that a strided copy needs no short inner loop."""
    return np.ascontiguousarray(x).view(_get_bytes_dtype(x.shape[-1] * x.itemsize))


@cache
def _get_bytes_dtype(byte_count: int) -> np.dtype:
    return np.dtype((np.void, byte_count))


@cache
def _get_column_indices(width: int) -> tuple[Array, Array]:
    return np.arange(0, width - 1, 2), np.arange(1, width, 2)
