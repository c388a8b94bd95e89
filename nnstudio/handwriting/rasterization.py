"""Rasterisation of pen strokes with a fixed character size and pen width, centred as in MNIST."""

from collections.abc import Sequence
from math import pi, sqrt

import numpy as np

from nnstudio.handwriting.grayscale import to_uint8
from nnstudio.nn.arrays import Array

Strokes = Sequence[Array]  # each of shape (point_count, 2): x, then y, which increases downwards

KERNEL_SIGMA = 0.6  # in pixels; see `rasterize_points`
MAX_RESAMPLED_POINTS = 4000


def rasterize_points(points: Array, lengths: Array, pen_width: Array | float, image_size: int) -> Array:
    """Return uint8 pixels, of shape (image_count, image_size²), of curves that are given as dense samples.

    `points` has shape (image_count, point_count, 2), and `lengths` is the arc length that each point represents.
    Each point adds a Gaussian kernel. The kernel is separable, so one matrix product sums them all. At distance d from
    a curve the sum is exp(−d²/2σ²), so its logarithm gives d, and the foreground is where d < `pen_width` / 2.
    """
    offsets = np.arange(image_size, dtype=np.float32) - points.astype(np.float32).transpose(2, 0, 1)[..., None]
    np.square(offsets, offsets)
    offsets *= -0.5 / KERNEL_SIGMA**2
    columns, rows = np.exp(np.maximum(offsets, -35, out=offsets), offsets)
    rows *= (lengths / (KERNEL_SIGMA * sqrt(2 * pi))).astype(np.float32)[..., None]
    density = (rows.swapaxes(1, 2) @ columns).reshape(len(points), -1)
    distance = np.sqrt(-2 * KERNEL_SIGMA**2 * np.log(np.clip(density, 1e-30, 1)))
    return to_uint8((np.float32(pen_width) / 2 - distance) / 1.2 + 0.5)


def scale_points(points: Array, extent: Array | float) -> Array:
    """Scale `points`, of shape (image_count, point_count, 2), so that each image's longer dimension is `extent`."""
    size = np.ptp(points, axis=1).max(axis=1)[:, None, None]
    scaled: Array = (points - points[:, :1]) * (extent / np.maximum(size, 1e-12))
    return scaled


def center_points(points: Array, lengths: Array, image_size: int) -> Array:
    """Move each image's centre of mass to `image_size` / 2. In MNIST it is at pixel 14 of 0 to 27, not at 13.5."""
    center = (points * lengths[..., None]).sum(axis=1, keepdims=True) / lengths.sum(axis=1)[:, None, None]
    centered: Array = points - center + image_size / 2
    return centered


def resample_strokes(strokes: Strokes) -> tuple[Array, Array]:
    """Return evenly spaced `points` and their `lengths` for `rasterize_points`, from `strokes` measured in pixels."""
    arc_lengths = [np.r_[0, np.cumsum(np.hypot(*np.diff(stroke, axis=0).T))] for stroke in strokes]
    spacing = max(0.5, sum(arc_length[-1] for arc_length in arc_lengths) / MAX_RESAMPLED_POINTS)
    points, lengths = [], []
    for stroke, arc_length in zip(strokes, arc_lengths, strict=True):
        positions = np.linspace(0, arc_length[-1], 2 + int(arc_length[-1] / spacing))
        points.append(np.column_stack([np.interp(positions, arc_length, coordinates) for coordinates in stroke.T]))
        lengths.append(np.full(len(positions), positions[1]))
        lengths[-1][[0, -1]] += KERNEL_SIGMA  # rounds the ends, and makes a single point visible
    return np.concatenate(points)[None], np.concatenate(lengths)[None]


def remove_stray_dots(strokes: Strokes) -> Strokes:
    """Remove accidental strokes: those that are very small and far from all the larger ones."""
    sizes = np.array([np.ptp(stroke, axis=0).max() for stroke in strokes])
    min_size = 0.06 * sizes.max()
    main_points = np.concatenate([stroke for stroke, size in zip(strokes, sizes, strict=True) if size >= min_size])
    margin = 0.15 * np.ptp(main_points, axis=0).max()
    lower, upper = main_points.min(axis=0) - margin, main_points.max(axis=0) + margin
    return [stroke for stroke in strokes if ((lower <= stroke[0]) & (stroke[0] <= upper)).all()]


def rasterize_strokes(
    strokes: Strokes, image_size: int, character_size: float, pen_width: float, center_by_mass: bool
) -> Array:
    """Return `image_size`² uint8 pixels of one drawing, centred and scaled to `character_size` pixels."""
    strokes = remove_stray_dots(strokes)
    scaled = scale_points(np.concatenate(strokes)[None], max(character_size - pen_width, 1))[0]
    points, lengths = resample_strokes(np.split(scaled, np.cumsum([len(stroke) for stroke in strokes])[:-1]))
    if center_by_mass:
        points = center_points(points, lengths, image_size)
    else:
        points += (image_size - 1 - points.min(axis=1) - points.max(axis=1)) / 2
    pixels: Array = rasterize_points(points, lengths, pen_width, image_size)[0]
    return pixels


def rasterize_canvas(strokes: Strokes, image_size: int, pen_width: float) -> Array:
    """Return `image_size`² uint8 pixels of the unit square that holds `strokes`, without centring or scaling them."""
    points, lengths = resample_strokes([stroke * image_size - 0.5 for stroke in strokes])
    pixels: Array = rasterize_points(points, lengths, pen_width, image_size)[0]
    return pixels
