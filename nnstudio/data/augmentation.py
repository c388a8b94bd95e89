"""Data augmentation: random flips, shifts, and affine and elastic distortions of a batch of images.

Each distortion is a weighted sum of a few fixed basis fields, so one matrix product gives the source coordinates of
every pixel of every image.
"""

from functools import cache
from math import prod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nnstudio.nn.arrays import Array, Shape

# Standard deviations at strength 1.
SHIFT_STD = 0.025  # as a fraction of the image's width or height
ELASTIC_STD = 0.032  # likewise
ROTATION_STD = 0.12  # in radians
SHEAR_STD = 0.1
SCALE_STD = 0.08  # of the logarithm of the scale factor

ELASTIC_GRID_SIZE = 6  # the elastic field is a sum of Gaussian kernels on a square grid of this size
UNDISTORTED_FRACTION = 0.25
PIXELS_PER_CHUNK = 50_000  # keeps the intermediate arrays in the CPU cache


def flip_images(pixels: Array, image_shape: Shape, rng: np.random.Generator) -> Array:
    """Return a copy of `pixels` in which each row's image is mirrored left to right with probability 0.5."""
    flipped = pixels.copy()
    images, is_flipped = flipped.reshape(len(pixels), -1, *image_shape), rng.random(len(pixels)) < 0.5
    images[is_flipped] = images[is_flipped, :, :, ::-1]
    return flipped


def shift_images(pixels: Array, image_shape: Shape, max_fraction: float, rng: np.random.Generator) -> Array:
    """Shift each row's image by whole pixels, up to `max_fraction` of its height and width, repeating its edges."""
    max_shifts = [max(1, round(max_fraction * length)) for length in image_shape]
    images = pixels.reshape(len(pixels), -1, *image_shape)
    padded = np.pad(images, [(0, 0), (0, 0), *((shift, shift) for shift in max_shifts)], mode="edge")
    tops, lefts = (rng.integers(0, 2 * shift + 1, len(pixels)) for shift in max_shifts)
    windows: Array = sliding_window_view(padded, image_shape, axis=(2, 3))
    return windows[np.arange(len(pixels)), :, tops, lefts].reshape(pixels.shape)


def augment_images(pixels: Array, image_shape: Shape, strength: float, rng: np.random.Generator) -> Array:
    """Like `distort_images`, but leave each image unchanged with probability UNDISTORTED_FRACTION.

    Interpolation blurs slightly, and a model that is trained only on blurred images misclassifies sharp ones.
    """
    is_distorted = rng.random(len(pixels)) >= UNDISTORTED_FRACTION
    augmented = pixels.astype(np.float32)
    augmented[is_distorted] = distort_images(pixels[is_distorted], image_shape, strength, rng)
    return augmented


def distort_images(pixels: Array, image_shape: Shape, strength: float, rng: np.random.Generator) -> Array:
    """Apply an independent random distortion to each row of uint8 `pixels`, alike in all its channels.

    The result has the shape of `pixels`, and float32 values in [0, 255].
    """
    weights = _sample_field_weights(len(pixels), image_shape, strength, rng)
    fields = _create_basis_fields(image_shape)
    if (channels := pixels.shape[1] // prod(image_shape)) > 1:
        weights = weights.repeat(channels, axis=1)
    planes = pixels.reshape(-1, prod(image_shape))
    distorted = np.empty(planes.shape, np.float32)
    chunk_size = max(1, PIXELS_PER_CHUNK // planes.shape[1])
    for start in range(0, len(planes), chunk_size):
        chunk = slice(start, start + chunk_size)
        _interpolate_bilinear(planes[chunk], weights[:, chunk] @ fields, image_shape, distorted[chunk])
    return distorted.reshape(pixels.shape)


@cache
def _create_basis_fields(image_shape: Shape) -> Array:
    """Return an array of shape (field_count, pixel_count): centred x, centred y, 1, and then the Gaussian kernels."""
    rows, columns = (np.arange(length) - (length - 1) / 2 for length in image_shape)
    x, y = np.meshgrid(columns, rows)
    kernels = np.kron(_create_kernels(rows), _create_kernels(columns))
    return np.vstack([x.ravel(), y.ravel(), np.ones(x.size), kernels]).astype(np.float32)


def _create_kernels(positions: Array) -> Array:
    """Return ELASTIC_GRID_SIZE overlapping Gaussians along one axis, normalised to unit variance at each position."""
    centers = np.linspace(-0.45, 0.45, ELASTIC_GRID_SIZE)[:, None]
    kernels: Array = np.exp(-0.5 * ((positions / len(positions) - centers) * 1.3 * ELASTIC_GRID_SIZE) ** 2)
    kernels /= np.linalg.norm(kernels, axis=0)
    return kernels


def _sample_field_weights(image_count: int, image_shape: Shape, strength: float, rng: np.random.Generator) -> Array:
    """Return the weights of the basis fields, indexed by [x or y, image, field]."""
    lengths = np.array(image_shape[::-1])[:, None, None]  # the width for x, and the height for y
    field_stds = np.array([0, 0, SHIFT_STD] + [ELASTIC_STD] * ELASTIC_GRID_SIZE**2)
    weights = rng.standard_normal((2, image_count, len(field_stds)), np.float32)
    weights *= strength * (field_stds * lengths).astype(np.float32)
    affine_stds = np.array([ROTATION_STD, SHEAR_STD, SCALE_STD, SCALE_STD])[:, None]
    angle, shear, log_x_scale, log_y_scale = rng.normal(0, strength * affine_stds, (4, image_count))
    weights[0, :, 0], weights[0, :, 1] = np.exp(log_x_scale) * np.cos(angle), shear - np.sin(angle)
    weights[1, :, 0], weights[1, :, 1] = np.sin(angle), np.exp(log_y_scale) * np.cos(angle)
    weights[:, :, 2:3] += ((lengths - 1) / 2).astype(np.float32)  # from centred coordinates to pixel indices
    return weights


def _interpolate_bilinear(pixels: Array, coordinates: Array, image_shape: Shape, out: Array) -> None:
    """Sample each image at its `coordinates`, indexed by [x or y, image, pixel], which are clamped and overwritten."""
    height, width = image_shape
    x, y = coordinates
    x.clip(0, width - 1.001, x)
    y.clip(0, height - 1.001, y)
    top_left = np.floor(coordinates)
    x_fraction, y_fraction = np.subtract(coordinates, top_left, coordinates)
    indices = top_left[1]
    indices *= width
    indices += top_left[0]
    indices += np.arange(0, pixels.size, height * width, dtype=np.float32)[:, None]

    # Pack each 2×2 block of bytes into a uint32, so that one gather fetches all four.
    blocks = pixels.ravel().astype(np.uint32)
    blocks[:-1] |= blocks[1:] << 8
    blocks[:-width] |= blocks[width:] << 16
    gathered = blocks.take(indices.astype(np.intp), mode="wrap")
    top, top_right, bottom, bottom_right = (
        (gathered >> shift).astype(np.uint8).astype(np.float32) for shift in (0, 8, 16, 24)
    )
    steps = (top, top_right, x_fraction), (bottom, bottom_right, x_fraction), (top, bottom, y_fraction)
    for start, end, fraction in steps:  # start += (end − start) × fraction, in place
        end -= start
        end *= fraction
        start += end
    out[...] = top
