"""Choice of an `ImagePreprocessor` for a dataset, by measuring the size, pen width and background of its images."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nnstudio.data.examples import Examples
from nnstudio.data.images.background import classify_background, detect_background, measure_border_intensity
from nnstudio.data.images.bulk_decoding import map_files
from nnstudio.data.images.content import (
    MIN_HANDWRITING_FRACTION,
    MIN_HANDWRITING_SIZE,
    are_handwriting,
    has_thin_strokes,
    have_color,
    is_class_shown_by_color,
)
from nnstudio.data.images.decoding import read_image, read_thumbnail
from nnstudio.data.images.resizing import MAX_DEFAULT_SIZE, choose_photo_shape
from nnstudio.data.preprocessing.image import MAX_FRACTION_WITH_MARGIN, MNIST_SHAPE, ImagePreprocessor
from nnstudio.data.readers.base import ReadContext
from nnstudio.handwriting.framing import Framing
from nnstudio.handwriting.grayscale import resize_image
from nnstudio.handwriting.rendering import FRAMING_SIZE
from nnstudio.nn.arrays import Array

MNIST_CONVENTIONS = ImagePreprocessor()
FOREGROUND_THRESHOLD = 0.25
PHOTO_CHARACTER_FRACTION = 0.9  # of a drawing that is given to a network for photos


def measure_image_conventions(examples: Examples, are_digits: bool = False) -> ImagePreprocessor:
    """Return the preprocessor that makes new drawings and images resemble `examples`."""
    shape = examples.images.shape[1:3]
    if examples.channels == 3:
        return create_color_preprocessor(shape)
    images, background = examples.take_sample(300).images / 255, detect_background(examples)
    images = 1 - images if background == "light" else images
    images = images[images.max(axis=(1, 2)) > FOREGROUND_THRESHOLD]
    if not len(images):
        return ImagePreprocessor(image_shape=shape, is_handwriting=False, background=background)
    character_fraction = _measure_character_fraction(images)
    has_margin = character_fraction <= MAX_FRACTION_WITH_MARGIN
    if are_digits and not has_margin:
        masks = np.array([resize_image(image / image.max(), FRAMING_SIZE, FRAMING_SIZE) > 0.5 for image in images])
        masks = masks[masks.any(axis=(1, 2))]
        return ImagePreprocessor(
            image_shape=shape,
            character_fraction=character_fraction,
            pen_fraction=_measure_pen_fraction(masks * 1.0),
            background=background,
            framing=Framing.from_masks(masks),
        )
    # Handwriting in MNIST's style has thin strokes and a margin. Fashion-MNIST, for example, has neither.
    pen_fraction = _measure_pen_fraction(images)
    is_handwriting = background == "dark" and has_margin and pen_fraction <= 0.2 * character_fraction
    if is_handwriting and abs(character_fraction - MNIST_CONVENTIONS.character_fraction) < 0.04:
        return ImagePreprocessor(image_shape=shape)
    return ImagePreprocessor(
        image_shape=shape,
        is_handwriting=is_handwriting,
        character_fraction=character_fraction,
        pen_fraction=min(pen_fraction, character_fraction / 4),
        background=background,
    )


def choose_image_conventions(paths: Sequence[Path], labels: Sequence[str], context: ReadContext) -> ImagePreprocessor:
    """Return the preprocessor for image files, from a sample of their `paths` and any `labels` that those have."""
    options, thumbnails = context.options, list(map_files(read_thumbnail, paths))
    shapes = [thumbnail.shape[:2] for thumbnail in thumbnails]
    is_small = len(set(shapes)) == 1 and 2 <= min(shapes[0]) <= max(shapes[0]) <= MAX_DEFAULT_SIZE
    is_square = shapes[0][0] == shapes[0][1]
    character_shape = shapes[0] if is_small and is_square else MNIST_SHAPE
    is_color = False if context.requires_grayscale else options.color

    is_handwriting = options.handwriting
    if is_handwriting is None and (is_color or character_shape[0] < MIN_HANDWRITING_SIZE):
        is_handwriting = False
    elif is_handwriting is None and context.uses_version_2_rules:
        is_handwriting = bool(
            np.mean([has_thin_strokes(read_image(path)) for path in paths]) >= MIN_HANDWRITING_FRACTION
        )
    elif is_handwriting is None:
        is_handwriting = are_handwriting(thumbnails, lambda index: read_image(paths[index]))
        if is_handwriting and is_color is None and is_class_shown_by_color(thumbnails, labels):
            is_handwriting = False
    if is_handwriting:
        return ImagePreprocessor(image_shape=options.image_size or character_shape, channels=3 if is_color else 1)
    if is_color or (is_color is None and have_color(thumbnails)):
        return create_color_preprocessor(options.image_size or choose_photo_shape(shapes))

    border_intensities = map_files(lambda path: measure_border_intensity(read_image(path)), paths)
    return ImagePreprocessor(
        image_shape=options.image_size or (shapes[0] if is_small and is_color is None else character_shape),
        is_handwriting=False,
        character_fraction=PHOTO_CHARACTER_FRACTION,
        background=classify_background(np.array(list(border_intensities))),
    )


def create_color_preprocessor(image_shape: tuple[int, int]) -> ImagePreprocessor:
    return ImagePreprocessor(
        image_shape=image_shape,
        channels=3,
        is_handwriting=False,
        character_fraction=PHOTO_CHARACTER_FRACTION,
        background="varied",
    )


def _measure_character_fraction(images: Array) -> float:
    """Return the median longer dimension of the foreground of `images`, as a fraction of their size."""
    masks = [images.max(axis=axis) > FOREGROUND_THRESHOLD for axis in (1, 2)]
    positions = [np.where(mask, np.arange(mask.shape[1]), np.nan) for mask in masks]
    widths, heights = (np.nanmax(indices, 1) - np.nanmin(indices, 1) + 1 for indices in positions)
    return min(1, float(np.median(np.maximum(widths, heights)) / min(images.shape[1:])))


def _measure_pen_fraction(images: Array) -> float:
    """Return the median pen width as a fraction of the size of `images`, from area = width × perimeter / 2."""
    perimeters = np.hypot(*np.gradient(np.pad(images, ((0, 0), (2, 2), (2, 2))), axis=(1, 2))).sum(axis=(1, 2))
    return float(np.median(2 * images.sum(axis=(1, 2)) / perimeters) / min(images.shape[1:]))
