"""Heat maps of hand-built networks, whose answers can be worked out on paper."""

from copy import replace

import numpy as np
import pytest

from nnstudio.analysis.adversarial import compute_gradient_direction, perturb_images
from nnstudio.analysis.heat_maps import compute_heat_map
from nnstudio.analysis.shift import shift_images
from nnstudio.analysis.units import Unit
from nnstudio.data.dataset import Dataset, DataSource
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.nn.backbone import find_backbone
from nnstudio.nn.builder import find_weight_layers
from nnstudio.training.run_training import initialize_run
from tests.backbone import backbone_weights  # noqa: F401
from tests.helpers import plan_small_run

RED, GREEN, BLUE = range(3)


def create_run(hidden, *weights, shape=(4, 6), **fields):
    """Return a run of two classes with these `weights`, and biases of 0. Its input is pixels/255, or as in `fields`."""
    preprocessor = ImagePreprocessor(image_shape=shape, channels=3, is_handwriting=False)
    inputs = np.random.default_rng(0).integers(256, size=(4, 3 * shape[0] * shape[1]), dtype=np.uint8)
    examples = Examples(inputs, np.arange(4) % 2, ("red", "blue"), shape)
    dataset = Dataset(DataSource(path="photos"), examples, examples, preprocessor)
    planned = plan_small_run(dataset, hidden=hidden, activation="relu", validation_size=0)
    run = initialize_run(replace(planned, preprocessor=preprocessor.model_copy(update=fields)))
    run = replace(run, parameters=run.parameters * (not weights))
    for layer, weight in zip(find_weight_layers(run.build_model()), weights, strict=False):
        layer.weight.data[...] = np.reshape(weight, layer.weight.shape)
    return run


def create_image(**values_by_channel):
    """Return a row of 4×6 pixels that is black but for {(row, column): value} in each channel."""
    image = np.zeros((3, 4, 6), np.uint8)
    for name, values in values_by_channel.items():
        for position, value in values.items():
            image[("red", "green", "blue").index(name), *position] = value
    return image.ravel()


def test_grad_cam_marks_the_evidence_for_the_predicted_class_only():
    run = create_run("conv2:1,gap", [[1, 0, 0], [0, 0, 1]], np.eye(2))  # a red and a blue detector, one for each class
    red, green = {(0, 5): 200, (1, 5): 100}, {(2, 2): 255}
    expected_red, expected_blue = np.zeros((2, 4, 6))
    expected_red[0, 5], expected_red[1, 5], expected_blue[3, 0], expected_blue[3, 1] = 1, 0.5, 1, 0.4

    heat_map = compute_heat_map(run, create_image(red=red, green=green, blue={(3, 0): 250}))
    assert heat_map.method == "Grad-CAM"
    np.testing.assert_allclose(heat_map.values, expected_red, atol=1e-6)
    more_blue = create_image(red=red, green=green, blue={(3, 0): 250, (3, 1): 100})
    np.testing.assert_allclose(compute_heat_map(run, more_blue).values, expected_blue, atol=1e-6)
    np.testing.assert_allclose(compute_heat_map(run, more_blue, [Unit(1, 1)]).values, expected_red, atol=1e-6)


def test_a_dense_network_gets_the_size_of_its_input_gradient():
    weight = np.zeros((2, 3, 4, 6))
    weight[0, RED, 1, 4], weight[0, BLUE, 1, 4], weight[1, GREEN, 2, 0] = 3, -1, 2
    weight[:, RED, 3, 3] = 9  # it raises both logits alike, and so decides nothing
    heat_map = compute_heat_map(create_run("none", weight), create_image(red={(1, 4): 255}))
    expected = np.zeros((4, 6))
    expected[1, 4], expected[2, 0] = 1, 0.5
    assert heat_map.method == "input gradient"
    np.testing.assert_allclose(heat_map.values, expected, atol=1e-6)


@pytest.mark.usefixtures("backbone_weights")
def test_grad_cam_of_a_backbone_with_a_linear_head_is_its_class_activation_map():
    run = create_run("resnet18", shape=(64, 96))
    image, model = np.random.default_rng(1).integers(256, size=3 * 64 * 96, dtype=np.uint8), run.build_model()
    x = run.preprocessor.transform(image[None])
    feature_maps = x.reshape(1, 3, 64, 96)
    for layer in find_backbone(model).network.layers[:-1]:
        feature_maps = layer.forward(feature_maps)
    weight = find_weight_layers(model)[0].weight.data
    expected = np.tensordot(weight[model.forward(x).argmax()] - weight.mean(axis=0), feature_maps[0], 1).clip(0)
    assert expected.shape == (2, 3)
    np.testing.assert_allclose(compute_heat_map(run, image).values, expected / expected.max(), atol=1e-3)


def test_fgsm_moves_colour_pixels_by_epsilon_whatever_their_normalisation():
    weight = np.random.default_rng(0).normal(size=(2, 72))
    run = create_run("none", weight, mean=(0.2, 0.5, 0.7), std=(0.05, 0.2, 0.9))
    image = np.full((1, 72), 100, np.uint8)
    signs = np.sign(compute_gradient_direction(run, image, np.array([0])))
    np.testing.assert_allclose(perturb_images(image, signs, 4 / 255)[0], 100 + 4 * np.sign(weight[1] - weight[0]))


def test_a_shift_moves_every_channel_alike():
    image = create_image(red={(1, 1): 10}, blue={(2, 2): 30})
    shifted = shift_images(Examples(np.stack([image, image]), np.zeros(2, int), (), (4, 6)), 1).inputs
    assert np.array_equal(shifted[0], create_image(red={(1, 2): 10}, blue={(2, 3): 30}))
    assert np.array_equal(shifted[1], create_image(red={(2, 1): 10}, blue={(3, 2): 30}))
