import numpy as np
import pytest

from nnstudio import nn
from nnstudio.nn import losses


class Affine(nn.Module):
    """z = x·wᵀ + b. Each keyword replaces the formula of one gradient, as a function of (layer, δ)."""

    def __init__(self, in_features=4, out_features=4, **formulas):
        self.weight, self.bias = nn.Parameter(np.zeros((out_features, in_features))), nn.Parameter([0] * out_features)
        self.formulas, self.call_counts = formulas, CallCounter()

    def forward(self, x):
        self.x = x
        self.call_counts.count += 1
        return x @ self.weight.data.T + self.bias.data

    def backward(self, delta):
        self.weight.grad = self.formulas.get("weight", lambda s, d: d.T @ s.x)(self, delta)
        if formula := self.formulas.get("bias", lambda s, d: d.sum(axis=0)):
            self.bias.grad = formula(self, delta)
        return self.formulas.get("input", lambda s, d: d @ s.weight.data)(self, delta)


class CallCounter:
    count = 0

    def __deepcopy__(self, memo):
        return self


class Elementwise(nn.Module):
    def __init__(self, function, derivative):
        self.function, self.derivative = function, derivative

    def forward(self, x):
        self.x = x
        return self.function(x)

    def backward(self, grad_output):
        return self.derivative(self.x, grad_output)


@pytest.mark.parametrize(
    ("layer", "expected"),
    [
        (Affine(weight=lambda s, d: -d.T @ s.x), r"weight\.grad\[0, 0\] is .* 16 of 16 .* Its sign is wrong\.$"),
        (Affine(bias=lambda s, d: 2 * d.sum(0)), r"bias\.grad\[0\].* constant factor: 2 times"),
        (Affine(bias=lambda s, d: d.mean(0)), r"bias\.grad.* a mean over the batch"),
        (Affine(bias=lambda s, d: d[-1]), r"bias\.grad.* example 2 alone: the sum over the batch is missing"),
        (Affine(bias=lambda s, d: d), r"bias\.grad has shape \(3, 4\); expected \(4,\)\. The sum over the batch"),
        (Affine(bias=lambda s, d: d.sum(1)), r"bias\.grad has shape .* wrong axis"),
        (Affine(bias=None), r"bias\.grad.* never set"),
        (Affine(weight=lambda s, d: s.x.T @ d), r"weight\.grad\[0, 1\].* It is transposed"),
        (Affine(4, 2, weight=lambda s, d: s.x.T @ d), r"weight\.grad has shape \(4, 2\).* It is transposed"),
        (Affine(input=lambda s, d: d @ s.weight.data.T), r"grad_input.* uses weight transposed"),
        (Affine(input=lambda s, d: None), r"Affine\.backward returned None"),
        (Elementwise(np.sin, lambda x, g: np.cos(x)), r"grad_input.* not multiplied by grad_output"),
        (Elementwise(np.sin, lambda x, g: 1.001 * g * np.cos(x)), r"1\.001 times"),
        (Elementwise(np.abs, lambda x, g: g), r"grad_input\[\d, \d\] is .* of 12 entries differ"),
        (Elementwise(np.log, lambda x, g: g / x), "pass inputs="),
        (Elementwise(lambda x: np.sin(x.astype("f4")), lambda x, g: -g * np.cos(x)), "sign is wrong"),
    ],
)
def test_names_the_mistake_and_no_other_gradient(layer, expected):
    with pytest.raises(nn.GradientError, match=expected) as error:
        nn.check_gradients(layer, input_shape=(4,))
    assert len(str(error.value).splitlines()) <= 2


def test_names_the_wrong_layer_of_a_model():
    inner = nn.Sequential(nn.Tanh(), Elementwise(np.sin, lambda x, g: g * np.sin(x)))
    with pytest.raises(nn.GradientError, match=r"^In Elementwise \(layer 1\.1\):\ngrad_input"):
        nn.check_gradients(nn.Sequential(Affine(), inner, Affine()), (4,))


@pytest.mark.parametrize("seed", range(5))
def test_accepts_kinks_rounding_and_randomness(seed):
    class GlobalDropout(nn.Module):
        def forward(self, x):
            self.mask = np.random.rand(*x.shape) > 0.5
            x *= self.mask
            return x

        def backward(self, grad_output):
            return grad_output * self.mask

    absolute = Elementwise(np.abs, lambda x, g: g * np.sign(x))
    rounded = Elementwise(lambda x: np.tanh(x.astype("f4")), lambda x, g: g / np.cosh(x) ** 2)
    np.random.seed(seed)
    expected_draw = np.random.RandomState(seed).rand()
    nn.check_gradients(absolute, inputs=[[0.0, 1e-7, -1]], seed=seed)
    nn.check_gradients(nn.Sequential(Affine(), nn.ReLU(), absolute, GlobalDropout(), Affine()), (4,), seed=seed)
    nn.check_gradients(nn.Sequential(Affine(), rounded, Affine(), nn.ReLU()), (4,), seed=seed)
    assert np.random.rand() == expected_draw


def test_finds_one_wrong_entry_of_a_large_layer_in_few_passes():
    def compute_gradient(layer, delta):
        gradient = delta.T @ layer.x
        gradient[37, 201] *= 0.5
        return gradient

    layer = Affine(300, 100, weight=compute_gradient)
    with pytest.raises(nn.GradientError, match=r"weight\.grad\[37, 201\].* 1 of \d+ checked"):
        nn.check_gradients(layer, (300,))
    assert layer.call_counts.count < 600  # one pair of passes for each entry would be 62,000
    assert not layer.weight.data.any()


def test_integer_inputs_check_only_the_parameters():
    class Lookup(nn.Module):
        def __init__(self, accumulate):
            self.table, self.accumulate = nn.Parameter(np.zeros((3, 2))), accumulate

        def forward(self, indices):
            self.indices = indices
            return self.table.data[indices]

        def backward(self, grad_output):
            self.accumulate(self.table.grad, self.indices, grad_output)

    nn.check_gradients(nn.Sequential(nn.Embedding(5, 2), nn.Tanh()), input_shape=(4,))
    nn.check_gradients(Lookup(np.add.at), inputs=[[0, 1], [1, 2]])
    with pytest.raises(nn.GradientError, match=r"table\.grad\[1, 0\]"):  # assignment loses the repeated index
        nn.check_gradients(Lookup(np.ndarray.__setitem__), inputs=[[0, 1], [1, 2]])


def test_checks_losses():
    class Doubled(losses.QuadraticLoss):
        def compute_value(self, z, y):
            return np.square(z - y).sum(axis=1)

    class Averaged(losses.QuadraticLoss):
        def compute_value(self, z, y):
            return super().compute_value(z, y).mean()

    for loss in (losses.HuberLoss(), losses.LogLikelihoodLoss(), losses.SigmoidCrossEntropyLoss()):
        nn.check_gradients(loss)
    with pytest.raises(nn.GradientError, match=r"Doubled\.compute_delta.* 0\.5 times"):
        nn.check_gradients(Doubled(), input_shape=(1,))
    with pytest.raises(nn.GradientError, match=r"compute_value returned shape \(\); expected \(3,\)"):
        nn.check_gradients(Averaged())
