"""Each kernel for sequences against a plain loop, for inputs in C order and in the layers' own memory order."""

from math import exp

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nnstudio.nn.functional import sequences

BATCH_SIZE, LENGTH, HEAD_COUNT, HEAD_SIZE = 2, 5, 3, 4
SHAPE = (BATCH_SIZE, LENGTH, HEAD_COUNT * HEAD_SIZE)


@pytest.fixture(params=["C order", "features first"])
def x(request):
    values = np.random.default_rng(0).normal(size=SHAPE)
    array = np.empty(SHAPE) if request.param == "C order" else sequences.allocate_sequences(SHAPE, like=values)
    array[...] = values
    return array


def test_merge_positions_is_a_view_with_a_row_for_each_position(x):
    rows = sequences.merge_positions(x)
    assert np.shares_memory(rows, x)
    assert_array_equal(rows, [x[n, t] for n, t in np.ndindex(BATCH_SIZE, LENGTH)])


def test_look_up_rows():
    rng = np.random.default_rng(0)
    table, indices = rng.normal(size=(7, 3)), rng.integers(7, size=(BATCH_SIZE, LENGTH))
    assert_array_equal(sequences.look_up_rows(table, indices), [[table[index] for index in row] for row in indices])


def test_average_features(x):
    expected = [[[sum(vector) / len(vector)] for vector in sequence] for sequence in x]
    assert_allclose(sequences.average_features(x), expected)


def test_average_products(x):
    weights = np.arange(SHAPE[2], dtype=float)
    expected = [[[sum(vector * weights) / len(vector)] for vector in sequence] for sequence in x]
    assert_allclose(sequences.average_products(x, weights), expected)


def test_sum_positions(x):
    assert_allclose(sequences.sum_positions(x), sum(x[n, t] for n, t in np.ndindex(BATCH_SIZE, LENGTH)))


def test_split_heads_is_a_view_of_consecutive_features(x):
    heads = sequences.split_heads(x, HEAD_COUNT)
    assert np.shares_memory(heads, x)
    for n, head, t, index in np.ndindex(BATCH_SIZE, HEAD_COUNT, LENGTH, HEAD_SIZE):
        assert heads[n, head, t, index] == x[n, t, head * HEAD_SIZE + index]


def test_compare_positions(x):
    queries, keys = sequences.split_heads(x, HEAD_COUNT), sequences.split_heads(np.cos(x), HEAD_COUNT)
    products = sequences.compare_positions(queries, keys)
    for n, head, i, j in np.ndindex(BATCH_SIZE, HEAD_COUNT, LENGTH, LENGTH):
        assert products[n, head, i, j] == pytest.approx(sum(queries[n, head, i] * keys[n, head, j]))


def test_multiply_heads(x):
    weights = np.random.default_rng(1).normal(size=(BATCH_SIZE, HEAD_COUNT, LENGTH, LENGTH))
    vectors, output = sequences.split_heads(x, HEAD_COUNT), sequences.split_heads(np.empty_like(x), HEAD_COUNT)
    sequences.multiply_heads(weights, vectors, out=output)
    for n, head, i in np.ndindex(BATCH_SIZE, HEAD_COUNT, LENGTH):
        assert_allclose(output[n, head, i], sum(weights[n, head, i, j] * vectors[n, head, j] for j in range(LENGTH)))


@pytest.mark.parametrize("scale", [1, 1000])
def test_causal_softmax(x, scale):
    heads = sequences.split_heads(x, HEAD_COUNT)
    scores = sequences.compare_positions(scale * heads, np.cos(heads))
    weights = sequences.apply_causal_softmax(scores.copy(order="K"))
    for n, head, i in np.ndindex(BATCH_SIZE, HEAD_COUNT, LENGTH):
        visible = scores[n, head, i, : i + 1]
        exponentials = [exp(score - max(visible)) for score in visible]
        assert_allclose(weights[n, head, i, : i + 1], [value / sum(exponentials) for value in exponentials], atol=1e-12)
        assert not weights[n, head, i, i + 1 :].any()
