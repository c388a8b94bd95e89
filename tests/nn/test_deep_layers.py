import numpy as np
import pytest
from numpy.testing import assert_allclose

from nnstudio import nn
from nnstudio.errors import InputError
from nnstudio.nn.architecture import Architecture
from nnstudio.nn.builder import find_spec_layers
from nnstudio.nn.functional.matrices import orthogonalize
from nnstudio.nn.initializers import initialize_parameters
from nnstudio.nn.layer_spec import parse_layer
from nnstudio.nn.parameter_vector import copy_state
from nnstudio.nn.schedules import create_schedule
from nnstudio.training.settings import Settings


@pytest.mark.parametrize("batch_norm", [False, True])
@pytest.mark.parametrize(
    ("input_shape", "hidden"),
    [
        ((3, 5, 7), ["conv2:3:same", "pool", "gap"]),
        ((2, 7, 6), ["conv2:4:s2", 3]),
        ((1, 5, 4), ["conv2:3:same:s2", "res2"]),
        ((2, 5, 3), ["res3:s2", "gap", "res2"]),
        ((3,), [4, "res4", "res4"]),
    ],
)
def test_gradients_match_finite_differences(input_shape, hidden, batch_norm):
    model = Architecture(input_shape, hidden, 2, "tanh", "softmax", batch_norm).build_model()
    nn.check_gradients(model.train(), (np.prod(input_shape),))


@pytest.mark.parametrize("shape", [(3,), (3, 2, 5)])
def test_batch_norm_gradient_in_evaluation_mode(shape):
    layer = nn.BatchNorm(3)
    layer.forward(np.random.default_rng(0).normal(2, 3, (4, *shape)))
    nn.check_gradients(layer.eval(), shape)


def test_batch_norm_gives_hand_worked_values():
    layer = nn.BatchNorm(1)
    layer.weight.data[0], layer.bias.data[0] = 3, 10
    assert_allclose(layer.forward(np.array([[1.0], [5.0]])), [[7], [13]], atol=1e-4)  # μ = 3, σ = 2
    assert_allclose([layer.running_mean[0], layer.running_var[0]], [3, 8])  # the unbiased variance
    assert_allclose(layer.eval().forward(np.array([[3 + 8**0.5]])), [[13]], atol=1e-4)
    assert layer.num_batches_tracked[0] == 1
    with pytest.raises(ValueError, match="at least 2"):
        layer.train().forward(np.array([[1.0]]))


def test_state_vector_restores_running_statistics():
    architecture, x = Architecture((3,), [4], 2, "relu", "softmax", True), np.random.default_rng(0).normal(size=(5, 3))
    initialize_parameters(model := architecture.build_model(), "he", np.random.default_rng(0))
    before = model(x)
    model.train().forward(x)
    assert not np.allclose(model.eval()(x), before)
    assert_allclose(architecture.build_model(copy_state(model))(x), model(x))


def test_deep_residual_network_starts_with_bounded_activations():
    model = Architecture((16,), [32, *["res32"] * 40], 2, "relu", "softmax").build_model()
    initialize_parameters(model, "he", rng := np.random.default_rng(0))
    assert model(rng.normal(size=(50, 16))).std() < 10
    assert len(find_spec_layers(model)) == 42


@pytest.mark.parametrize(
    ("text", "expected"),
    [("conv32:3:SAME", "conv32:3:same"), ("conv8:3:s2:same", "conv8:3:same:s2"), ("conv8:4:s1", "conv8:4")],
)
def test_layer_options_have_one_spelling(text, expected):
    assert str(parse_layer(text)) == expected


@pytest.mark.parametrize("text", ["conv8:4:same", "conv8:3:s0", "conv8:3:same:same", "pool:s2", "res", "64*0", "8*101"])
def test_invalid_layers_are_refused(text):
    with pytest.raises(InputError) as error:
        Settings().with_changes({"hidden": text})
    assert error.value.setting == "hidden"


def test_asterisk_repeats_a_layer_and_x_separates_two():
    settings = Settings().with_changes({"hidden": "64x40, res64 * 20"})
    assert settings.hidden == (64, 40, *["res64"] * 20)
    assert settings.format_value("hidden") == "64,40,res64*20"


@pytest.mark.parametrize("shape", [(4, 9), (9, 4)])
def test_orthogonalize_applies_the_polynomial_to_the_singular_values(shape):
    matrix = np.random.default_rng(0).normal(size=shape)
    u, singular_values, v = np.linalg.svd(matrix, full_matrices=False)
    s = singular_values / np.linalg.norm(singular_values)
    for _ in range(3):
        s = 3.4445 * s - 4.775 * s**3 + 2.0315 * s**5
    assert_allclose(orthogonalize(matrix), u * s @ v, atol=1e-5)


def test_muon_orthogonalises_hidden_matrices_and_uses_adam_elsewhere():
    model = Architecture((9,), [4], 2, "relu", "softmax").build_model()
    gradient = np.random.default_rng(0).normal(size=len(model.parameter_vector)).astype(np.float32)
    nn.Muon.from_model(model).step(gradient.copy(), 0.1)
    assert_allclose(model.layers[0].weight.data, -0.1 * 0.2 * 3 * orthogonalize(gradient[:36].reshape(4, 9)), atol=1e-6)
    assert_allclose(model.parameter_vector[36:], -0.1 * np.sign(gradient[36:]), atol=1e-5)  # Adam's first step


def test_muon_adds_nesterov_momentum():
    """After the gradients g and h, v = μ g + h, and the direction is h + μ v."""
    g, h = np.random.default_rng(0).normal(size=(2, 4, 9)).astype(np.float32)
    optimizer = nn.Muon(np.zeros(36, np.float32), [(slice(0, 36), 4)])
    optimizer.step(g.flatten(), 0)
    optimizer.step(h.flatten(), 1)
    assert_allclose(optimizer.parameters, -0.2 * 3 * orthogonalize(1.9 * h + 0.81 * g).ravel(), atol=1e-5)


def test_muon_leaves_an_embedding_to_adam():
    model = Architecture((2,), ["embed3", 4], 5, "relu", "softmax", reads_tokens=True).build_model()
    gradient = np.random.default_rng(0).normal(size=len(model.parameter_vector)).astype(np.float32)
    nn.Muon.from_model(model).step(gradient.copy(), 0.1)
    assert_allclose(model.layers[0].weight.data.ravel(), -0.1 * np.sign(gradient[:15]), atol=1e-5)


def test_warmup_rises_and_then_follows_the_schedule():
    schedule = create_schedule("linear", 0.2, 10)
    assert_allclose([schedule(step / 10) for step in (0, 1, 2, 6)], [0.5, 1, 1, 0.5])
