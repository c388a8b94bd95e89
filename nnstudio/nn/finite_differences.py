"""Estimates of a gradient that need only the function's values."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nnstudio.nn.arrays import Array

MAX_CHECKED_ENTRIES = 48  # of one array; the others are checked together, along random directions
FINE_STEP, COARSE_STEP = 1e-6, 2e-3  # the second is for a function that rounds to float32 internally
FINE_TOLERANCE, COARSE_TOLERANCE = 1e-5, 2e-3  # relative


def estimate_gradient(compute_loss: Callable[[], float], values: Array, step: float = FINE_STEP) -> Array:
    """Return (C(v + step) − C(v − step)) / (2 step) for each entry v of the float64 array `values`.

    `compute_loss` must read `values`, whose entries are changed in place and then restored.
    """
    gradient = np.empty_like(values)
    for index, value in np.ndenumerate(values.copy()):
        values[index] = value + step
        upper_loss = compute_loss()
        values[index] = value - step
        gradient[index] = (upper_loss - compute_loss()) / (2 * step)
        values[index] = value
    return gradient


@dataclass(frozen=True)
class GradientSample:
    """Estimates of some entries of a gradient."""

    indices: tuple[Array, ...]  # one array for each axis
    terms: Array  # (entry_count, batch_size): each example's part of each entry
    tolerances: Array  # (entry_count,)

    @property
    def expected(self) -> Array:
        return np.asarray(self.terms.sum(axis=1))

    def select_entries(self, gradient: Array) -> Array:
        return np.asarray(np.atleast_1d(gradient)[self.indices])

    def find_mismatches(self, entries: Array) -> Array:
        """Return the positions in the sample at which `entries` differ from the estimates, or are NaN."""
        return np.flatnonzero(~(np.abs(entries - self.expected) <= self.tolerances))


class FiniteDifferences:
    """`compute_losses` returns each example's loss, and must read the float64 array `values`."""

    def __init__(self, compute_losses: Callable[[], Array], values: Array, rng: np.random.Generator) -> None:
        self._compute_losses, self._values, self._rng = compute_losses, np.atleast_1d(values), rng
        self._losses = compute_losses()
        # Over a tiny step a smooth function is straight, so the bend that remains is rounding error.
        self._step = FINE_STEP
        bends = [self._differentiate(..., rng.normal(size=self._values.shape))[1] for _ in range(5)]
        scale = np.abs(self._losses).sum() + 1e-3
        noise = float(np.median(bends)) * FINE_STEP
        is_coarse = 1e-9 * scale < noise < 1e-5 * scale
        self._step, self._tolerance = (COARSE_STEP, COARSE_TOLERANCE) if is_coarse else (FINE_STEP, FINE_TOLERANCE)
        self._min_error = (10 * noise if is_coarse else 1e-13 * scale) / self._step

    def sample_gradient(self, actual: Array) -> GradientSample:
        """Estimate every entry or, of a large array, a random few and the one in which `actual` is most suspect."""
        actual, size = np.atleast_1d(actual), self._values.size
        positions = np.arange(size)
        if size > MAX_CHECKED_ENTRIES:
            chosen = [*self._rng.choice(size, MAX_CHECKED_ENTRIES, replace=False), np.abs(actual).argmax()]
            positions = np.unique([*chosen, self._find_suspect_entry(actual)])
        indices = np.unravel_index(positions, actual.shape)
        terms, bends = zip(*(self._differentiate(index, 1.0) for index in zip(*indices, strict=True)), strict=True)
        return GradientSample(indices, np.array(terms), self._compute_tolerance(np.sum(terms, axis=1), np.array(bends)))

    def _find_suspect_entry(self, actual: Array) -> int:
        """Bisect towards the entry that contributes most to the error of a directional derivative."""
        signs, start, stop = self._rng.choice([-1.0, 1.0], actual.size), 0, actual.size

        def measure_error(start: int, stop: int) -> float:
            direction = np.zeros(actual.size)
            direction[start:stop] = signs[start:stop] / np.sqrt(stop - start)
            terms, _ = self._differentiate(..., direction.reshape(actual.shape))
            return float(abs(terms.sum() - actual.ravel() @ direction) * np.sqrt(stop - start))

        while stop - start > 1:
            middle = (start + stop) // 2
            start, stop = (
                (start, middle) if measure_error(start, middle) > measure_error(middle, stop) else (middle, stop)
            )
        return start

    def _compute_tolerance(self, expected: Array, bends: Array) -> Array:
        """At a kink, such as ReLU's, any value between the two one-sided derivatives is right."""
        return np.asarray(self._tolerance * np.abs(expected) + self._min_error + bends)

    def _differentiate(self, index: object, direction: Array | float) -> tuple[Array, float]:
        """Return each example's derivative along `direction`, and how much the two one-sided derivatives differ."""
        original = self._values[index].copy()
        self._values[index] = original + self._step * direction
        upper = self._compute_losses()
        self._values[index] = original - self._step * direction
        lower = self._compute_losses()
        self._values[index] = original
        return (upper - lower) / (2 * self._step), float(np.abs(upper + lower - 2 * self._losses).sum()) / self._step
