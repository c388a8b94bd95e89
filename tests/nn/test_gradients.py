from functools import partial

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.signal import correlate

from nnstudio import nn
from nnstudio.errors import InputError
from nnstudio.nn.architecture import Architecture
from nnstudio.nn.cost_list import find_cost
from nnstudio.nn.finite_differences import estimate_gradient
from nnstudio.nn.functional.memory_order import one_hot
from nnstudio.nn.layer_spec import LayerSpec
from nnstudio.nn.layer_types import LAYER_TYPES
from nnstudio.nn.layers.activations import ACTIVATIONS
from nnstudio.nn.losses import LogLikelihoodLoss, QuadraticLoss
from nnstudio.nn.trace import trace_forward
from nnstudio.nn.train_step import Backpropagation, TrainStep
from tests.helpers import COST_OUTPUT_PAIRS
from tests.nn.helpers import Scale

LOSS = LogLikelihoodLoss()


def create_problem(input_shape, hidden, activation="tanh", batch_size=3):
    rng, architecture = np.random.default_rng(1), Architecture(input_shape, hidden, 3, activation, "softmax")
    model = architecture.build_model(rng.normal(0, 0.5, architecture.size.parameter_count))
    x = rng.random((np.prod(input_shape), batch_size)).T
    return model, x, one_hot(rng.integers(3, size=batch_size), 3).astype(float)


def assert_gradient_matches(model, loss, x, y):
    Backpropagation(model, loss).compute_gradient(x, y, len(x))
    expected = estimate_gradient(lambda: loss.compute_value(model(x), y).mean(), model.parameter_vector)
    assert np.abs(expected).max() > 1e-4
    np.testing.assert_allclose(model.gradient_vector, expected, rtol=1e-5, atol=1e-8)


@pytest.mark.parametrize(
    ("input_shape", "hidden", "batch_size"),
    [((5,), (4, 6), 7), ((4,), (), 1), ((3,), (5,), 40), ((1, 9, 9), ("conv2:3", "pool", "conv3:2", 4), 2)],
)
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("cost", "output"), COST_OUTPUT_PAIRS)
def test_gradient_matches_central_differences(activation, cost, output, input_shape, hidden, batch_size):
    model, x, y = create_problem(input_shape, hidden, activation, batch_size)
    assert_gradient_matches(model, find_cost(cost).outputs[output].loss, x, y)


@pytest.mark.parametrize(("cost", "output"), COST_OUTPUT_PAIRS)
def test_targets_need_not_be_one_hot(cost, output):
    (model, x, _), rng = create_problem((4,), (5,)), np.random.default_rng(0)
    for y in (rng.dirichlet([1, 1, 1], 3), rng.random((3, 3))):  # the second does not sum to 1
        assert_gradient_matches(model, find_cost(cost).outputs[output].loss, x, y)


LAYER_SPECS = st.one_of(
    st.fixed_dictionaries(
        {option.name: st.integers(option.minimum, min(option.maximum, 4)) for option in layer_type.options}
    )
    .filter(lambda options, layer_type=layer_type: not layer_type.find_option_problem(**options))
    .map(partial(LayerSpec, name))
    for name, layer_type in LAYER_TYPES.items()
    if not layer_type.is_first_only  # the backbone has no weights here, and is tested in test_backbone.py
)


