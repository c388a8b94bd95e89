"""Greyscale and RGB images: their layouts, and conversion between them.

A row of raw inputs is in (channels, height, width) order. An image has shape (height, width) or (height, width, 3).
"""

import numpy as np

from nnstudio.nn.arrays import Array, Shape

LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)  # of red, green and blue, from ITU-R BT.601
GRAYSCALE_NOTE = "The images are in colour, and were converted to greyscale."


def convert_rows_to_images(rows: Array, image_shape: Shape) -> Array:
    """Return a view of `rows` with shape (…, height, width) if they are greyscale, or (…, height, width, 3)."""
    height, width = image_shape
    if rows.shape[-1] == 3 * height * width:
        return np.moveaxis(rows.reshape(*rows.shape[:-1], 3, height, width), -3, -1)
    return rows.reshape(*rows.shape[:-1], height, width)


def convert_image_to_row(image: Array) -> Array:
    return (image.transpose(2, 0, 1) if image.ndim == 3 else image).ravel()


def convert_to_grayscale(image: Array) -> Array:
    """Return the luma of an RGB `image`, in the range of its values. A greyscale image is returned as it is."""
    return image @ LUMA_WEIGHTS if image.ndim == 3 else image


def convert_to_rgb(image: Array) -> Array:
    return image if image.ndim == 3 else np.repeat(image[..., None], 3, axis=-1)
