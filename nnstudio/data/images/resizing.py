"""Choice of the (height, width) that a network takes, and fitting an image to it by cropping or by padding."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from nnstudio.handwriting.grayscale import resize_image
from nnstudio.nn.arrays import Array, Shape

MAX_PADDED_SCALE = 4
MAX_DEFAULT_SIZE = 64  # in pixels; larger photos are reduced to it
SIZE_MULTIPLE = 8  # so that three poolings drop no row or column


def choose_photo_shape(shapes: Sequence[Shape]) -> tuple[int, int]:
    """Return the median of the (height, width) `shapes`, reduced to MAX_DEFAULT_SIZE if it is larger.

    It is square if landscape and portrait are both common, since either shape would crop much from the other.
    """
    heights, widths = np.transpose(shapes)
    is_mixed = min(np.mean(widths > heights), np.mean(heights > widths)) >= 0.25
    aspect_ratio = 1 if is_mixed else float(np.median(widths / heights))
    size = float(np.median(np.maximum(heights, widths)))
    lengths = np.array([min(1, 1 / aspect_ratio), min(1, aspect_ratio)]) * min(size, MAX_DEFAULT_SIZE)
    multiple = SIZE_MULTIPLE if size > MAX_DEFAULT_SIZE else 1
    height, width = (max(2, multiple, multiple * round(length / multiple)) for length in lengths.tolist())
    return height, width


def crop_to_shape(image: Image.Image, image_shape: Shape) -> Image.Image:
    """Return the largest central part of `image` that has the aspect ratio of `image_shape`, resized to it."""
    height, width = image_shape
    if image.size == (width, height):
        return image
    crop_width = min(image.width, image.height * width / height)
    crop_height = min(image.height, image.width * height / width)
    left, top = (image.width - crop_width) / 2, (image.height - crop_height) / 2
    box = left, top, image.width - left, image.height - top
    return image.resize((width, height), Image.Resampling.BICUBIC, box, reducing_gap=3)


def pad_to_shape(image: Array, image_shape: Shape, fill_value: float) -> Array:
    """Pad a greyscale `image` with `fill_value` to the aspect ratio of `image_shape`, and resize it to that."""
    if max(image.shape) > MAX_PADDED_SCALE * min(image.shape) > 0:  # reduce a long strip, to bound the padded size
        max_length = MAX_PADDED_SCALE * max(image_shape)
        image = resize_image(image, *(max(1, length * max_length // max(image.shape)) for length in image.shape))
    scale = max(np.divide(image.shape, image_shape))
    paddings = [round(scale * target) - length for target, length in zip(image_shape, image.shape, strict=True)]
    pad_widths = [(padding // 2, padding - padding // 2) for padding in paddings]
    return resize_image(np.pad(image, pad_widths, constant_values=fill_value), *image_shape)
