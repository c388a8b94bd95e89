import numpy as np
import pytest

from nnstudio import nn
from nnstudio.nn.architecture import Architecture
from nnstudio.nn.layers.ablation import Ablation
from nnstudio.nn.parameter_vector import bind_parameters, flatten_parameters
from nnstudio.nn.trace import trace_forward
from tests.nn.helpers import Scale


def test_state_dict_has_nested_parameters_and_buffers():
    model = nn.Sequential(nn.Sequential(scale := Scale(2)), nn.Linear(2, 1))
    scale.register_buffer("mean", np.zeros(2))
    assert list(model.state_dict()) == ["0.0.factor", "1.weight", "1.bias", "0.0.mean"]
    model.load_state_dict({name: array + 1 for name, array in model.state_dict().items()})
    assert scale.mean.tolist() == [1, 1]
    assert flatten_parameters(model).tolist() == [1, 1, 2, 2, 1]


def test_kernels_are_channels_last_in_the_vector():
    bind_parameters(layer := nn.Conv2d(2, 1, 2), np.arange(9))
    assert layer.weight.data.tolist() == [[[[0, 2], [4, 6]], [[1, 3], [5, 7]]]]
    assert layer.bias.data.tolist() == [8]


def test_replica_shares_only_parameters():
    model = Scale(1)
    vector = flatten_parameters(model)
    model(np.ones((1, 1)))
    replica = model.create_replica()
    vector[:] = 3
    assert replica(np.full((1, 1), 2)).item() == 6
    replica.backward(np.ones((1, 1)))
    assert (model.x.item(), model.factor.grad.item(), replica.factor.grad.item()) == (1, 0, 2)


def test_trace_matches_values_computed_by_hand():
    model = Architecture((1,), (1,), 1, "sigmoid", "linear").build_model(np.array([2.0, 4.0, -2.0, 1.0]))
    trace = trace_forward(model, np.ones((1, 1)))
    trace.backward(trace.output - 1)
    hidden, activation, _, output = trace.layers
    assert [hidden.output, activation.output, output.output, output.grad_output, hidden.grad_output] == [
        0,
        0.5,
        3,
        2,
        2,
    ]


def test_ablation_lasts_for_one_trace():
    model, x = nn.Sequential(nn.Sequential(relu := nn.ReLU()), Scale(2)), np.array([[1.0, 2.0]])
    trace = trace_forward(model, x, {relu: Ablation([0])})
    assert (trace.output.tolist(), trace.backward(np.ones((1, 2))).tolist()) == ([[0, 2]], [[0, 1]])
    assert model(x).tolist() == [[1, 2]]


def test_one_layer_instance_cannot_be_used_twice():
    with pytest.raises(ValueError, match="twice"):
        nn.Sequential(*[nn.ReLU()] * 2)
