import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nnstudio import nn
from nnstudio.errors import InputError
from nnstudio.nn.architecture import Architecture
from nnstudio.nn.finite_differences import estimate_gradient
from nnstudio.nn.functional.memory_order import one_hot
from nnstudio.nn.losses import LogLikelihoodLoss
from nnstudio.nn.sequence_loss import SequenceLoss
from nnstudio.nn.train_step import Backpropagation

VOCABULARY_SIZE, CONTEXT = 5, 4


def build_random_model(hidden, batch_norm=False):
    architecture = Architecture((CONTEXT,), hidden, VOCABULARY_SIZE, "tanh", "softmax", batch_norm, reads_tokens=True)
    return architecture.build_model(np.random.default_rng(0).normal(0, 0.5, architecture.size.parameter_count))


@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        (nn.LayerNorm(3), (5, 3)),
        (nn.CausalAttention(2), (5, 18)),
        (nn.CausalAttention(1), (1, 3)),
        (nn.PositionEmbedding(7, 3), (5, 3)),
        (nn.PositionwiseLinear(3, 2), (5, 3)),
        (nn.TransformerBlock(6, 3, nn.GELU()), (3, 6)),
    ],
)
def test_layer_gradient_matches_finite_differences(layer, shape):
    nn.check_gradients(layer, shape)


@pytest.mark.parametrize("hidden", [[], [3], ["embed3"], ["embed2", 3], ["embed4", "transformer2"]])
def test_model_gradient_matches_finite_differences(hidden):
    model, rng = build_random_model(hidden), np.random.default_rng(1)
    x = rng.integers(VOCABULARY_SIZE, size=(3, CONTEXT))
    targets, loss = rng.integers(VOCABULARY_SIZE, size=model(x).shape[:-1]), LogLikelihoodLoss()
    if targets.ndim == 2:
        targets[0, 2:], loss = -1, SequenceLoss(loss, mean_length=3)  # padding
    y = one_hot(targets, VOCABULARY_SIZE)
    Backpropagation(model, loss).compute_gradient(x, y, len(x))
    expected = estimate_gradient(lambda: loss.compute_value(model(x), y).mean(), model.parameter_vector)
    assert np.abs(expected).max() > 1e-3
    assert_allclose(model.gradient_vector, expected, rtol=1e-5, atol=1e-7)


def test_attention_matches_a_plain_loop():
    x = np.random.default_rng(0).normal(size=(2, 5, 18))
    expected = np.zeros((2, 5, 6))
    for n, head, i in np.ndindex(2, 2, 5):
        q, k, v = (x[n, :, start + 3 * head : start + 3 * head + 3] for start in (0, 6, 12))
        weights = np.exp([q[i] @ k[j] / 3**0.5 for j in range(i + 1)])
        expected[n, i, 3 * head : 3 * head + 3] = weights / weights.sum() @ v[: i + 1]
    assert_allclose(nn.CausalAttention(2)(x), expected)


@pytest.mark.parametrize("position", range(1, CONTEXT))
def test_no_position_sees_a_later_one(position):
    model = build_random_model(["embed4", "transformer2", "transformer1"])
    x = np.random.default_rng(2).integers(VOCABULARY_SIZE, size=(3, CONTEXT))
    changed = x.copy()
    changed[:, position] = (x[:, position] + 1) % VOCABULARY_SIZE
    assert_array_equal(model(changed)[:, :position], model(x)[:, :position])
    assert (model(changed)[:, position:] != model(x)[:, position:]).all()
    assert_allclose(model(x[:, :position]), model(x)[:, :position])


@pytest.mark.parametrize(
    ("hidden", "batch_norm", "code"),
    [
        (["transformer2"], False, "layer-order"),
        ([3, "embed4"], False, "layer-order"),
        (["embed4", "transformer2", 3], False, "layer-order"),
        (["embed4", "transformer3"], False, "layer-option-mismatch"),
        (["embed4", "pool"], False, "layer-needs-image"),
        (["embed4", "transformer2"], True, "inapplicable-setting"),
    ],
)
def test_layers_that_do_not_fit_together_are_refused(hidden, batch_norm, code):
    with pytest.raises(InputError) as error:
        build_random_model(hidden, batch_norm)
    assert error.value.code == code
