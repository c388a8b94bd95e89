import pytest

from nnstudio import nn
from nnstudio.errors import InputError
from nnstudio.nn.architecture import Architecture
from nnstudio.nn.builder import build_sequential
from nnstudio.nn.layer_spec import LayerSpec, parse_layer
from nnstudio.nn.type_registry import TypeRegistry


@pytest.mark.parametrize("setting", [100, "conv20:5", "pool"])
def test_spec_round_trip(setting):
    assert LayerSpec.from_dict(parse_layer(setting).to_dict()).to_setting() == setting


@pytest.mark.parametrize(
    ("hidden", "code"),
    [
        (["conv"], "unknown-layer"),
        ([0], "layer-option-out-of-range"),
        ([4, "pool"], "layer-needs-image"),
        (["conv1:5"], "layer-input-too-small"),
    ],
)
def test_invalid_layers_raise(hidden, code):
    with pytest.raises(InputError) as raised:
        Architecture((1, 4, 9), hidden, 2, "relu", "softmax").build_model()
    assert (raised.value.code, raised.value.setting) == (code, "hidden")


@pytest.mark.parametrize(("activation", "index"), [(nn.ReLU, 2), (nn.Activation, 3)])
def test_pooling_precedes_only_monotonic_activations(activation, index):
    model = build_sequential((1, 5, 5), [*map(parse_layer, ["conv2:2", "pool", 3])], activation)
    assert isinstance(model.layers[index], nn.MaxPool2d)


def test_size_is_computed_without_allocation():
    size = Architecture((1,), [100_000] * 3, 1, "relu", "linear").size
    assert size.parameter_count == 2 * 10**10 + 500_001


def test_unregistered_type_raises():
    registry = TypeRegistry("The export")
    registry.register_handler(nn.ReLU)(len)
    assert registry.get_handler(nn.ReLU()) is len
    with pytest.raises(InputError, match="Tanh"):
        registry.get_handler(nn.Tanh())
