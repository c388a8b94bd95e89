"""ResNet-18 in our layers, and its place in a model."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from nnstudio.errors import InputError
from nnstudio.nn.architecture import Architecture
from nnstudio.nn.backbone import find_backbone
from nnstudio.nn.finite_differences import estimate_gradient
from nnstudio.nn.frozen_network import fold_batch_norm, run_without_caches
from nnstudio.nn.initializers import initialize_parameters
from nnstudio.nn.layers.normalize import Normalize
from nnstudio.nn.layers.overlapping_pooling import OverlappingMaxPool2d
from nnstudio.nn.parameter_vector import count_parameters
from nnstudio.nn.resnet import build_resnet18
from nnstudio.training.transfer.download import download_weights
from nnstudio.training.transfer.weights import PRETRAINED, has_weights, load_state
from tests.backbone import backbone_weights  # noqa: F401


def build_model(state, shape=(3, 33, 20)):
    model = Architecture(shape, ("resnet18", 4), 2, "tanh", "softmax").build_model()
    initialize_parameters(model, "xavier", np.random.default_rng(0))
    find_backbone(model).load_state = lambda: state
    return model


def assert_input_gradient_matches(layer, x):
    grad_output = np.random.default_rng(1).normal(size=layer(x).shape)
    grad_input = layer.backward(grad_output)
    np.testing.assert_allclose(grad_input, estimate_gradient(lambda: (layer(x) * grad_output).sum(), x), atol=1e-6)


@settings(max_examples=25)
@given(st.integers(1, 7), st.integers(1, 7))
def test_overlapping_pooling_matches_windows_and_finite_differences(height, width):
    x, layer = np.random.default_rng(0).normal(size=(2, 2, height, width)) - 5, OverlappingMaxPool2d()
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=-np.inf)
    expected = sliding_window_view(padded, (3, 3), (2, 3))[:, :, ::2, ::2].max(axis=(4, 5))
    np.testing.assert_array_equal(layer(x), expected)
    assert layer.compute_output_shape(x.shape[1:]) == expected.shape[1:]
    assert_input_gradient_matches(layer, x)


def test_tied_maxima_receive_a_gradient_once():
    layer = OverlappingMaxPool2d()
    assert layer.backward(np.ones_like(layer(np.zeros((1, 1, 5, 6))))).sum() == 9


@pytest.mark.parametrize("channels", [1, 3])
def test_normalization_gradient(channels):
    x = np.random.default_rng(0).random((2, channels, 3, 2))
    assert_input_gradient_matches(Normalize((0.1, 0.2, 0.3), (0.5, 2, 4)), x)


def test_parameter_count_is_the_published_one_without_the_classifier():
    assert count_parameters(build_resnet18()) == 11_689_512 - 513_000


def test_only_the_head_has_parameters():
    architecture = Architecture((3, 224, 224), ("resnet18",), 2, "relu", "softmax", batch_norm=True)
    assert architecture.weight_shapes == [(2, 512)]
    assert (architecture.size.parameter_count, architecture.size.buffer_count) == (1026, 0)


@pytest.mark.parametrize(
    ("shape", "hidden", "code"),
    [((3, 8, 8), ("pool", "resnet18"), "layer-not-first"), ((4,), ("resnet18",), "layer-needs-image")],
)
def test_backbone_must_take_the_image(shape, hidden, code):
    with pytest.raises(InputError) as error:
        Architecture(shape, hidden, 2, "relu", "softmax").build_model()
    assert error.value.code == code


def test_replica_shares_the_weights_and_training_mode_changes_nothing(backbone_weights):  # noqa: F811
    model, x = build_model(backbone_weights), np.random.default_rng(0).random((2, 3 * 33 * 20), np.float32)
    expected = model(x)
    replica = model.create_replica().train()
    np.testing.assert_array_equal(replica(x), expected)
    assert np.shares_memory(find_backbone(replica).network.layers[1].weight.data, backbone_weights)


def test_folded_network_gives_the_same_features(backbone_weights):  # noqa: F811
    network = find_backbone(build_model(backbone_weights)).network
    x = np.random.default_rng(0).random((2, 1, 33, 20), np.float32)
    expected = network(x.repeat(3, axis=1))
    assert np.abs(expected[0] - expected[1]).max() > 0.01
    np.testing.assert_allclose(run_without_caches(fold_batch_norm(network).layers, x), expected, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("size", [(224, 224), (75, 98)])
def test_features_and_input_gradient_match_timm(size):
    torch, timm = pytest.importorskip("torch"), pytest.importorskip("timm")
    if not has_weights():
        download_weights()
    reference = timm.create_model(PRETRAINED.name.removeprefix("timm/"), pretrained=True, num_classes=0).eval()
    mean, std = (torch.tensor(reference.pretrained_cfg[key])[:, None, None] for key in ("mean", "std"))
    x = np.random.default_rng(0).random((2, 3, *size), np.float32)
    tensor = torch.tensor(x, requires_grad=True)
    expected = reference((tensor - mean) / std)
    expected.sum().backward()

    backbone = find_backbone(build_model(load_state(PRETRAINED)))
    for features in (run_without_caches(fold_batch_norm(backbone.network).layers, x), backbone(x)):
        np.testing.assert_allclose(features, expected.detach().numpy(), rtol=0, atol=1e-3)
    gradient_error = backbone.backward(np.ones_like(features)) - tensor.grad.numpy()
    assert np.linalg.norm(gradient_error) < 0.01 * np.linalg.norm(tensor.grad.numpy())
