import numpy as np
import pytest

from nnstudio.nn.architecture import Architecture
from nnstudio.nn.initializers import INITIALIZERS, initialize_parameters
from nnstudio.nn.optimizers import OPTIMIZERS
from nnstudio.nn.schedules import SCHEDULES

# From w = 0 at rate 0.001, with the gradients 0.5 and then −0.25. For Adam's second step, m = 0.02 / 0.19 and
# v = 0.00031225 / 0.001999.
BY_HAND = {"sgd": [-0.0005, -0.00025], "momentum": [-0.0005, -0.0007], "adam": [-0.001, -0.00126634]}
BY_HAND["muon"] = BY_HAND["adam"]  # for a parameter that is in no hidden matrix


def step(optimizer, gradient, rate=0.001):
    optimizer.step(np.full(1, gradient, np.float32), rate)
    return optimizer.parameters[0]


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_steps_worked_by_hand(name):
    optimizer = OPTIMIZERS[name](np.zeros(1, np.float32))
    assert [step(optimizer, 0.5), step(optimizer, -0.25)] == pytest.approx(BY_HAND[name], rel=1e-5)


@pytest.mark.parametrize("name", ["momentum", "adam"])
def test_state_never_decays_into_subnormal_numbers(name):
    optimizer = OPTIMIZERS[name](np.zeros(1, np.float32))
    step(optimizer, 0.5)
    for _ in range(1200):
        step(optimizer, 0)
        state = np.concatenate([value for value in vars(optimizer).values() if isinstance(value, np.ndarray)])
        assert np.all((state == 0) | (np.abs(state) >= np.finfo(np.float32).tiny))


@pytest.mark.parametrize(
    ("name", "factors"), [("constant", [1, 1, 1]), ("linear", [1, 2 / 3, 0]), ("cosine", [1, 0.75, 0])]
)
def test_schedules(name, factors):
    assert [SCHEDULES[name](progress) for progress in (0, 1 / 3, 1)] == pytest.approx(factors)


@pytest.mark.parametrize("name", INITIALIZERS)
def test_initial_standard_deviations(name):
    deviations = {"large": (1, 1), "scaled": (0.05, 1), "xavier": (0.02887, 0), "he": (0.0707, 0), "zeros": (0, 0)}
    initialize_parameters(
        model := Architecture((400,), (), 2000, "relu", "linear").build_model(), name, np.random.default_rng(0)
    )
    assert (model.layers[0].weight.data.std(), model.layers[0].bias.data.std()) == pytest.approx(
        deviations[name], rel=0.05
    )


@pytest.mark.parametrize(("name", "deviation"), [("he", (2 / 72) ** 0.5), ("xavier", (2 / (72 + 900)) ** 0.5)])
def test_kernel_fan_in_is_the_patch_size(name, deviation):
    model = Architecture((1, 9, 9), ("conv8:3", "conv100:3"), 2, "relu", "linear").build_model()
    initialize_parameters(model, name, np.random.default_rng(0))
    assert model.layers[3].weight.data.std() == pytest.approx(deviation, rel=0.05)
