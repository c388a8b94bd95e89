import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, log_softmax, logsumexp, softmax

from nnstudio.nn import Sigmoid
from nnstudio.nn.cost_list import find_cost
from nnstudio.nn.costs import BUILT_IN_COSTS
from nnstudio.nn.outputs import OUTPUTS
from tests.helpers import COST_OUTPUT_PAIRS


def evaluate_loss(cost, output, z, y, dtype=np.float32):
    z, y = (np.array(values, dtype)[None] for values in (z, y))
    loss = find_cost(cost).outputs[output].loss
    return loss.compute_value(z, y).item(), loss.compute_delta(z, y)[0]


@pytest.mark.parametrize(("cost", "output"), COST_OUTPUT_PAIRS)
def test_value_is_the_textbook_formula(cost, output):
    z, y = np.array([0.3, -1.2, 2.0]), np.array([0, 1, 0])
    a = {"sigmoid": expit(z), "softmax": softmax(z), "linear": z}[output]
    formula = {
        "quadratic": lambda: np.sum((y - a) ** 2) / 2,
        "cross-entropy": lambda: -np.sum(y * np.log(a) + (1 - y) * np.log(1 - a)),
        "log-likelihood": lambda: -np.log(a[1]),
        "double-softmax": lambda: -np.log(softmax(a)[1]),
        "absolute": lambda: np.abs(y - a).sum(),
        "focal": lambda: -((1 - a[1]) ** 2) * np.log(a[1]),
        "label-smoothing": lambda: -0.9 * np.log(a[1]) - 0.1 * np.log(a).mean(),
        "huber": lambda: 0.3**2 / 2 + (2.2 - 0.5) + (2.0 - 0.5),
        "hinge": lambda: (1 + 0.3) + (1 + 1.2) + (1 + 2.0),
    }[cost]
    assert evaluate_loss(cost, output, z, y, float)[0] == pytest.approx(formula())


def test_log_likelihood_of_huge_logits():
    value, delta = evaluate_loss("log-likelihood", "softmax", [1000, 0, -1000], [0, 1, 0])
    assert value == 1000
    assert delta == pytest.approx([1, -1, 0])


def test_sigmoid_of_huge_inputs():
    assert Sigmoid()(np.array([1000, -1000], np.float32)).tolist() == [1, 0]


@pytest.mark.parametrize(("target", "expected"), [(1, 0), (0, 40)])
def test_cross_entropy_where_the_sigmoid_has_rounded_to_one(target, expected):
    assert evaluate_loss("cross-entropy", "sigmoid", [40], [target])[0] == pytest.approx(expected, abs=1e-6)


@given(st.sampled_from(COST_OUTPUT_PAIRS), st.lists(st.floats(-1e4, 1e4), min_size=3, max_size=3), st.integers(0, 2))
def test_nothing_overflows(pair, z, label):
    value, delta = evaluate_loss(*pair, z, np.eye(3)[label])
    assert -1e-3 <= value < np.inf
    assert np.isfinite(delta).all()


@given(st.floats(-20, 20), st.floats(-20, 20), st.integers(0, 1))
def test_log_likelihood_on_two_classes_is_cross_entropy(first, second, y):
    two, two_delta = evaluate_loss("log-likelihood", "softmax", [first, second], [y, 1 - y], float)
    one, one_delta = evaluate_loss("cross-entropy", "sigmoid", [first - second], [y], float)
    assert two == pytest.approx(one, abs=1e-9)
    assert two_delta == pytest.approx([one_delta[0], -one_delta[0]], abs=1e-9)


# What each call computes with its default options, by its framework's documentation.
FRAMEWORK_CALLS = {
    "MSELoss": lambda: lambda a, y: np.mean((a - y) ** 2),
    "BCEWithLogitsLoss": lambda: lambda z, y: -np.mean(y * np.log(expit(z)) + (1 - y) * np.log(expit(-z))),
    "CrossEntropyLoss": lambda: lambda z, y: -np.mean(np.sum(y * log_softmax(z, axis=1), axis=1)),
    "l2_loss": lambda t: np.sum(t**2) / 2,
    "sigmoid_cross_entropy_with_logits": lambda y, z: -y * np.log(expit(z)) - (1 - y) * np.log(expit(-z)),
    "softmax_cross_entropy_with_logits": lambda y, z: -np.sum(y * log_softmax(z, axis=1), axis=1),
    "reduce_sum": np.sum,
    "reduce_mean": np.mean,
    "logsumexp": logsumexp,
    "reduce_logsumexp": logsumexp,
    "eye": np.eye,
}


BUILT_IN = [pair for pair in COST_OUTPUT_PAIRS if pair[0] in BUILT_IN_COSTS]


def create_batch(cost, output):
    z, y = np.random.default_rng(0).normal(size=(7, 3)), np.eye(3)[np.arange(7) % 3]
    variant = find_cost(cost).outputs[output]
    return variant, {"z": z, "a": OUTPUTS[output].apply(z), "y": y}, variant.loss.compute_value(z, y).mean()


@pytest.mark.parametrize(("cost", "output"), BUILT_IN)
def test_framework_equivalents_give_the_same_mean_loss(cost, output):
    variant, arrays, expected = create_batch(cost, output)
    for line in (variant.pytorch, variant.tensorflow):
        assert eval(line, FRAMEWORK_CALLS | arrays | {"n": 7, "k": 3}) == pytest.approx(expected), line


@pytest.mark.slow
@pytest.mark.parametrize(("cost", "output"), BUILT_IN)
def test_pytorch_equivalent_in_pytorch(cost, output):
    torch = pytest.importorskip("torch")
    variant, arrays, expected = create_batch(cost, output)
    name = re.match(r"\w+", variant.pytorch)[0]
    known = {name: getattr(torch.nn, name), "k": 3, "logsumexp": torch.logsumexp, "eye": torch.eye}
    known |= {key: torch.tensor(value) for key, value in arrays.items()}
    assert eval(variant.pytorch, known).item() == pytest.approx(expected)


@pytest.mark.parametrize("margin", [0, 18, 40, 120])
def test_scaled_log_of_one_minus_a_has_the_cross_entropy_delta(margin):
    z, y = np.array([[margin, 0, -1]] * 2, np.float32), np.eye(2, 3, dtype=np.float32)
    expected = find_cost("cross-entropy").outputs["softmax"].loss.compute_delta(z, y)
    actual = find_cost("-y*ln(a) - (1-y)*ln((1-a)/2)").outputs["softmax"].loss.compute_delta(z, y)
    np.testing.assert_allclose(actual, expected, atol=1e-5)
