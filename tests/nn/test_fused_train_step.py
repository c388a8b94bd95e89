import numpy as np
import pytest

from nnstudio import nn
from nnstudio.nn.architecture import Architecture
from nnstudio.nn.fused_train_step import FusedTrainStep
from nnstudio.nn.losses import LogLikelihoodLoss
from nnstudio.nn.parameter_vector import ensure_parameter_vector
from nnstudio.nn.train_step import Backpropagation, TrainStep
from nnstudio.parallel.data_parallel import create_train_step
from nnstudio.parallel.thread_pool import ThreadPool

LOSS = LogLikelihoodLoss()


def build_model(*hidden_layers, first_layer_type=nn.Linear):
    model = nn.Sequential(first_layer_type(6, 4), *hidden_layers)
    vector = ensure_parameter_vector(model)
    vector[:] = np.random.default_rng(0).normal(size=len(vector))
    return model


@pytest.mark.parametrize("weight_decay", [0, 0.1])
@pytest.mark.parametrize("batch_size", [1, 6, 70])
@pytest.mark.parametrize("create_layers", [tuple, lambda: (nn.Sigmoid(), nn.Linear(4, 5), nn.ReLU(), nn.Linear(5, 4))])
def test_fused_steps_match_plain_sgd(create_layers, batch_size, weight_decay):
    plain, fused, rng = build_model(*create_layers()), build_model(*create_layers()), np.random.default_rng(1)
    plain_step = TrainStep(Backpropagation(plain, LOSS), nn.SGD.from_model(plain))
    fused_step = FusedTrainStep(fused, fused.layers[0], LOSS)
    for order in "CFC":
        x = rng.normal(size=(batch_size, 6)).astype(np.float32, order=order)
        y = np.eye(4, dtype=np.float32)[rng.integers(4, size=batch_size)]
        expected_z = plain_step.run(x, y, 0.3, weight_decay)
        np.testing.assert_allclose(fused_step.run(x, y, 0.3, weight_decay), expected_z, atol=1e-5)
        np.testing.assert_allclose(fused.parameter_vector, plain.parameter_vector, atol=1e-5)


def test_only_long_runs_of_the_built_in_sgd_and_linear_are_fused():
    def get_step_type(model, optimizer_type=nn.SGD, step_count=100_000):
        size = Architecture((6,), (), 4, "sigmoid", "softmax").size
        return type(create_train_step(model, LOSS, optimizer_type, size, 10, step_count, ThreadPool(1)))

    assert get_step_type(build_model()) is FusedTrainStep
    assert get_step_type(build_model(), step_count=1000) is TrainStep
    assert get_step_type(build_model(), type("CustomSGD", (nn.SGD,), {})) is TrainStep
    assert get_step_type(build_model(first_layer_type=type("CustomLinear", (nn.Linear,), {}))) is TrainStep
