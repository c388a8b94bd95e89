from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from nnstudio.data.augmentation import distort_images, flip_images, shift_images
from nnstudio.data.dataset import Dataset, DataSource
from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.image_conventions import create_color_preprocessor
from nnstudio.data.symmetry import find_unsafe_augmentations
from nnstudio.training.presets import load_preset
from nnstudio.training.run_training import create_loader
from tests.helpers import plan_small_run

ARROW = np.array([(-1, -0.2), (0.1, -0.2), (0.1, -0.6), (1, 0), (0.1, 0.6), (0.1, 0.2), (-1, 0.2)])
PIXELS = np.random.default_rng(0).integers(0, 256, (200, 3 * 6 * 10), np.uint8)


def draw_examples(polygons, count=40, centers=((16, 20), (16, 20)), classes=("a", "b")):
    """A polygon for each class, with random colours, size, position and noise."""
    rng, rows = np.random.default_rng(1), []
    for index in range(count):
        background = rng.integers(0, 256, 3)
        image = Image.new("RGB", (40, 32), tuple(background.tolist()))
        points = polygons[index % 2] * rng.uniform(6, 10) + centers[index % 2][::-1] + rng.uniform(-5, 5, 2)
        ImageDraw.Draw(image).polygon(
            points.ravel().tolist(), tuple(((background + rng.integers(60, 196, 3)) % 256).tolist())
        )
        rows.append(np.moveaxis(np.asarray(image) + rng.normal(0, 10, (32, 40, 3)), -1, 0).clip(0, 255).ravel())
    return Examples(np.array(rows, np.uint8), np.arange(count) % 2, classes, (32, 40))


def create_dataset(examples):
    return Dataset(DataSource(path="arrows"), examples, examples[:4], create_color_preprocessor(examples.image_shape))


def test_flip_mirrors_about_half_of_the_images():
    images = PIXELS.reshape(-1, 3, 6, 10)
    flipped = flip_images(PIXELS, (6, 10), np.random.default_rng(0)).reshape(images.shape)
    is_mirrored, is_unchanged = ((flipped == other).all(axis=(1, 2, 3)) for other in (images[..., ::-1], images))
    assert (is_mirrored != is_unchanged).all()
    assert 0.4 < is_mirrored.mean() < 0.6


def test_shift_moves_all_channels_alike_by_every_allowed_offset():
    shifted = shift_images(PIXELS, (6, 10), 0.2, np.random.default_rng(0)).reshape(-1, 3, 6, 10)
    images = PIXELS.reshape(shifted.shape)
    matches = [
        (images[:, :, (np.arange(6) + dy).clip(0, 5)][..., (np.arange(10) + dx).clip(0, 9)] == shifted).all(
            axis=(1, 2, 3)
        )
        for dy in range(-1, 2)
        for dx in range(-2, 3)
    ]
    assert np.any(matches, axis=0).all()
    assert np.any(matches, axis=1).all()


def test_distortion_of_a_color_image_is_that_of_each_channel():
    distorted = distort_images(PIXELS, (6, 10), 1, np.random.default_rng(0)).reshape(-1, 3, 60)
    for channel in range(3):
        expected = distort_images(PIXELS.reshape(-1, 3, 60)[:, channel], (6, 10), 1, np.random.default_rng(0))
        np.testing.assert_allclose(distorted[:, channel], expected, atol=0.05)


@pytest.mark.parametrize(
    ("examples", "expected"),
    [
        (draw_examples([ARROW, -ARROW]), {"random_flip"}),
        (draw_examples([ARROW[:, ::-1], -ARROW[:, ::-1]]), set()),
        (draw_examples([ARROW[:, ::-1], -ARROW[:, ::-1]], classes=("turn_left", "stop")), {"random_flip"}),
        (draw_examples([ARROW[:, ::-1]] * 2, centers=((16, 11), (16, 29))), {"random_flip", "random_shift"}),
    ],
    ids=["left and right", "up and down", "names", "positions"],
)
def test_unsafe_augmentations_are_found(examples, expected):
    assert find_unsafe_augmentations(examples) == expected


def test_default_flip_is_dropped_for_arrows_but_an_explicit_one_is_applied():
    preset = load_preset("photos")
    preset = replace(preset, settings=preset.settings.with_changes({"random_flip": True}))
    arrows = create_dataset(draw_examples([ARROW, -ARROW]))
    assert not preset.resolve_settings(arrows).random_flip
    assert preset.resolve_settings(arrows, {"random-flip": "yes"}).random_flip
    assert preset.resolve_settings(create_dataset(draw_examples([ARROW[:, ::-1], -ARROW[:, ::-1]]))).random_flip

    def load_first_batch(**changes):
        return next(iter(create_loader(plan_small_run(arrows, validation_size=0, **changes), arrows))).x[0]

    plain, flipped = (load_first_batch(random_flip=flips).reshape(-1, 3, 32, 40) for flips in (False, True))
    assert (flipped == plain[..., ::-1]).all(axis=(1, 2, 3)).any()
    assert not np.array_equal(load_first_batch(random_shift=0.1), load_first_batch())
