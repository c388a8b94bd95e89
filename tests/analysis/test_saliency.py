import numpy as np
import pytest

from nnstudio.analysis.saliency import compute_saliency, find_top_activating_examples
from nnstudio.analysis.trace import trace_activations
from nnstudio.analysis.units import Unit
from tests.helpers import train_small_run


def test_saliency_of_a_linear_model_is_input_times_weight(small_mnist):
    run, pixels = train_small_run(small_mnist, hidden="none"), small_mnist.test.inputs[0]
    predicted_index, weights = trace_activations(run, pixels)[-1].a.argmax(), run.build_model().layers[0].weight.data
    expected = pixels / 255 * (weights[predicted_index] - weights.mean(axis=0))
    np.testing.assert_allclose(compute_saliency(run, pixels), expected.reshape(1, 28, 28), atol=1e-6)


def test_no_saliency_passes_through_a_fully_ablated_layer(small_mnist):
    run, pixels = train_small_run(small_mnist, hidden="2", epochs=1), small_mnist.test.inputs[0]
    assert compute_saliency(run, pixels, [Unit(1, 0)]).any()
    assert not compute_saliency(run, pixels, [Unit(1, 0), Unit(1, 1)]).any()


@pytest.mark.parametrize("unit", [Unit(1, 1), Unit(3, 4)])
def test_top_activating_examples_have_the_largest_z(small_mnist, unit):
    run, inputs = train_small_run(small_mnist, hidden="conv2:5,pool,6", epochs=1), small_mnist.test.inputs[:20]
    maxima = [trace_activations(run, example)[unit.layer_index].z[unit.unit_index].max() for example in inputs]
    assert find_top_activating_examples(run, unit, inputs, 3).tolist() == np.argsort(maxima)[::-1][:3].tolist()
