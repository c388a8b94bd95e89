import math
import re
from dataclasses import replace
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pytest
from scipy.special import expit

from nnstudio.analysis.backpropagation.quantities import format_step, list_quantities
from nnstudio.analysis.backpropagation.state import SMALL_SHAPES, StepState
from nnstudio.analysis.backpropagation.step_trace import FINITE_DIFFERENCE_STEP, StepTrace
from nnstudio.analysis.trace import trace_activations
from nnstudio.analysis.units import Unit
from nnstudio.lessons.schema import load_lesson
from nnstudio.nn.optimizers import OPTIMIZERS
from nnstudio.training.settings import Settings
from tests.helpers import ACTIVATION_COST_OUTPUTS, raises_input_error, train_small_run


def create_small_state(shape=(2, 2, 2), **changes):
    return StepState.from_shape(shape, Settings().with_changes(changes))


def evaluate_substitution(substitution):
    """Evaluate the displayed text as a Python expression."""
    operators = str.maketrans({"−": "-", "×": "*", "²": "**2", "√": "sqrt", "^": "**"})
    text = substitution.translate(operators).replace("ln", "log")
    return eval(
        text,
        {
            "max": max,
            "sigmoid": expit,
            "sign": np.sign,
            "step": lambda x: x > 0,
            "Φ": NormalDist().cdf,
            "φ": NormalDist().pdf,
            **vars(math),
        },
    )


def assert_consistent(quantities):
    for quantity in quantities:
        result = evaluate_substitution(quantity.calculation.substitution)
        assert result == pytest.approx(quantity.value, rel=0.01, abs=1e-3), quantity.name
        if quantity.kind in ("δ", "gradient"):
            derivative = quantity.finite_difference / FINITE_DIFFERENCE_STEP
            assert derivative == pytest.approx(quantity.value, rel=1e-4, abs=1e-7), quantity.name


def test_step_matches_hand_computed_values():
    """z = 0.5 − 0.2 + 0.1 and −0.3 + 0.4 + 0.2; the output is 0.28 − 0.18 − 0.1 = 0, and the target is 1."""
    state = create_small_state((2, 2, 1), activation="relu", cost="quadratic", output="linear", learning_rate=0.5)
    state = replace(state, parameters=np.r_[state.parameters[:-1], -0.1])
    values = [quantity.value for quantity in list_quantities(StepTrace(state))]
    forward, loss, deltas = [0.4, 0.4, 0.3, 0.3, 0, 0], [0.5], [-1, -0.7, 0.6]
    gradients = [-0.4, -0.3, -1, -0.7, -0.35, -0.7, 0.6, 0.3, 0.6]
    updates = [0.9, -0.45, 0.4, 0.85, -0.225, 0.45, -0.6, 0.65, -0.1]
    assert values == pytest.approx(forward + loss + deltas + gradients + updates, abs=1e-12)


@pytest.mark.parametrize(("activation", "cost", "output"), ACTIVATION_COST_OUTPUTS)
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_substitutions_and_finite_differences_match_the_values(activation, cost, output, optimizer):
    state = create_small_state(
        (2, 3, 2), activation=activation, cost=cost, output=output, optimizer=optimizer, learning_rate=0.1
    )
    state = replace(state.with_target(0, 0.25), x=np.array([0.8, -0.6]))
    for _ in range(3):  # the later steps depend on the optimizer's state
        assert_consistent(list_quantities(step := StepTrace(state)))
        state = step.create_next_state()


@pytest.mark.parametrize("shape", SMALL_SHAPES)
def test_every_small_network_has_every_quantity(shape):
    state = create_small_state(shape)
    kinds = [quantity.kind for quantity in list_quantities(StepTrace(state))]
    assert kinds.count("z") == kinds.count("a") == kinds.count("δ") == sum(shape[1:])
    assert kinds.count("gradient") == kinds.count("update") == len(state.parameters)
    assert StepTrace(StepTrace(state).create_next_state()).loss < StepTrace(state).loss


@pytest.mark.parametrize(("hidden", "unit"), [("30,20", (1, 7)), ("30,20", (3, 4)), ("conv3:5,pool,12", (3, 2))])
@pytest.mark.parametrize("cost", ["quadratic", "cross-entropy", "double-softmax"])
def test_unit_of_a_trained_run_matches_the_activation_trace(small_mnist, hidden, unit, cost):
    run, example = train_small_run(small_mnist, hidden=hidden, cost=cost, epochs=1), small_mnist.test.inputs[0]
    quantities = list_quantities(StepTrace(StepState.from_run(run, example, 3)), Unit(*unit))
    assert_consistent(quantities)
    layer_index, unit_index = unit
    layer = trace_activations(run, example)[layer_index]
    expected = [layer.z[unit_index], layer.a[unit_index]]
    assert [quantity.value for quantity in quantities[:2]] == pytest.approx(expected, abs=1e-4)
    assert "the sum of the rest" in quantities[0].explanation


