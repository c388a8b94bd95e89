"""Images that were stored as arrays of pixels: their layout in a row, and the channels and size they are read at."""

from dataclasses import replace
from math import isqrt, prod

import numpy as np
from PIL import Image

from nnstudio.data.examples import Examples
from nnstudio.data.images.background import measure_border_intensity
from nnstudio.data.images.channels import LUMA_WEIGHTS, convert_image_to_row
from nnstudio.data.images.content import MIN_HANDWRITING_SIZE, are_handwriting, have_color, is_class_shown_by_color
from nnstudio.data.images.pixels import are_image_rows, check_image_set_size
from nnstudio.data.images.resizing import crop_to_shape, pad_to_shape
from nnstudio.data.read_options import ReadOptions
from nnstudio.handwriting.grayscale import to_uint8
from nnstudio.nn.arrays import Array

MAX_SAMPLE_SIZE = 60
MIN_FLAT_COLOR_SIZE = 8


def infer_color_size(value_count: int) -> int | None:
    """Return the height and width of a square RGB image of exactly `value_count` values."""
    size = isqrt(value_count // 3)
    return size if size >= MIN_FLAT_COLOR_SIZE and 3 * size**2 == value_count else None


def are_color_rows(rows: Array, size: int) -> bool:
    """Return whether `rows` are flattened RGB images of `size`×`size`, with the channel axis first or last."""
    return any(are_image_rows(rows, row_length, trust_size=False) for row_length in (size, 3 * size))


def unflatten_color_rows(rows: Array, size: int) -> Array:
    """Return a view of shape (image_count, 3, size, size), in the layout whose vertical neighbours are more alike."""
    sample = rows[:: 1 + len(rows) // 100].astype(np.float32)
    planar, interleaved = (np.abs(sample[:, lag:] - sample[:, :-lag]).mean() for lag in (size, 3 * size))
    if planar <= interleaved:
        return rows.reshape(len(rows), 3, size, size)
    return np.moveaxis(rows.reshape(len(rows), size, size, 3), -1, 1)


def choose_channels(examples: Examples, options: ReadOptions) -> int:
    """Return 3 for images in colour, unless they are writing whose colour says nothing about its class."""
    if options.color is not None:
        return 3 if options.color else 1
    if examples.channels == 1 or options.handwriting:
        return 1
    sample = examples.take_sample(MAX_SAMPLE_SIZE)
    images = list(sample.images / np.float32(255))
    if not have_color(images):
        return 1
    may_be_writing = options.handwriting is None and min(sample.images.shape[1:3]) >= MIN_HANDWRITING_SIZE
    is_writing = may_be_writing and are_handwriting(images) and not is_class_shown_by_color(images, sample.targets)
    return 1 if is_writing else 3


def convert_channels(examples: Examples, channels: int) -> Examples:
    if examples.channels == channels:
        return examples
    if channels == 3:
        check_image_set_size(len(examples), (3, *examples.images.shape[1:]))
        return replace(examples, inputs=np.tile(examples.inputs, 3))
    chunks = np.array_split(examples.images, 1 + examples.inputs.size // 2**22)
    pixels = np.concatenate([to_uint8(chunk @ (LUMA_WEIGHTS / 255)) for chunk in chunks])
    return replace(examples, inputs=pixels.reshape(len(examples), -1))


def resize_examples(examples: Examples, image_shape: tuple[int, int]) -> Examples:
    """Crop colour images, or pad greyscale ones, to the aspect ratio of `image_shape`, and resize them to it."""
    if examples.image_shape == image_shape:
        return examples
    input_shape = examples.channels, *image_shape
    check_image_set_size(len(examples), input_shape)
    pixels = np.empty((len(examples), prod(input_shape)), np.uint8)
    for row, image in zip(pixels, examples.images, strict=True):
        if image.ndim == 3:
            row[:] = convert_image_to_row(np.asarray(crop_to_shape(Image.fromarray(image), image_shape)))
        else:
            row[:] = to_uint8(pad_to_shape(image / 255, image_shape, measure_border_intensity(image) / 255)).ravel()
    return replace(examples, inputs=pixels, image_shape=image_shape)
