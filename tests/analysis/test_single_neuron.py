import numpy as np
import pytest

from nnstudio.analysis.single_neuron import compute_loss_and_delta, compute_margins


def test_softmax_margin_loss_and_delta():
    z = np.log([[1.0, 2, 5]])
    assert compute_margins(z, np.array([1]), "softmax") == pytest.approx(np.log(2 / 6))
    value, delta = compute_loss_and_delta("log-likelihood", "softmax", np.log([2 / 6]), class_count=10)
    assert (value[0], delta[0]) == pytest.approx((-np.log(2 / 8), 2 / 8 - 1))
