"""The orientation and polarity of a dataset's images, and their estimation from labels that are digits."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from nnstudio.data.examples import Examples
from nnstudio.handwriting.grayscale import resize_to_fit
from nnstudio.nn.arrays import Array

DigitClassifier = Callable[[Array], Array]  # maps rows of pixels in MNIST's format to digits

DIGITS = tuple("0123456789")
MIN_SAMPLE_SIZE, MAX_SAMPLE_SIZE = 10, 200

# Agreement is the fraction of the labels that equal the classifier's predictions.
LOW_AGREEMENT = 0.6
HIGH_AGREEMENT = 0.75
MIN_AGREEMENT_GAIN = 0.3


class ImageLayout(NamedTuple):
    """The operations that are applied to the stored images, in this order."""

    turn: int = 0  # a clockwise rotation, in degrees
    flip: bool = False  # horizontally
    invert: bool = False

    def transform_images(self, images: Array) -> Array:
        """Apply the operations to uint8 `images` of shape (image_count, height, width)."""
        images = np.rot90(images, -self.turn // 90, (1, 2))
        images = np.ascontiguousarray(images[:, :, ::-1] if self.flip else images)
        return 255 - images if self.invert else images

    def transform_examples(self, examples: Examples) -> Examples:
        if self == ImageLayout():
            return examples
        images = self.transform_images(examples.inputs.reshape(-1, *examples.images.shape[1:3]))  # channel by channel
        return replace(examples, inputs=images.reshape(examples.inputs.shape), image_shape=images.shape[1:])

    def transform_points(self, points: Array) -> Array:
        """Return (x, y) `points` rotated and flipped about the origin, as `transform_images` does to pixels."""
        for _ in range(self.turn // 90):
            points = points[:, ::-1] * (-1, 1)
        return points * (-1, 1) if self.flip else points

    def rotate_clockwise(self) -> ImageLayout:
        """Return the layout whose result is rotated by a further 90°. A flip reverses the direction of `turn`."""
        return self._replace(turn=(self.turn + (270 if self.flip else 90)) % 360)

    def flip_horizontally(self) -> ImageLayout:
        return self._replace(flip=not self.flip)

    def invert_polarity(self) -> ImageLayout:
        return self._replace(invert=not self.invert)

    def describe_operations(self) -> str:
        is_applied = {f"rotated {self.turn}° clockwise": self.turn, "flipped": self.flip, "inverted": self.invert}
        return " and ".join(operation for operation in is_applied if is_applied[operation])


COLUMN_MAJOR_LAYOUT = ImageLayout(90, flip=True)  # a transposition


class LayoutEstimate(NamedTuple):
    layout: ImageLayout = ImageLayout()
    stored_agreement: float = 0  # for the images as they are stored
    agreement: float = 0  # after `layout` is applied
    is_ten_zero: bool = False  # whether the label 10 denotes the digit 0, as it often does in MATLAB files

    @property
    def are_digits(self) -> bool:
        return self.agreement >= LOW_AGREEMENT


def estimate_layout(examples: Examples, classify_digits: DigitClassifier) -> LayoutEstimate:
    """Return the layout in which `classify_digits` agrees best with the labels of `examples`.

    A layout is proposed only if it raises the agreement from low to high, because other classes, such as
    Fashion-MNIST's, are labelled 0 to 9 too.
    """
    digit_by_class = np.array([DIGITS.index(name) if name in DIGITS else -1 for name in examples.classes], int)
    if np.count_nonzero(digit_by_class >= 0) < 2 or min(examples.images.shape[1:]) < 8:
        return LayoutEstimate()
    sample = _sample_examples(examples, digit_by_class[examples.targets] >= 0)
    if len(sample) < MIN_SAMPLE_SIZE:
        return LayoutEstimate()

    def measure_agreement(images: Array, digits: Array | int) -> float:
        return float(np.mean(classify_digits(images.reshape(len(images), -1)) == digits))

    digits = digit_by_class[sample.targets]
    stored_agreement = measure_agreement(_normalize_to_mnist(sample.images), digits)
    best = LayoutEstimate(ImageLayout(), stored_agreement, stored_agreement)
    min_agreement = max(HIGH_AGREEMENT, stored_agreement + MIN_AGREEMENT_GAIN)
    for invert in (False, True) if stored_agreement < LOW_AGREEMENT else ():
        images = _normalize_to_mnist(ImageLayout(invert=invert).transform_images(sample.images))
        for turn, flip in product((0, 90, 180, 270), (False, True)):
            agreement = measure_agreement(ImageLayout(turn, flip).transform_images(images), digits)
            if agreement >= min_agreement and agreement > best.agreement:
                best = LayoutEstimate(ImageLayout(turn, flip, invert), stored_agreement, agreement)

    if best.are_digits and "10" in examples.classes and set(examples.classes) <= {*DIGITS[1:], "10"}:
        tens = _sample_examples(examples, examples.targets == examples.classes.index("10"))
        zero_fraction = measure_agreement(_normalize_to_mnist(best.layout.transform_images(tens.images)), 0)
        return best._replace(is_ten_zero=zero_fraction >= HIGH_AGREEMENT)
    return best


def _sample_examples(examples: Examples, is_eligible: Array) -> Examples:
    return examples[np.random.default_rng(0).permutation(np.flatnonzero(is_eligible))[:MAX_SAMPLE_SIZE]]


def _normalize_to_mnist(images: Array) -> Array:
    """Return 28×28 images, each with its foreground scaled to 20 pixels, centred, and at full contrast."""
    normalized = np.zeros((len(images), 28, 28), np.uint8)
    for output, image in zip(normalized, images, strict=True):
        contrast = np.maximum(image - np.quantile(image, 0.05), 0)
        if contrast.any():
            rows, columns = np.nonzero(contrast > contrast.max() / 4)
            resized = resize_to_fit(contrast[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1], 20)
            height, width = resized.shape
            top, left = (28 - height) // 2, (28 - width) // 2
            output[top : top + height, left : left + width] = np.clip(255 * resized / contrast.max(), 0, 255)
    return normalized
