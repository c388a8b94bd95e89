import numpy as np
import pytest

from nnstudio.analysis.ablation import build_ablated_model
from nnstudio.analysis.contributions import find_strongest_edges
from nnstudio.analysis.trace import trace_activations
from nnstudio.analysis.units import Unit
from nnstudio.nn.layer_types import LAYER_TYPES, LayerType
from nnstudio.nn.layers.activations import Tanh
from nnstudio.nn.module import Module
from nnstudio.training.run_training import initialize_run
from tests.helpers import plan_small_run, train_small_run


class Negation(Module):
    def forward(self, x):
        return -x


def test_receptive_field_is_exactly_the_pixels_that_can_change_a_cell(small_mnist):
    run = train_small_run(small_mnist, hidden="conv2:4,pool,conv2:3", epochs=1, activation="tanh", learning_rate=0.01)
    pixels = np.random.default_rng(0).integers(100, size=784).astype(np.uint8)
    layer = trace_activations(run, pixels)[3]
    has_effect = np.zeros(784, bool)
    for index in range(784):
        perturbed = np.where(np.arange(784) == index, 1e5, pixels)
        has_effect[index] = trace_activations(run, perturbed)[3].z[0, 2, 5] != layer.z[0, 2, 5]
    rows, columns = np.nonzero(has_effect.reshape(28, 28))
    top, left, size = layer.receptive_field.get_window(2, 5)
    assert (rows.min(), rows.max() + 1, columns.min(), columns.max() + 1) == (top, top + size, left, left + size)


@pytest.mark.parametrize("pools_first", [True, False])
def test_ablation_zeroes_a_feature_map_whether_pooling_precedes_the_activation(small_mnist, monkeypatch, pools_first):
    monkeypatch.setattr(Tanh, "is_monotonic", pools_first)
    run = initialize_run(plan_small_run(small_mnist, hidden="conv3:5,pool", activation="tanh"))
    example, ablated_units = small_mnist.test.inputs[0], [Unit(1, 2)]
    _, convolution, pooling, output = trace_activations(run, example, ablated_units)

    expected = np.tanh(convolution.z) * np.array([1, 1, 0])[:, None, None]
    np.testing.assert_allclose(convolution.a, expected, atol=1e-6)
    expected = expected.reshape(3, 12, 2, 12, 2).max(axis=(2, 4))
    np.testing.assert_allclose(pooling.a, expected, atol=1e-6)
    linear = run.build_model().layers[-1]
    expected = linear.weight.data @ expected.ravel() + linear.bias.data
    np.testing.assert_allclose(output.z, expected, atol=1e-5)
    logits = build_ablated_model(run, ablated_units).forward(run.preprocessor.transform(example[None]))
    np.testing.assert_allclose(logits[0], expected, atol=1e-5)


def test_a_layer_type_without_a_view_gets_the_generic_one(small_mnist, monkeypatch):
    layer_type = LayerType("negation", "Negation", "negate", (), Negation, lambda _: Negation(), "any")
    monkeypatch.setitem(LAYER_TYPES, layer_type.name, layer_type)
    run = initialize_run(plan_small_run(small_mnist, hidden="conv2:5,negate", activation="tanh"))
    _, convolution, negation, _ = trace_activations(run, small_mnist.test.inputs[0])

    assert (negation.view.label, negation.owner_index, negation.receptive_field) == ("Negation", 2, None)
    np.testing.assert_array_equal(negation.z, -convolution.a)
    assert find_strongest_edges(convolution, negation, 10, [0], [0]) == [] and not negation.has_windows
