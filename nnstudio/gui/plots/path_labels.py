"""Positions for the labels of paths: beside their own path, and clear of all paths and of each other."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRectF, QSizeF

from nnstudio.nn.arrays import Array

SAMPLE_COUNT, SAMPLES_PER_ANCHOR = 240, 12  # along each path
LABEL_SPACING = 9  # pixels from the anchor
MAX_USEFUL_DISTANCE = 40  # pixels; an anchor that is farther from the other paths is no clearer
DIRECTIONS = np.array([(1, -1), (1, 0), (-1, 0), (0, -1), (0, 1), (-1, 1), (1, 1), (-1, -1)])


def position_labels(
    paths: Sequence[Array], sizes: Sequence[QSizeF], frame: QRectF, obstacles: Sequence[QRectF] = ()
) -> list[QRectF]:
    """Return a rectangle within `frame` for each of `paths`, which are in pixels and of shape (point_count, 2)."""
    samples = [_resample_path(path) for path in paths]
    rects = list(obstacles)
    for index, size in enumerate(sizes):
        others = samples[:index] + samples[index + 1 :]
        anchors = samples[index][::-SAMPLES_PER_ANCHOR]  # the end comes first
        half_size = np.array(size.toTuple()) / 2
        centers = (anchors[:, None] + DIRECTIONS * (half_size + LABEL_SPACING)).reshape(-1, 2)
        low, high = frame.topLeft().toTuple() + half_size, frame.bottomRight().toTuple() - half_size

        penalties = -np.repeat(_rate_anchors(anchors, others), len(DIRECTIONS))
        penalties += np.abs(centers - centers.clip(low, high)).sum(axis=1)
        centers = centers.clip(low, high)
        penalties += 3 * _count_points_near(centers, np.concatenate(samples), half_size + 3)
        for rect in rects:
            reach = half_size + np.array(rect.size().toTuple()) / 2
            penalties += 1000 * _count_points_near(centers, np.array([rect.center().toTuple()]), reach)
        left, top = centers[penalties.argmin()] - half_size
        rects.append(QRectF(left, top, size.width(), size.height()))
    return rects[len(obstacles) :]


def _resample_path(path: Array) -> Array:
    """Return points at equal distances along `path`."""
    lengths = np.r_[0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()]
    positions = np.linspace(0, lengths[-1], SAMPLE_COUNT)
    return np.column_stack([np.interp(positions, lengths, coordinates) for coordinates in path.T])


def _rate_anchors(anchors: Array, others: Sequence[Array]) -> Array:
    """Return ratings in [0, 2]. An anchor is better far from `others`, and best at an end that is its path's alone."""
    ratings = np.ones(len(anchors))
    for other in others:
        distances = np.linalg.norm(anchors[:, None] - other, axis=2).min(axis=1)
        ratings = np.minimum(ratings, distances / MAX_USEFUL_DISTANCE)
    ratings[0] += all(np.linalg.norm(anchors[0] - other[-1]) > MAX_USEFUL_DISTANCE for other in others)
    return ratings


def _count_points_near(centers: Array, points: Array, reach: Array) -> Array:
    """Return, for each of `centers`, the number of `points` that are closer than `reach` in both x and y."""
    is_near = np.abs(centers[:, :1] - points[:, 0]) < reach[0]
    counts: Array = (is_near & (np.abs(centers[:, 1:] - points[:, 1]) < reach[1])).sum(axis=1)
    return counts
