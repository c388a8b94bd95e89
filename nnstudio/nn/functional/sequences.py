"""Kernels for sequences, of shape (batch_size, length, features), and for heads, (batch_size, heads, length, size).

In memory, a sequence is (features, batch_size, length): the order that `Linear` gives a matrix with a row for each
position. Attention's weights are (key, batch_size, heads, query), so that softmax adds up long rows.
"""

from functools import cache

import numpy as np

from nnstudio.nn.arrays import Array, Shape
from nnstudio.nn.functional.matrices import get_ones
from nnstudio.nn.functional.probabilities import MIN_SOFTMAX_EXPONENT


def merge_positions(x: Array) -> Array:
    """Return `x` with a row for each position of each example: (batch_size × length, features)."""
    return x.reshape(-1, x.shape[-1])


def allocate_sequences(shape: Shape, like: Array) -> Array:
    """Return an uninitialised array of shape (batch_size, length, features), with the dtype of `like`."""
    batch_size, length, features = shape
    return np.empty((features, batch_size, length), like.dtype).transpose(1, 2, 0)


def look_up_rows(table: Array, indices: Array) -> Array:
    """Return table[indices], for `indices` of shape (batch_size, length)."""
    return np.ascontiguousarray(table.T).take(indices, axis=1).transpose(1, 2, 0)


def average_features(x: Array) -> Array:
    """Return x.mean(axis=-1, keepdims=True)."""
    return average_products(x, get_ones(x.shape[-1]))


def average_products(x: Array, weights: Array) -> Array:
    """Return (x * weights).mean(axis=-1, keepdims=True), for `weights` of shape (features,)."""
    return (merge_positions(x).dot(weights) / len(weights)).reshape(*x.shape[:-1], 1)


def sum_positions(x: Array) -> Array:
    """Return x.sum(axis=(0, 1))."""
    rows = merge_positions(x)
    return get_ones(len(rows)).dot(rows)


def split_heads(x: Array, head_count: int) -> Array:
    """Return a view of the sequences `x` in which each head has its own consecutive features."""
    batch_size, length, _ = x.shape
    return x.reshape(batch_size, length, head_count, -1).swapaxes(1, 2)


def compare_positions(queries: Array, keys: Array) -> Array:
    """Return queries @ keys.mT: the dot product of every pair of positions, for each example and head."""
    batch_size, head_count, length, _ = queries.shape
    products = np.empty((length, batch_size, head_count, length), queries.dtype).transpose(1, 2, 0, 3)
    return np.matmul(keys, queries.mT, out=products).mT


def multiply_heads(weights: Array, vectors: Array, out: Array) -> None:
    """Write weights @ vectors to `out`. It is stored by columns and BLAS writes rows, hence the transposes."""
    np.matmul(vectors.mT, weights.mT, out=out.mT)


def apply_causal_softmax(scores: Array) -> Array:
    """Replace each row i of `scores` by the softmax of its columns up to i, and zeros after them. Return `scores`."""
    columns = scores.transpose(3, 0, 1, 2)
    offsets, is_visible = _get_causal_masks(*columns.shape[2:])
    columns += offsets
    columns -= np.maximum.reduce(columns)
    np.exp(np.maximum(columns, MIN_SOFTMAX_EXPONENT, out=columns), out=columns)
    columns *= is_visible
    columns /= np.add.reduce(columns)
    return scores


@cache
def _get_causal_masks(head_count: int, length: int) -> tuple[Array, Array]:
    """Return (0 or −∞, 1 or 0) by whether a key is visible to a query, in the shape (key, 1, heads, query)."""
    is_visible = np.triu(np.ones((length, length), np.float32))[:, None, None].repeat(head_count, axis=2)
    return np.where(is_visible, 0, -np.inf).astype(np.float32), is_visible
