"""Arrays of pixel values from data files: size limits, recognition, and conversion to uint8."""

from collections.abc import Sequence
from math import prod
from typing import Annotated

import numpy as np
from pydantic import Field

from nnstudio.errors import InputError
from nnstudio.handwriting.grayscale import to_uint8
from nnstudio.nn.arrays import Array, Shape

MAX_IMAGE_SIZE = 256
MAX_PIXELS = 2_000_000_000  # in one dataset: 2.5 million images of MNIST's size

# For each (black, white), the open interval that the values must lie in. Rounding and resampling overshoot the range.
PIXEL_RANGES = {(0, 1): (-0.3, 2), (-1, 1): (-1.6, 1.6), (0, 16): (-0.1, 17), (0, 255): (-0.1, 255.5)}
OUTLIER_FRACTION = 0.05  # of the images; their values do not determine the range, and are clipped to it

type ImageLength = Annotated[int, Field(ge=2, le=MAX_IMAGE_SIZE)]
type ImageShape = tuple[ImageLength, ImageLength]  # (height, width)


def format_image_shape(image_shape: Shape, channels: int = 1) -> str:
    """Return text such as "28×28" or "48×64 RGB", with the height first."""
    return "×".join(map(str, image_shape)) + (" RGB" if channels == 3 else "")


def check_image_set_size(image_count: int, input_shape: Shape) -> None:
    """`input_shape` is (channels, height, width)."""
    channels, *image_shape = input_shape
    shape_text = format_image_shape(tuple(image_shape), channels)
    if min(image_shape) < 2 or max(image_shape) > MAX_IMAGE_SIZE:
        raise InputError(
            f"its images are {shape_text}; the height and the width must be from 2 to {MAX_IMAGE_SIZE} pixels.",
            code="invalid-image-size",
        )
    if image_count * prod(input_shape) > MAX_PIXELS:
        raise InputError(
            f"{image_count:,} images of {shape_text} exceed the limit of {MAX_PIXELS:,} pixel values.",
            code="too-large",
        )
    if image_count == 0:
        raise InputError("it contains no images.", code="no-examples")


def are_image_rows(rows: Array, image_size: int, trust_size: bool = True) -> bool:
    """Return whether `rows` of about `image_size`² values are images, and not features whose count is a square.

    In an image, values that are `image_size` apart are vertical neighbours, and so are correlated. With `trust_size`,
    MNIST's size, or a large size with values that are bytes, is sufficient.
    """
    if image_size == 28 and trust_size:
        return True
    sample = rows[:: 1 + len(rows) // 300].astype(float)
    if image_size < 8 or not (np.isfinite(sample).all() and sample.min() > -1.6 and sample.max() < 256):
        return False
    if trust_size and image_size >= 16 and sample.max() > 200 and not (sample % 1).any():
        return True
    sample -= sample.mean(axis=0)
    neighbor_difference, distant_difference = (
        np.square(sample[:, lag:] - sample[:, :-lag]).mean() for lag in (image_size, image_size - image_size // 2)
    )
    return bool(neighbor_difference < 0.8 * distant_difference)


def rescale_to_uint8(blocks: Sequence[Array]) -> Array:
    """Concatenate `blocks` of rows, and map their values from one of PIXEL_RANGES to [0, 255]."""
    black, white = _infer_pixel_range(blocks)
    if white == 255 and all(block.dtype == np.uint8 for block in blocks):
        return np.ascontiguousarray(blocks[0] if len(blocks) == 1 else np.concatenate(blocks))
    chunks = (chunk for block in blocks for chunk in np.array_split(block, 1 + block.size // 2**20))
    return np.concatenate([to_uint8((chunk.astype(np.float32) - black) / (white - black)) for chunk in chunks])


def _infer_pixel_range(blocks: Sequence[Array]) -> tuple[int, int]:
    minima = np.concatenate([block.min(axis=1) for block in blocks]).astype(float)
    maxima = np.concatenate([block.max(axis=1) for block in blocks]).astype(float)
    if not (np.isfinite(minima).all() and np.isfinite(maxima).all()):
        raise InputError("some of its pixel values are not finite numbers.", code="non-finite-value")
    is_included = minima < maxima  # blank images are excluded, unless all are blank
    if not is_included.any():
        is_included[:] = True
    outlier_count = int(OUTLIER_FRACTION * np.count_nonzero(is_included))
    minimum, maximum = np.sort(minima[is_included])[outlier_count], np.sort(maxima[is_included])[-1 - outlier_count]
    for pixel_range, (lower_bound, upper_bound) in PIXEL_RANGES.items():
        if lower_bound < minimum and maximum < upper_bound and max(-minima.min(), maxima.max()) < 256:
            return pixel_range
    raise InputError(
        f"its pixel values range from {minima.min():g} to {maxima.max():g}. "
        "They must be 0 to 255, 0 to 16, 0 to 1 or −1 to 1.",
        code="invalid-pixel-range",
    )
