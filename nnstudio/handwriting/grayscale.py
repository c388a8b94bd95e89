"""Resizing and quantisation of greyscale images of shape (height, width)."""

import numpy as np
from PIL import Image

from nnstudio.nn.arrays import Array


def to_uint8(intensities: Array) -> Array:
    """Return `intensities` in [0, 1] as pixel values in [0, 255]. Values outside the range are clipped."""
    pixels: Array = (np.clip(intensities, 0, 1) * 255 + 0.5).astype(np.uint8)
    return pixels


def resize_image(image: Array, height: int, width: int) -> Array:
    """Return a float32 copy of `image`, enlarged by bicubic interpolation or reduced by area averaging."""
    resampling = Image.Resampling.BICUBIC if width > image.shape[1] else Image.Resampling.BOX
    return np.asarray(Image.fromarray(image.astype(np.float32)).resize((width, height), resampling))


def resize_to_fit(image: Array, max_size: int) -> Array:
    """Resize `image` so that its longer dimension is `max_size`, keeping the aspect ratio."""
    height, width = (max(1, round(length * max_size / max(image.shape))) for length in image.shape)
    return resize_image(image, height, width)
