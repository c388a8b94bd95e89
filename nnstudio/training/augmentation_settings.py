"""From the augmentation settings to the function that applies them, and the defaults that a dataset rules out."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np

from nnstudio.data.augmentation import augment_images, flip_images, shift_images
from nnstudio.data.dataset import Dataset
from nnstudio.data.symmetry import find_unsafe_augmentations
from nnstudio.nn.arrays import Array, Shape
from nnstudio.training.settings import Settings

_unsafe_names: WeakKeyDictionary[Dataset, frozenset[str]] = WeakKeyDictionary()  # each edit of a setting asks


def create_augmenter(settings: Settings, image_shape: Shape) -> Callable[[Array, np.random.Generator], Array] | None:
    """Return a function from rows of raw images to augmented ones, or None if `settings` have no augmentation."""

    def augment_inputs(pixels: Array, rng: np.random.Generator) -> Array:
        if settings.random_flip:
            pixels = flip_images(pixels, image_shape, rng)
        if settings.random_shift:
            pixels = shift_images(pixels, image_shape, settings.random_shift, rng)
        return augment_images(pixels, image_shape, settings.distortion, rng) if settings.distortion else pixels

    return augment_inputs if settings.random_flip or settings.random_shift or settings.distortion else None


def disable_unsafe_defaults(defaults: Settings, dataset: Dataset, validation_size: int) -> dict[str, int]:
    """Return 0 for each augmentation of `defaults` that could change the targets of the training images."""
    if not ((defaults.random_flip or defaults.random_shift) and dataset.train_validation.image_shape):
        return {}
    if dataset not in _unsafe_names:
        training = dataset.train_validation[: max(1, len(dataset.train_validation) - validation_size)]
        _unsafe_names[dataset] = find_unsafe_augmentations(training)
    return dict.fromkeys(_unsafe_names[dataset], 0)
