"""The exported loss gives the same δ in float32, even where the outputs saturate."""

import numpy as np
import pytest

from nnstudio.nn.cost_list import find_cost
from tests.export.helpers import load_script
from tests.helpers import COST_OUTPUT_PAIRS, plan_small_run

pytestmark = pytest.mark.slow

FORMULAS = ["-y*ln(a) - (1-y)*ln(1-a)", "-y*ln(2*a) - (1-y)*ln((1-a)/2)", "y*(1-a)^0.5 - (1-y)*a^2*ln(1-a)"]
TYPED_PAIRS = [(formula, output) for formula in FORMULAS for output in ("softmax", "sigmoid")]
OTHER_TYPED_PAIRS = [
    ("y*(1-a^0.7)/0.7", "softmax"),
    ("sqrt(1+(y-a)^2)/(k*2) - (y - (a - 1))*ln(2) + 2^-z", "sigmoid"),
    ("min(exp(-(2*y-1)*z), 3) + tanh((-z)^2)/k", "linear"),
]


def create_saturated_batch():
    """Return z and y, of shape (18, 3). The first logit's margin is 0 to ±120, for a correct or an incorrect class."""
    logits = [[margin, 0, -1] for margin in (0, 5, 17, 18, 40, 120)]
    z = np.array([*logits, *logits, *np.negative(logits)], np.float32)
    return z, np.eye(3, dtype=np.float32)[np.repeat([0, 1, 0], len(logits))]


def assert_same_loss(compute_loss, cost, output):
    torch = pytest.importorskip("torch")
    z, y = create_saturated_batch()
    logits, loss = torch.tensor(z, requires_grad=True), find_cost(cost).outputs[output].loss
    value = compute_loss(logits, torch.tensor(y))
    value.backward()
    expected_delta = loss.compute_delta(z, y)
    np.testing.assert_allclose(len(z) * logits.grad.numpy(), expected_delta, rtol=1e-4, atol=1e-5)
    assert value.item() == pytest.approx(loss.compute_value(z, y).mean(), rel=1e-4)


@pytest.mark.parametrize(("cost", "output"), COST_OUTPUT_PAIRS + TYPED_PAIRS)
def test_exported_cost_matches_at_large_logit_margins(small_mnist, cost, output):
    script = load_script(plan_small_run(small_mnist, cost=cost, output=output))
    assert_same_loss(script["compute_loss"], cost, output)


@pytest.mark.parametrize(("cost", "output"), COST_OUTPUT_PAIRS + OTHER_TYPED_PAIRS)
def test_exported_loss_has_the_same_value_and_gradient(small_mnist, cost, output):
    torch = pytest.importorskip("torch")
    rng, loss = np.random.default_rng(0), find_cost(cost).outputs[output].loss
    z, y = rng.normal(0, 2, (7, 10)), np.eye(10)[rng.integers(10, size=7)]
    logits = torch.tensor(z, requires_grad=True)
    value = load_script(plan_small_run(small_mnist, cost=cost, output=output))["compute_loss"](logits, torch.tensor(y))
    value.backward()
    assert value.item() == pytest.approx(loss.compute_value(z, y).mean(), rel=1e-6)
    np.testing.assert_allclose(7 * logits.grad, loss.compute_delta(z, y), atol=1e-6)


def test_cost_card_line_matches_at_large_logit_margins():
    torch = pytest.importorskip("torch")
    line = find_cost("cross-entropy").outputs["softmax"].pytorch
    namespace = {"BCEWithLogitsLoss": torch.nn.BCEWithLogitsLoss, "logsumexp": torch.logsumexp, "eye": torch.eye}
    assert_same_loss(lambda z, y: eval(line, namespace | {"z": z, "y": y, "k": 3}), "cross-entropy", "softmax")
