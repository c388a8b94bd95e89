import numpy as np

from nnstudio.data.dataset import load_mnist
from nnstudio.data.synthetic.non_digits import generate_non_digits


def test_non_digits_have_exact_count_and_are_deterministic():
    first, second = (
        np.vstack(list(generate_non_digits(101, load_mnist().train_validation[:50], np.random.default_rng(4))))
        for _ in range(2)
    )
    assert first.shape == (101, 784)
    assert np.array_equal(first, second)
    assert (first.max(axis=1) > 100).all()
