import numpy as np
import pytest
from scipy import ndimage

from nnstudio.data.augmentation import _interpolate_bilinear, augment_images, distort_images
from nnstudio.data.dataset import load_mnist
from nnstudio.storage.run_file import open_model
from nnstudio.training.evaluation import predict_classes

MODEL = open_model(None)


@pytest.mark.parametrize("shape", [(8, 8), (4, 16), (16, 4)])
def test_interpolation_matches_scipy(shape):
    rng = np.random.default_rng(0)
    pixels, coordinates = (
        rng.integers(256, size=(3, 64), dtype=np.uint8),
        rng.uniform(0, np.array(shape[::-1])[:, None, None] - 1.01, (2, 3, 64)).astype(np.float32),
    )
    expected = [
        ndimage.map_coordinates(pixels[i].reshape(shape) * 1.0, coordinates[::-1, i], order=1) for i in range(3)
    ]
    _interpolate_bilinear(pixels, coordinates, shape, actual := np.empty((3, 64), np.float32))
    np.testing.assert_allclose(actual, expected, atol=0.01)


def test_distortions_differ_and_preserve_the_label():
    examples, rng = load_mnist().train_validation[:300], np.random.default_rng(0)
    first, second = (distort_images(examples.inputs, (28, 28), 1, rng).astype(np.uint8) for _ in range(2))
    assert (np.abs(first.astype(int) - second).max(axis=1) > 50).all()
    assert np.mean(predict_classes(MODEL, first).class_indices == examples.targets) > 0.95


def test_augmentation_leaves_a_quarter_of_images_unchanged():
    pixels = load_mnist().train_validation.inputs[:1000]
    assert 200 < (augment_images(pixels, (28, 28), 1, np.random.default_rng(0)) == pixels).all(axis=1).sum() < 300
