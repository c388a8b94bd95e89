import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nnstudio import nn
from nnstudio.errors import InputError
from nnstudio.nn.activation_list import create_activation, normalize_activation_text
from nnstudio.nn.architecture import Architecture
from nnstudio.nn.cost_list import find_cost
from tests.helpers import raises_input_error
from tests.nn.test_gradients import LOSS, assert_gradient_matches, create_problem

FUNCTIONS = {
    "gelu": lambda z: z * (1 + math.erf(z / math.sqrt(2))) / 2,
    "z*sigmoid(z)": lambda z: z / (1 + math.exp(-z)),
    "sin(2z) + cos(z)^2": lambda z: math.sin(2 * z) + math.cos(z) ** 2,
    "z tanh(ln(1 + e^z))": lambda z: z * math.tanh(math.log1p(math.exp(z))),
    "max(0, z) + min(0, exp(z) - 1)": lambda z: z if z > 0 else math.expm1(z),
    "z": lambda z: z,
}


@pytest.mark.parametrize("text", FUNCTIONS)
def test_values_and_derivatives_match_scalar_functions(text):
    function, activation, z = np.vectorize(FUNCTIONS[text]), create_activation(text), np.linspace(-6, 6, 24)
    np.testing.assert_allclose(activation.forward(z), function(z), atol=1e-12)
    expected = (function(z + 1e-6) - function(z - 1e-6)) / 2e-6
    np.testing.assert_allclose(activation.backward(np.ones_like(z)), expected, atol=1e-7)
    z = z.astype(np.float32)
    assert activation.forward(z).dtype == activation.backward(z).dtype == np.float32


@pytest.mark.parametrize("text", FUNCTIONS)
def test_network_gradient_matches_central_differences(text):
    model, x, y = create_problem((1, 7, 7), ("conv2:3", "pool", 4), text, 3)
    assert_gradient_matches(model, LOSS, x, y)


def combine_expressions(parts):
    calls = st.builds("{}({})".format, st.sampled_from(["sin", "cos", "sigmoid", "tanh", "-"]), parts)
    return calls | st.builds("({}){}({})".format, parts, st.sampled_from("+-*"), parts)


@settings(max_examples=50, derandomize=True)
@given(st.recursive(st.sampled_from(["z", "0.5", "2z"]), combine_expressions, max_leaves=5))
def test_any_smooth_formula_has_the_right_derivative(text):
    activation, z = create_activation(text), np.linspace(-2, 2, 9)
    expected = (activation.forward(z + 1e-6) - activation.forward(z - 1e-6)) / 2e-6
    np.testing.assert_allclose(activation.compute_derivative(z, activation.forward(z)), expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(("text", "expected"), [("gelu", -3 * 0.0013499), ("z^2", 9), ("-z", 3), ("relu", 0)])
def test_pooling_takes_the_largest_activation(text, expected):
    model = Architecture((1, 2, 2), ("conv1:1", "pool"), 1, text, "linear").build_model()
    for parameter in model.parameters():
        parameter.data[...] = parameter.is_weight
    assert model(np.float32([[-3, -1, -0.5, -2]])).item() == pytest.approx(expected, abs=1e-6)


def test_softplus_and_its_derivative_survive_a_large_input():
    activation = create_activation("ln(1+exp(z))")
    assert activation.forward(np.float32([-300, 300])).tolist() == [0, 300]
    assert activation.backward(np.float32([1, 1])).tolist() == [0, 1]


def test_an_undefined_derivative_at_one_point_is_zero():
    activation = create_activation(normalize_activation_text("sqrt(abs(z))"))
    activation.forward(np.float32([0, 4]))
    assert activation.backward(np.float32([1, 1])).tolist() == [0, 0.25]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("gleu", "Did you mean gelu"),
        ("x*sigmoid(x)", "The input is called z"),
        ("y*z", "may use z, numbers"),
        ("ln(z)", "undefined or infinite"),
        ("1/(z-0.3)", "undefined or infinite"),
        ("exp(exp(z))", "undefined or infinite"),
        ("z-z", "no gradient"),
        ("3", "no gradient"),
        ("", "empty"),
        ("z+" * 150 + "z", "300 characters"),
        ("(" * 21 + "z" + ")" * 21, "20 levels"),
        ("z*9^9^9", "too large"),
        ("__import__('os')", "cannot stand here"),
    ],
)
def test_invalid_formulas_are_refused(text, cause):
    with pytest.raises(InputError, match=cause) as raised:
        normalize_activation_text(text)
    assert raised.value.setting == "activation"


def test_the_longest_formula_can_be_copied_and_counts_towards_memory():
    text = normalize_activation_text("z+" * 149 + "z")
    replica = pickle.loads(pickle.dumps(create_activation(text).create_replica()))
    assert replica.forward(np.float32([2])).tolist() == [300]
    assert replica.estimate_memory((10,)) > 100 * nn.ReLU().estimate_memory((10,))


def test_a_typed_rectifier_counts_dead_units_as_relu_does():
    z = np.float32([[-1, 2, -3, 1], [-2, -1, 1, 1]])
    activations = [create_activation(text) for text in ("relu", "max(0,z)", "gelu")]
    assert [activation.measure_saturation(z, activation.forward(z)) for activation in activations] == [0.25] * 3
    assert not create_activation("tanh(z)").is_rectifier


def test_costs_take_the_new_functions():
    z, y = np.array([[-50.0, 0.3, 2]]), np.array([[1.0, 0, 0]])
    loss = find_cost("-y*ln(sigmoid(z)) - (1-y)*ln(sigmoid(-z))").outputs["linear"].loss
    expected = find_cost("cross-entropy").outputs["sigmoid"].loss
    np.testing.assert_allclose(loss.compute_value(z, y), expected.compute_value(z, y))
    np.testing.assert_allclose(loss.compute_delta(z, y), expected.compute_delta(z, y))
    with raises_input_error("untrainable-cost"):
        find_cost("sin(y) + cos(y)")


def test_building_a_gelu_model_does_not_import_scipy():
    code = (
        "import sys; from nnstudio.nn.architecture import Architecture; "
        "Architecture((2,), [3], 2, 'gelu', 'softmax').size; sys.exit('scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
