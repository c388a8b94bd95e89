"""Examples with equal inputs: recognising them by content, and telling copies from repeats that occur by chance."""

from functools import cache
from hashlib import shake_128

import numpy as np

from nnstudio.data.examples import Examples
from nnstudio.nn.arrays import Array

CHUNK_BYTES = 2**20
MIN_CHANCE_REPEAT_FRACTION = 0.1  # of a table's rows, from which its repeats count as independent samples
MAX_CATEGORY_COUNT = 20
COMMON_FRACTION, MIN_COMMON_COUNT = 0.2, 10  # an input this frequent is a mode of the data, and fills a test split


def is_identified_by_target(examples: Examples) -> bool:
    """Return whether a copy needs an equal target too: on a curve, another y at the same x is a new sample."""
    return bool(examples.inputs.shape[1] == 1 and examples.targets.dtype.kind == "f")


def select_identifying_values(examples: Examples) -> Array:
    """Return the values, one row for each example, that are equal in copies."""
    if is_identified_by_target(examples):
        return np.column_stack([examples.inputs, examples.targets])
    return examples.inputs


def hash_rows(inputs: Array) -> Array:
    """Return a uint64 hash of each row of `inputs`, of shape (row_count,). All NaNs are equal, as are 0 and −0."""
    hashes = np.empty(len(inputs), np.uint64)
    row_bytes = inputs.shape[1] * inputs.itemsize
    chunk_size = max(1, CHUNK_BYTES // row_bytes)
    for start in range(0, len(inputs), chunk_size):
        chunk = inputs[start : start + chunk_size]
        if chunk.dtype.kind == "f":
            chunk = np.where(np.isnan(chunk), np.nan, chunk + 0)
        words = np.pad(np.ascontiguousarray(chunk).view(np.uint8), ((0, 0), (0, -row_bytes % 4))).view("<u4")
        words ^= words >> 15  # a product only carries bits upward, so the high bits are also given a low position
        hashes[start : start + chunk_size] = words @ _get_multipliers(words.shape[1])
    return hashes


@cache
def _get_multipliers(word_count: int) -> Array:
    """Return the coefficients of the multilinear hash. Stored hashes depend on them, so they must never change."""
    return np.frombuffer(shake_128(b"nnstudio").digest(8 * word_count), "<u8") | np.uint64(1)


def find_chance_repeats(inputs: Array, hashes: Array) -> Array:
    """Return a mask of the rows whose inputs recur by chance, so that an equal row is a new sample and no copy."""
    _, first_indices, groups, counts = np.unique(hashes, return_index=True, return_inverse=True, return_counts=True)
    is_table = inputs.dtype.kind == "f"  # images are bytes
    if is_table and np.mean(counts[groups] > 1) >= MIN_CHANCE_REPEAT_FRACTION:
        repeat_probabilities = _estimate_repeat_probabilities(inputs[first_indices], len(inputs))
        if repeat_probabilities[groups].mean() >= MIN_CHANCE_REPEAT_FRACTION:
            return np.ones(len(inputs), bool)
    is_common: Array = counts[groups] >= max(MIN_COMMON_COUNT, COMMON_FRACTION * len(inputs))
    return is_common


def _estimate_repeat_probabilities(distinct_rows: Array, row_count: int) -> Array:
    """Return, for each distinct row, the probability that `row_count` rows with independent columns include it.

    A value's frequency is counted among the other distinct rows, so that copying a row does not make it likelier.
    In a column with only a few values, those count as equally likely.
    """
    expected_counts = np.full(len(distinct_rows), float(row_count))
    for column in distinct_rows.T:
        _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        if len(counts) > MAX_CATEGORY_COUNT:
            expected_counts *= (counts[codes] - 1) / (len(distinct_rows) - 1)
        else:
            expected_counts /= len(counts)
    probabilities: Array = -np.expm1(-expected_counts)
    return probabilities


def find_originals(inputs: Array, hashes: Array) -> Array:
    """Return, for each row, the index of the first row that it copies, or its own index if it copies none."""
    _, first_indices, groups = np.unique(hashes, return_index=True, return_inverse=True)
    if len(first_indices) == len(inputs):
        return np.arange(len(inputs))
    return np.where(find_chance_repeats(inputs, hashes), np.arange(len(inputs)), first_indices[groups])