@settings(max_examples=60)
@given(st.integers(1, 2), st.integers(4, 11), st.integers(4, 11), st.lists(LAYER_SPECS, max_size=4), st.integers(1, 3))
def test_any_layers_on_any_image_size(channels, height, width, specs, batch_size):
    try:
        model, x, y = create_problem(
            (channels, height, width), sorted(map(str, specs), key=str.isdigit), batch_size=batch_size
        )
    except InputError:
        assume(False)
    assert_gradient_matches(model, LOSS, x, y)
    grad_input = model.backward(LOSS.compute_delta(model(x), y))
    expected = estimate_gradient(lambda: LOSS.compute_value(model(x), y).sum(), x)
    np.testing.assert_allclose(grad_input, expected, rtol=1e-5, atol=1e-8)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_convolution_activation_and_pooling_match_scipy(activation):
    model, x, _ = create_problem((2, 8, 7), ("conv3:2", "pool"), activation)
    trace, (_, convolution, _, last_layer, *_) = trace_forward(model, x), model.layers  # pooling or the activation
    z = np.concatenate([correlate(x[1].reshape(2, 8, 7), kernel, "valid") for kernel in convolution.weight.data])
    z += convolution.bias.data[:, None, None]
    pooled = ACTIVATIONS[activation]()(z)[:, :6].reshape(3, 3, 2, 3, 2).max(axis=(2, 4))
    np.testing.assert_allclose(trace[convolution].output[1], z)
    np.testing.assert_allclose(trace[last_layer].output[1], pooled)


def test_pooling_tie_gets_the_gradient_once():
    layer = nn.MaxPool2d(2)
    layer(np.ones((1, 1, 3, 3)))
    assert layer.backward(np.full((1, 1, 1, 1), 5.0))[0, 0].tolist() == [[5, 0, 0], [0, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize("hidden", [(8, 6), ("conv2:2", "pool", 6)])
def test_gradient_with_dropout_is_that_of_the_masked_model(hidden):
    model, x, y = create_problem((1, 5, 5), hidden, batch_size=7)
    backpropagation = Backpropagation(model.train(), LOSS)

    def compute_loss():
        backpropagation.set_dropout(0.2, np.random.default_rng(0))
        return LOSS.compute_value(backpropagation.compute_gradient(x, y, 7), y).mean()

    expected = estimate_gradient(compute_loss, model.parameter_vector)
    training_loss = compute_loss()
    np.testing.assert_allclose(model.gradient_vector, expected, atol=1e-8)
    assert training_loss != LOSS.compute_value(model.eval()(x), y).mean()


def test_dropout_preserves_the_mean():
    layer = nn.Dropout(0.2)
    layer.rng = np.random.default_rng(0)
    output = layer(np.full((4000, 50), 0.3))
    assert np.mean(output == 0) == pytest.approx(0.2, abs=0.005)
    assert output.mean() == pytest.approx(0.3, rel=0.01)


def test_l2_decays_weights_but_not_biases():
    model, y = nn.Linear(2, 2), np.array([[1, 0]], np.float32)
    model.weight.data[:], model.bias.data[:] = 2, y  # with zero inputs the loss is 0, so only L2 has a gradient
    step = TrainStep(Backpropagation(model, QuadraticLoss()), nn.SGD(model.parameter_vector))
    step.run(np.zeros((1, 2), np.float32), y, learning_rate=0.5, weight_decay=0.1)
    np.testing.assert_allclose(model.parameter_vector, [1.9, 1.9, 1.9, 1.9, 1, 0])


def test_check_gradients_accepts_nested_and_user_layers():
    features = nn.Sequential(nn.Conv2d(2, 3, 2), nn.Tanh(), nn.MaxPool2d(2), nn.Flatten())
    nn.check_gradients(nn.Sequential(features, Scale(18), nn.Dropout(0.3), nn.Linear(18, 2)), (2, 5, 8))


def test_check_gradients_names_the_wrong_gradient():
    class WrongBias(nn.Linear):
        def backward(self, delta):
            grad_input = super().backward(delta)
            self.bias.grad *= 2
            return grad_input

    with pytest.raises(nn.GradientError, match=r"bias\.grad\[0\]"):
        nn.check_gradients(WrongBias(3, 2), (3,))
    model = nn.Sequential(WrongBias(1, 1))  # training must not bypass the overridden backward
    Backpropagation(model, QuadraticLoss()).compute_gradient(np.ones((1, 1)), np.ones((1, 1)), 1)
    assert model.gradient_vector.tolist() == [-1, -2]
