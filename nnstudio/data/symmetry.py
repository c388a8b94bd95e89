"""Tests of whether flipping or shifting training images would destroy what distinguishes their classes."""

import re

import numpy as np

from nnstudio.data.examples import Examples
from nnstudio.nn.arrays import Array

DIRECTION_PATTERN = re.compile("(?<![a-z])(left|right|east|west)|(left|right)$|clockwise")
MAX_SAMPLE_SIZE, MAX_SAMPLE_VALUES, MAX_ANALYZED_SIZE = 1000, 30_000_000, 48
ORIENTATION_COUNT, POSITION_GRID_SIZE = 8, 4
CELL_CENTERS = np.array([-1.2, 0, 1.2], np.float32)  # in standard deviations from the centroid of an image's edges
MAX_POSITION_VARIANCE_FRACTION = 0.5


def find_unsafe_augmentations(training: Examples) -> frozenset[str]:
    """Return which of "random_flip" and "random_shift" could change the targets of the images in `training`."""
    if not training.classes:  # an amount may be a position or an angle
        return frozenset({"random_flip", "random_shift"})
    sample = training.take_sample(min(MAX_SAMPLE_SIZE, MAX_SAMPLE_VALUES // training.inputs.shape[1]))
    images = _reduce_images(sample)
    has_direction_names = any(DIRECTION_PATTERN.search(name.lower()) for name in training.classes)
    is_unsafe = {
        "random_flip": has_direction_names or _are_classes_oriented(images, sample.targets),
        "random_shift": _are_classes_positions(images, sample.targets),
    }
    return frozenset(name for name in is_unsafe if is_unsafe[name])


def _reduce_images(examples: Examples) -> Array:
    """Return float32 images of shape (image_count, channels, height, width), reduced by averaging blocks."""
    height, width = examples.images.shape[1:3]
    step = min(-(-max(height, width) // MAX_ANALYZED_SIZE), height // 2, width // 2)
    images = examples.inputs.reshape(len(examples), -1, height, width)[..., : height // step * step, :]
    blocks = images[..., : width // step * step].reshape(len(examples), -1, height // step, step, width // step, step)
    reduced: Array = blocks.mean(axis=(3, 5), dtype=np.float32)
    return reduced


def _are_classes_oriented(images: Array, targets: Array) -> bool:
    """Return whether the other images of its class show if an image was mirrored, far more often than chance would.

    The mirror image is then either of another class, as with arrows, or unlike any that the network will be given.
    """
    counts = np.bincount(targets)
    for original, mirrored in zip(_extract_features(images), _extract_features(images[..., ::-1]), strict=True):
        asymmetry = original - mirrored
        asymmetry /= np.sqrt(np.square(asymmetry).mean(axis=0)) + 0.1 * np.abs(asymmetry).mean() + 1e-3
        class_sums = np.zeros((len(counts), asymmetry.shape[1]))
        np.add.at(class_sums, targets, asymmetry)
        agrees = np.vecdot(asymmetry, class_sums[targets] - asymmetry) > 1e-3
        if agrees.mean() >= min(1, 0.5 + max(0.15, 1.3 / np.sqrt(len(targets)))):
            return True
        min_agreements = np.minimum(1, 0.5 + np.maximum(0.25, 1.8 / np.sqrt(np.maximum(counts, 1))))
        if ((np.bincount(targets, agrees) >= min_agreements * counts) & (counts >= 8)).any():
            return True
    return False


def _are_classes_positions(images: Array, targets: Array) -> bool:
    """Return whether the class explains most of the variance of the horizontal or the vertical centroid of edges."""
    strengths, _ = _find_edges(images)
    counts = np.bincount(targets)
    degrees_of_freedom = max(1, len(targets) - np.count_nonzero(counts))
    for profiles in (strengths.sum(axis=1), strengths.sum(axis=2)):
        centroids = profiles @ np.linspace(0, 1, profiles.shape[1])
        residuals = centroids - np.bincount(targets, centroids)[targets] / counts[targets]
        if np.square(residuals).sum() / degrees_of_freedom < (1 - MAX_POSITION_VARIANCE_FRACTION) * centroids.var():
            return True
    return False


def _find_edges(images: Array) -> tuple[Array, Array]:
    """Return each pixel's edge strength, which sums to 1 in an image, and its gradient's angle from 0 to π."""
    dy, dx = np.gradient(images, axis=(2, 3))
    xx, yy, xy = (np.sum(product, axis=1) for product in (dx * dx, dy * dy, dx * dy))
    strengths = np.maximum(xx + yy - 2 * (xx + yy).mean(axis=(1, 2), keepdims=True), 0)  # which removes most noise
    return strengths / (strengths.sum(axis=(1, 2), keepdims=True) + 1e-6), np.arctan2(2 * xy, xx - yy) / 2 % np.pi


def _extract_features(images: Array) -> list[Array]:
    """Return three descriptions with a row for each image: where its colours are, where its edges are, and their shape.

    The last is a histogram of edge angles in cells around their centroid, so it ignores position, size and colour.
    """
    rows, columns = map(_create_pooling_matrix, images.shape[2:])
    colors = rows @ images @ columns.T / 255
    strengths, angles = _find_edges(images)
    row_weights, column_weights = (_compute_cell_weights(strengths.sum(axis=axis)) for axis in (2, 1))
    histograms = [
        row_weights @ (strengths * np.maximum(np.cos(2 * (angles - angle)), 0) ** 2) @ column_weights.mT
        for angle in np.arange(ORIENTATION_COUNT, dtype=np.float32) * (np.pi / ORIENTATION_COUNT)
    ]
    descriptions = colors, np.sqrt(rows @ strengths @ columns.T), np.sqrt(np.hstack(histograms))
    return [description.reshape(len(images), -1) for description in descriptions]


def _create_pooling_matrix(length: int) -> Array:
    """Return weights of shape (POSITION_GRID_SIZE, length) that average evenly spaced, overlapping windows."""
    offsets = np.linspace(0, 1, POSITION_GRID_SIZE)[:, None] - np.linspace(0, 1, length)
    weights: Array = np.exp(-np.square(offsets * POSITION_GRID_SIZE), dtype=np.float32)
    return weights / weights.sum(axis=1, keepdims=True)


def _compute_cell_weights(profiles: Array) -> Array:
    """Return weights of shape (image_count, cell_count, length), for edge strengths that are summed along one axis."""
    positions = np.arange(profiles.shape[1], dtype=np.float32)
    offsets = positions - (profiles @ positions)[:, None]
    scores = offsets / np.sqrt(np.vecdot(profiles, offsets**2) + 0.25)[:, None]
    weights: Array = np.exp(-np.square(scores[:, None] - CELL_CENTERS[:, None]))
    return weights