def test_gradient_check_reports_a_non_differentiable_point():
    state = replace(create_small_state(activation="relu"), x=np.array([-0.2, 0]))  # z = −0.1 + 0.1
    quantities = {quantity.name: quantity for quantity in list_quantities(StepTrace(state))}
    assert "corner" in quantities["δ of hidden unit 1"].format_gradient_check()


@pytest.mark.parametrize("activation", ["gelu", "sin(z)", "z * sigmoid(z)", "z^2 - z", "abs(z)"])
def test_non_monotonic_activations_are_explained_from_z(activation):
    state = replace(create_small_state((2, 3, 2), activation=activation), x=np.array([0.8, -0.6]))
    assert_consistent(list_quantities(StepTrace(state)))


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("cost", ["log-likelihood", "quadratic"])
def test_equal_parameters_keep_the_hidden_units_identical(optimizer, cost):
    state = StepTrace(create_small_state(cost=cost, optimizer=optimizer, learning_rate=0.5)).create_next_state()
    state = state.with_equal_parameters()
    for _ in range(5):
        state = StepTrace(state).create_next_state()
    hidden = StepTrace(state).get_layer(1)
    assert hidden.w[0] == pytest.approx(hidden.w[1], abs=1e-12) and hidden.b[0] == pytest.approx(hidden.b[1], abs=1e-12)
    assert abs(hidden.w[0, 0] - 0.5) > 1e-3


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_cancelling_sums_are_exactly_zero(optimizer):
    """With equal weights into a softmax, a hidden δ is w (δ₁ + δ₂) f′(z), and δ₁ + δ₂ = 0."""
    state, rng = create_small_state(cost="log-likelihood", optimizer=optimizer), np.random.default_rng(0)
    for _ in range(20):
        parameters = np.r_[np.full(8, rng.uniform(-1, 1)), rng.uniform(-1, 1, 4)]
        quantities = list_quantities(step := StepTrace(replace(state, parameters=parameters)))
        derivatives = [item for item in quantities if item.kind in ("δ", "gradient") and item.unit.layer_index == 1]
        assert [(item.value, item.finite_difference) for item in derivatives] == [(0, 0)] * 8
        assert "e−1" not in format_step(step, quantities)


def test_rounding_error_in_z_and_in_the_output_error_is_zero():
    state = create_small_state((2, 1), cost="quadratic", output="linear")
    step = StepTrace(replace(state, x=np.ones(2), parameters=np.array([0.1, 0.2, -0.3])))
    assert step.get_layer(1).z[0] == 0
    step = StepTrace(replace(state, x=np.ones(2), y=np.array([0.3]), parameters=np.array([0.1, 0.2, 0])))
    assert (step.loss, step.get_layer(1).delta[0]) == (0, 0)


def test_a_vanishing_gradient_is_not_rounded_to_zero():
    """The output's δ is −1, and the hidden units have a = 0.5, so the first has δ = −1 × 4e−18 × 0.25."""
    state = create_small_state((2, 2, 1), activation="sigmoid", cost="quadratic", output="linear")
    step = StepTrace(replace(state, parameters=np.array([0, 0, 0, 0, 4e-18, 0, 0, 0, 0])))
    assert step.get_layer(1).delta[0] == pytest.approx(-1e-18, rel=1e-6, abs=0)
    assert "= −1e−18" in format_step(step, list_quantities(step))


def test_targets_that_softmax_cannot_output_are_rejected():
    softmax_settings = Settings().with_changes({"cost": "log-likelihood"})
    with raises_input_error("invalid-targets", "not 2"):
        StepTrace(create_small_state().with_target(0, 1).with_settings(softmax_settings))
    with raises_input_error("single-softmax-output"):
        StepTrace(create_small_state((2, 1), cost="log-likelihood"))


def test_documented_step_matches_the_trace():
    lesson = load_lesson("by-hand")
    step = StepTrace(StepState.from_shape(SMALL_SHAPES[0], lesson.resolve_settings(lesson.last_variant)))
    page = (Path(__file__).parents[2] / "docs" / "one-step.md").read_text("utf-8")
    rows = re.findall(r"\| `([^`]+)` \| ([−\d.]+) \|", page)
    expected = [quantity.value for quantity in list_quantities(step)]
    assert [float(result.replace("−", "-")) for _, result in rows] == pytest.approx(expected, abs=6e-5)
    for substitution, result in rows:
        assert evaluate_substitution(substitution) == pytest.approx(evaluate_substitution(result), abs=2e-4)
    assert f"{StepTrace(step.create_next_state()).loss:.4f}" in page


def test_exercise_text_omits_the_results():
    step = StepTrace(create_small_state())
    solution, exercise = (format_step(step, list_quantities(step), with_results) for with_results in (True, False))
    assert "= 0.5 × 1 + (−0.4) × 0.5 + 0.1 = 0.4" in solution
    assert "0.5987" in solution and "0.5987" not in exercise
    assert "weights 0.5, −0.4; bias 0.1" in exercise
