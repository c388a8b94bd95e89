"""MNIST digits in ten colours. Where the colour gives the class away, a network learns it instead of the shape."""

from dataclasses import replace

import numpy as np

from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.nn.arrays import Array

PATH, TITLE = "digits:colored", "Coloured digits"
CLASS_COLOR_COUNT, RANDOM_COLOR_COUNT = 10_000, 2000  # the training examples, in this order
HELD_OUT_COUNT = 2000  # of the validation split, and of the test split
NOTE = (
    f"In the first {CLASS_COLOR_COUNT:,} training images, each digit has its own colour. The other "
    f"{RANDOM_COLOR_COUNT:,}, and all validation and test images, have random colours."
)
# By digit. Each has a channel at 255, so the largest channel of a coloured pixel is its grey level.
COLORS = {
    "Red": (255, 0, 0),
    "Green": (0, 255, 0),
    "Blue": (0, 64, 255),
    "Yellow": (255, 255, 0),
    "Magenta": (255, 0, 255),
    "Cyan": (0, 255, 255),
    "Orange": (255, 128, 0),
    "Violet": (128, 64, 255),
    "Pink": (255, 128, 160),
    "White": (255, 255, 255),
}
_PALETTE = np.array(list(COLORS.values()), np.uint16)
PREPROCESSOR = ImagePreprocessor(channels=3)


def is_for_colored_digits(preprocessor: Preprocessor) -> bool:
    """Return whether `preprocessor` is `PREPROCESSOR`, fitted or not."""
    return preprocessor.model_copy(update={"mean": (), "std": ()}) == PREPROCESSOR


def colorize_images(images: Array, color_indices: Array) -> Array:
    """Return a row in (channels, height, width) order for each row of grey `images`."""
    colored = images[:, None, :] * _PALETTE[color_indices][:, :, None] // 255
    rows: Array = colored.astype(np.uint8).reshape(len(images), -1)
    return rows


def separate_color(row: Array) -> tuple[Array, int]:
    """Return the grey pixels of one coloured `row`, and the index of the nearest of `COLORS`."""
    channels = row.reshape(3, -1)
    gray = channels.max(axis=0)
    color = channels[:, gray.argmax()] * (255 / max(1, int(gray.max())))
    return gray, int(np.square(_PALETTE - color).sum(axis=1).argmin())


def generate_splits(mnist_train: Examples, mnist_test: Examples) -> tuple[Examples, Examples]:
    """Return the training examples followed by `HELD_OUT_COUNT` for validation, and the test examples."""
    rng = np.random.default_rng(0)

    def colorize_examples(examples: Examples, class_color_count: int) -> Examples:
        color_indices = rng.integers(len(COLORS), size=len(examples))
        color_indices[:class_color_count] = examples.targets[:class_color_count]
        return replace(examples, inputs=colorize_images(examples.inputs, color_indices))

    indices = np.r_[: CLASS_COLOR_COUNT + RANDOM_COLOR_COUNT, -HELD_OUT_COUNT:0]
    return colorize_examples(mnist_train[indices], CLASS_COLOR_COUNT), colorize_examples(mnist_test[:HELD_OUT_COUNT], 0)
