import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nnstudio.data import loader


@pytest.mark.parametrize("max_shuffle_size", [1000, 1_000_000])
def test_each_index_occurs_once_and_a_batch_covers_the_range(monkeypatch, max_shuffle_size):
    monkeypatch.setattr(loader, "MAX_SHUFFLE_SIZE", max_shuffle_size)
    count, rng = 100_003, np.random.default_rng(0)
    order = loader.shuffle_indices(count, rng)
    assert_array_equal(np.sort(order), np.arange(count))
    assert np.histogram(order[:200], bins=5, range=(0, count))[0].min() > 15
    assert np.mean(order == loader.shuffle_indices(count, rng)) < 0.01
