from dataclasses import replace

import numpy as np
import pytest

from nnstudio.analysis.backpropagation.quantities import list_quantities
from nnstudio.analysis.backpropagation.step_trace import StepTrace
from tests.analysis.test_backpropagation import assert_consistent, create_small_state
from tests.helpers import raises_input_error


@pytest.mark.parametrize("cost", ["huber", "absolute", "gaussian"])
@pytest.mark.parametrize("target", [-2.5, 0.3, 4])
def test_substitutions_and_finite_differences_match_the_values(cost, target):
    state = create_small_state((2, 3, 2), cost=cost, output="linear", activation="tanh")
    assert_consistent(list_quantities(StepTrace(state.with_target(0, target))))


def test_gaussian_step_matches_hand_computed_values():
    """μ = 1, σ = 2 and y = 4, so C = 9/8 + ln 2, δ_μ = −3/4 and δ_lnσ = 1 − 9/4."""
    state = create_small_state((2, 2), cost="gaussian").with_target(0, 4)
    quantities = list_quantities(StepTrace(replace(state, parameters=np.array([0, 0, 0, 0, 1, np.log(2)]))))
    values = [quantity.value for quantity in quantities if quantity.kind in ("C", "δ")]
    assert values == pytest.approx([9 / 8 + np.log(2), -0.75, -1.25])


def test_gaussian_cost_refuses_a_single_output():
    with raises_input_error("missing-sigma-output", "two outputs"):
        StepTrace(create_small_state((2, 2, 1), cost="gaussian"))
