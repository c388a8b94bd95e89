"""The centre line of a handwritten character, as a spline from which random images are generated."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nnstudio.handwriting.rasterization import center_points, rasterize_points, scale_points
from nnstudio.nn.arrays import Array

IMAGE_SIZE = 28
CHARACTER_SIZE = 20
POINT_SPACING = 4.5  # in skeleton units; a digit is 100 units high


@dataclass(frozen=True, eq=False)
class Skeleton:
    knots: Array  # (knot_count, 2)
    spline_weights: Array  # (point_count, knot_count): `spline_weights @ knots` samples the curve through the knots
    linear_weights: Array  # likewise for the polyline through the knots, which resembles a drawing made with a mouse
    stroke_indices: Array  # for each knot
    is_connected: Array  # for each point but the last, whether the next is on the same stroke

    @classmethod
    def parse(cls, text: str) -> Skeleton:
        """Parse knots "x,y" that are separated by spaces. "|" starts a new stroke, and "!" marks a knot as a corner."""
        strokes = [stroke.split() for stroke in text.split("|")]
        tokens = [token for stroke in strokes for token in stroke]
        knots = np.array([token.rstrip("!").split(",") for token in tokens], float)
        stroke_indices = np.repeat(np.arange(len(strokes)), [len(stroke) for stroke in strokes])
        has_previous = np.r_[False, np.diff(stroke_indices) == 0, False]
        is_smooth = [has_previous[k] and has_previous[k + 1] and token[-1] != "!" for k, token in enumerate(tokens)]

        basis = np.eye(len(knots))
        spline_rows, linear_rows, point_strokes = [], [], []
        for start, end in pairwise(range(len(knots))):
            if not has_previous[end]:
                continue
            step_count = max(2, round(float(np.hypot(*(knots[end] - knots[start]))) / POINT_SPACING))
            t = np.linspace(0, 1, step_count + 1)[:, None][: step_count if has_previous[end + 1] else None]
            chord = basis[end] - basis[start]
            # A Catmull-Rom segment: the chord, plus a cubic term that matches the tangents at its two ends.
            start_tangent, end_tangent = (
                (basis[k + 1] - basis[k - 1]) / 2 if is_smooth[k] else chord for k in (start, end)
            )
            cubic_term = t * (1 - t) * ((1 - t) * (start_tangent - chord) - t * (end_tangent - chord))
            linear_rows.append(basis[start] + t * chord)
            spline_rows.append(linear_rows[-1] + cubic_term)
            point_strokes += [stroke_indices[start]] * len(t)
        return cls(knots, np.vstack(spline_rows), np.vstack(linear_rows), stroke_indices, np.diff(point_strokes) == 0)

    def to_strokes(self) -> list[Array]:
        """Return the strokes of the spline, without random variation."""
        return list(np.split(self.spline_weights @ self.knots, np.flatnonzero(~self.is_connected) + 1))

    def concatenate_right(self, right: Skeleton, spacing: float) -> Skeleton:
        """Return one skeleton in which `right` starts `spacing` units after this one ends."""
        x_offset = self.knots[:, 0].max() + spacing - right.knots[:, 0].min()
        return Skeleton(
            np.vstack([self.knots, right.knots + np.array([x_offset, 0])]),
            _create_block_diagonal(self.spline_weights, right.spline_weights),
            _create_block_diagonal(self.linear_weights, right.linear_weights),
            np.r_[self.stroke_indices, right.stroke_indices + self.stroke_indices[-1] + 1],
            np.r_[self.is_connected, False, right.is_connected],
        )

    def generate_images(self, count: int, rng: np.random.Generator) -> Array:
        """Return uint8 pixels of shape (count, IMAGE_SIZE²), each row with an independent random variation."""

        def sample_uniform(low: float, high: float) -> Array:
            return rng.uniform(low, high, (count, 1, 1))

        knots = self.knots + rng.normal(size=(count, *self.knots.shape)) * sample_uniform(1, 3.6)
        knots += rng.normal(0, 2.5, (count, self.stroke_indices[-1] + 1, 2))[:, self.stroke_indices]
        points = self.spline_weights @ knots
        points += np.clip(sample_uniform(-3, 1.5), 0, 1) * (self.linear_weights @ knots - points)
        points = ((points - self.knots.mean(axis=0)) / 100).astype(np.float32)

        # Low-frequency displacements change the proportions of the parts, and high-frequency ones simulate tremor.
        wave_count = 3
        for frequency, amplitude in ((2.6, sample_uniform(0.015, 0.06)), (14, sample_uniform(0, 1) ** 3 * 0.018)):
            wave_vectors = rng.normal(0, frequency, (count, 2, wave_count))
            phases = points @ wave_vectors + rng.uniform(0, 7, (count, 1, wave_count))
            points += np.sin(phases.astype(np.float32)) @ (rng.normal(size=(count, wave_count, 2)) * amplitude)

        x_scale = np.exp(rng.normal(0.1, 0.24, count))
        x_shear, y_shear = rng.normal(-0.1, 0.2, count), rng.normal(0, 0.13, count)
        points = points @ np.stack([x_scale, x_scale * y_shear, x_shear, np.ones(count)], axis=1).reshape(count, 2, 2)

        pen_width = sample_uniform(1.7, 2.9)
        points = scale_points(points, CHARACTER_SIZE - pen_width)
        distances = np.linalg.norm(np.diff(points, axis=1), axis=2) * self.is_connected
        lengths = (np.pad(distances, ((0, 0), (1, 0))) + np.pad(distances, ((0, 0), (0, 1)))) / 2
        points = center_points(points, lengths, IMAGE_SIZE) + rng.uniform(-0.4, 0.4, (count, 1, 2))
        return rasterize_points(points, lengths, pen_width[:, 0], IMAGE_SIZE)


def _create_block_diagonal(first: Array, second: Array) -> Array:
    upper_right, lower_left = np.zeros((len(first), second.shape[1])), np.zeros((len(second), first.shape[1]))
    return np.block([[first, upper_right], [lower_left, second]])
