"""Each array kernel against a plain loop."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nnstudio.nn.functional import convolution, elementwise, features, matrices, memory_order, pooling


@pytest.mark.parametrize("batch_size", [1, 4, 64])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_matrix_kernels(batch_size, dtype):
    rng = np.random.default_rng(0)
    x, w, delta = (rng.normal(size=shape).astype(dtype) for shape in [(batch_size, 3), (2, 3), (batch_size, 2)])
    expected_z, expected_w, expected_b = np.zeros((batch_size, 2)), np.zeros((2, 3)), np.zeros(2)
    for n, j in np.ndindex(delta.shape):
        expected_b[j] += delta[n, j]
        for k in range(3):
            expected_z[n, j] += x[n, k] * w[j, k]
            expected_w[j, k] += delta[n, j] * x[n, k]
    matrices.sum_rows(delta, grad_b := np.empty(2, np.float32))
    matrices.sum_outer_products(delta, x, grad_w := np.empty((2, 3), np.float32))
    assert_allclose(matrices.multiply_matrices(x, w.T), expected_z, atol=1e-5)
    assert_allclose(grad_b, expected_b, atol=1e-5)
    assert_allclose(grad_w, expected_w, atol=1e-5)


@pytest.mark.parametrize(
    ("shape", "kernel_size", "stride", "padding"),
    [
        ((2, 2, 5, 4), 3, 1, 0),
        ((1, 1, 2, 6), 2, 1, 0),
        ((3, 2, 3, 3), 1, 1, 0),
        ((2, 2, 5, 4), 3, 1, 1),
        ((2, 1, 7, 6), 3, 2, 1),
        ((1, 2, 9, 8), 4, 2, 0),
        ((2, 2, 6, 5), 1, 2, 0),
        ((1, 1, 8, 9), 2, 3, 0),
        ((2, 1, 1, 2), 7, 2, 3),
        ((2, 3, 2, 2), 7, 1, 3),
        ((2, 3, 6, 7), 5, 1, 1),
        ((1, 2, 3, 4), 2, 1, 2),
    ],
)
def test_convolution_kernels(shape, kernel_size, stride, padding):
    rng, (batch_size, channels, height, width) = np.random.default_rng(0), shape
    x, w, b = rng.normal(size=shape), rng.normal(size=(3, channels, kernel_size, kernel_size)), rng.normal(size=3)
    out_size = [len(range(0, length + 2 * padding - kernel_size + 1, stride)) for length in (height, width)]
    delta = rng.normal(size=(batch_size, 3, *out_size))
    expected_z, expected_x, expected_w, expected_b = map(np.zeros_like, (delta, x, w, b))
    for n, o, i, j in np.ndindex(delta.shape):
        expected_z[n, o, i, j] = b[o]
        expected_b[o] += delta[n, o, i, j]
        for c, u, v in np.ndindex(w.shape[1:]):
            row, column = stride * i + u - padding, stride * j + v - padding
            if 0 <= row < height and 0 <= column < width:
                expected_z[n, o, i, j] += w[o, c, u, v] * x[n, c, row, column]
                expected_w[o, c, u, v] += delta[n, o, i, j] * x[n, c, row, column]
                expected_x[n, c, row, column] += delta[n, o, i, j] * w[o, c, u, v]
    patches = convolution.extract_patches(x, kernel_size, stride, padding)
    convolution.correlate_patches(patches, delta, grad_w := np.empty_like(w))
    assert_allclose(convolution.apply_kernels(patches, w, b), expected_z)
    assert_allclose(convolution.apply_transposed_kernels(delta, w, (height, width), stride, padding), expected_x)
    assert_allclose(grad_w, expected_w)
    assert_allclose(features.sum_by_feature(delta), expected_b)


@pytest.mark.parametrize(("height", "width"), [(4, 6), (5, 2), (2, 7)])
def test_pooling_kernels(height, width):
    x = np.random.default_rng(0).normal(size=(2, 3, height, width))
    maxima, candidates = pooling.find_window_maxima(x)
    assert maxima.shape == (2, 3, height // 2, width // 2)
    expected = np.zeros_like(x)
    for n, c, i, j in np.ndindex(maxima.shape):
        value, row, column = max((x[n, c, 2 * i + u, 2 * j + v], 2 * i + u, 2 * j + v) for u, v in np.ndindex(2, 2))
        assert maxima[n, c, i, j] == value
        expected[n, c, row, column] = 2 * value
    assert_array_equal(pooling.scatter_to_maxima(2 * maxima, candidates), expected)


@pytest.mark.parametrize("shape", [(2, 3, 4), (6, 4)])
def test_reshaping_matches_numpy(shape):
    x = np.arange(48).reshape(2, 24)
    assert_array_equal(memory_order.unflatten_examples(x, shape), x.reshape(2, *shape))
    assert_array_equal(memory_order.flatten_examples(x.reshape(2, *shape)), x)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(5, 3), (2, 3, 4, 5), (1, 3, 2, 1)])
def test_feature_kernels(shape, order):
    rng = np.random.default_rng(0)
    x, (scale, shift) = np.asarray(rng.normal(size=shape), order=order), rng.normal(size=(2, 3))
    expected, expected_sums = np.empty(shape), np.zeros((3, 3))
    for index in np.ndindex(shape):
        expected[index] = x[index] * scale[index[1]] + shift[index[1]]
        expected_sums[:, index[1]] += 1, x[index], x[index] ** 2
    assert_allclose(features.sum_powers_by_feature(x), expected_sums)
    assert_allclose(features.scale_and_shift(x, scale, shift), expected)
    assert_allclose(features.scale_features(x.copy("K"), scale), features.scale_and_shift(x, scale, 0 * shift))


@pytest.mark.parametrize("size", [5, elementwise.MIN_VECTORIZED_SIZE])
def test_rectify(size):
    z = np.append(np.random.default_rng(0).normal(size=size), np.nan)
    assert_array_equal(elementwise.rectify(z), [0 if value < 0 else value for value in z])


def test_add_to_rows():
    matrices.add_to_rows(matrix := np.eye(2), np.array([2, 4]))
    assert matrix.tolist() == [[3, 4], [2, 5]]


def test_one_hot():
    assert memory_order.one_hot(np.array([[2, 0]]), 3).tolist() == [[[0, 0, 1], [1, 0, 0]]]
