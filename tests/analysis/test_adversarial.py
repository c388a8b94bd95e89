from copy import replace

import numpy as np
import pytest

from nnstudio.analysis.adversarial import (
    compute_adversarial_accuracy,
    compute_gradient_direction,
    compute_random_noise_accuracy,
    perturb_images,
)
from nnstudio.training.evaluation import evaluate_classes
from tests.helpers import train_small_run


@pytest.mark.parametrize("hidden", ["none", "12", "conv3:5,8"])
def test_gradient_matches_finite_differences(small_mnist, hidden):
    run = train_small_run(small_mnist, hidden=hidden, activation="tanh", init="xavier", epochs=1, learning_rate=0.001)
    example, step = small_mnist.test[:1], 0.02
    model, x = run.build_model(), example.inputs / np.float32(255)

    def compute_losses(batch):
        z = model.forward(batch.astype(np.float32)).astype(float)
        return np.log(np.exp(z).sum(axis=1)) - z[:, example.targets[0]]

    expected = (compute_losses(x + step * np.eye(784)) - compute_losses(x - step * np.eye(784))) / (2 * step)
    gradient = compute_gradient_direction(run, example.inputs, example.targets)[0] * -np.expm1(-compute_losses(x))
    assert np.linalg.norm(gradient - expected) < 0.01 * np.linalg.norm(expected)


def test_a_saturated_prediction_has_the_gradient_of_its_runner_up(small_mnist):
    run, image = train_small_run(small_mnist, hidden="none"), small_mnist.test.inputs[:1]
    run = replace(run, parameters=run.parameters * 1e4)
    model = run.build_model()
    runner_up, prediction = model.forward(image / np.float32(255))[0].argsort()[-2:]
    expected = model.layers[0].weight.data[runner_up] - model.layers[0].weight.data[prediction]
    np.testing.assert_allclose(compute_gradient_direction(run, image, np.array([prediction]))[0], expected, atol=0.01)


def test_pixels_move_by_epsilon_and_are_clipped():
    images = np.array([[0, 0, 100, 100, 250, 7]], np.uint8)
    perturbed = perturb_images(images, np.array([[-1.0, 1, -1, 1, 1, 0]]), 0.1)
    np.testing.assert_allclose(perturbed, [[0, 25.5, 74.5, 125.5, 255, 7]])


def test_fgsm_lowers_accuracy_far_more_than_random_noise(small_mnist):
    run, examples = train_small_run(small_mnist, hidden="30", epochs=10), small_mnist.test
    accuracy = evaluate_classes(run, examples).correct_count / len(examples)
    assert compute_adversarial_accuracy(run, examples, 0) == compute_random_noise_accuracy(run, examples, 0) == accuracy
    assert (
        compute_adversarial_accuracy(run, examples, 0.2) < 0.1 < 0.6 < compute_random_noise_accuracy(run, examples, 0.2)
    )
