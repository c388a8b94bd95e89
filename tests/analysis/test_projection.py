import numpy as np
import pytest

from nnstudio.analysis.projection import (
    MAX_VALUE_COUNT,
    choose_example_count,
    compute_activations,
    fit_projection,
    project_layer,
)
from tests.helpers import plan_small_run, raises_input_error, train_small_run


def assert_matches_svd(projection, values):
    centered = values.astype(float) - values.astype(float).mean(axis=0)
    left, singular_values, _ = np.linalg.svd(centered, full_matrices=False)
    expected = left[:, :2] * singular_values[:2]
    expected *= np.sign((expected * projection.coordinates).sum(axis=0))
    assert np.linalg.norm(projection.coordinates - expected) < 0.005 * np.linalg.norm(expected)
    variances = singular_values**2
    assert projection.explained_variance_ratio == pytest.approx(variances[:2].sum() / variances.sum(), rel=1e-4)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", [(300, 2), (300, 40), (30, 900), (4, 5)])
@pytest.mark.parametrize("scale", [1e-25, 1, 1e30])
def test_projection_matches_a_full_svd(seed, shape, scale):
    values = np.random.default_rng(seed).normal(size=shape) / np.arange(1, shape[1] + 1) + 5
    values = (scale * values).astype(np.float32)
    assert_matches_svd(fit_projection(values), values)


@pytest.mark.parametrize("layer_index", range(5))
def test_each_layer_of_a_convolutional_network_matches_a_full_svd(small_mnist, layer_index):
    run, inputs = train_small_run(small_mnist, hidden="conv3:5,pool,12", epochs=1), small_mnist.test.inputs[:80]
    projection = project_layer(run, inputs, layer_index, (), lambda _: None)
    values = compute_activations(run, inputs, layer_index)
    assert values.shape[1] == [784, 3 * 24 * 24, 3 * 12 * 12, 12, 10][layer_index]
    assert_matches_svd(projection, values)
    np.testing.assert_allclose(projection.transform(values), projection.coordinates, atol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_alignment_removes_flips_and_swaps_of_the_axes(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(100, 6)) * [3, 2.9, 1, 1, 1, 1]
    previous = fit_projection(values)
    rotated = values @ np.linalg.qr(rng.normal(size=(6, 6))).Q
    aligned = fit_projection(-rotated).align_to(previous)
    np.testing.assert_allclose(aligned.coordinates, previous.coordinates, atol=1e-3)
    np.testing.assert_allclose(aligned.transform(-rotated), previous.coordinates, atol=1e-3)


def test_an_axis_without_variance_is_zero():
    assert not fit_projection(np.full((20, 3), 7.0)).coordinates.any()
    assert not fit_projection(np.ones((1, 3))).coordinates.any()
    line = fit_projection(np.array([[0.0], [1], [5]]))
    np.testing.assert_allclose(np.abs(line.coordinates), [[2, 0], [1, 0], [3, 0]], atol=1e-6)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_activations_that_are_not_finite_are_rejected(value):
    with raises_input_error("not-finite"):
        fit_projection(np.array([[1, 2], [value, 3]]))


def test_example_count_is_limited_by_work_and_memory(small_mnist):
    run = plan_small_run(small_mnist, hidden="conv64:3,pool")
    work = run.architecture.size.work
    assert [choose_example_count(run, (10,), count * work) for count in (1, 500, 10**6)] == [200, 500, 2000]
    assert choose_example_count(run, (64, 26, 26), 10**6 * work) * 64 * 26 * 26 <= MAX_VALUE_COUNT
