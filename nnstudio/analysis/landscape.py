"""A loss as a function of any two parameters, and its filled contours."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nnstudio.nn.arrays import Array

type Range = tuple[float, float]

GRID_SIZE = 140  # evaluations along each axis
LEVEL_COUNT = 14


class Landscape(NamedTuple):
    compute_losses: Callable[[Array, Array], Array]  # from values of x and of y to losses of shape (len(y), len(x))
    title: str
    x_label: str
    y_label: str
    x_range: Range  # always in view
    y_range: Range


class Surface:
    """The losses of a landscape on a grid. Levels are spaced by the square root, so they are densest at the minimum."""

    def __init__(self, landscape: Landscape, x_range: Range, y_range: Range) -> None:
        self._landscape = landscape
        self._x, self._y = np.linspace(*x_range, GRID_SIZE), np.linspace(*y_range, GRID_SIZE)
        self._losses = self._compute_finite_losses(self._x, self._y)
        self.min_loss, self.max_loss = float(self._losses.min()), float(self._losses.max())

    def convert_level_to_loss(self, level: float) -> float:
        return self.min_loss + (level / LEVEL_COUNT) ** 2 * (self.max_loss - self.min_loss)

    def find_minimum(self) -> tuple[float, float] | None:
        """Return the position of the lowest loss, or None if the edge of the grid is as low."""
        x, y, losses = self._x, self._y, self._losses
        if min(losses[[0, -1]].min(), losses[:, [0, -1]].min()) <= self.min_loss:
            return None
        for _ in range(3):  # each grid is 5 times finer
            row, column = np.unravel_index(losses.argmin(), losses.shape)
            offsets = np.linspace(-3, 3, 31)
            x, y = x[column] + offsets * (x[1] - x[0]), y[row] + offsets * (y[1] - y[0])
            losses = self._compute_finite_losses(x, y)
        row, column = np.unravel_index(losses.argmin(), losses.shape)
        return float(x[column]), float(y[row])

    def rasterize_contours(self, width: int, height: int) -> tuple[Array, Array]:
        """Return each pixel's level, and its coverage by a contour line in [0, 1]. Row 0 has the highest y."""
        fractions = (self._losses[::-1] - self.min_loss) / (self.max_loss - self.min_loss or 1)
        fractions = _resample_rows(_resample_rows(fractions.T.astype(np.float32), width).T, height)
        heights = np.sqrt(fractions.clip(0, 1)) * np.float32(LEVEL_COUNT * 0.999)
        slope_y, slope_x = np.gradient(heights)
        nearest = heights.round().clip(1, LEVEL_COUNT - 1)
        distances = np.abs(heights - nearest) / (np.sqrt(slope_x**2 + slope_y**2) + 1e-9)  # in pixels
        return np.floor(heights), (1 - distances).clip(0, 1)

    def _compute_finite_losses(self, x: Array, y: Array) -> Array:
        """Return the losses, with the highest finite one wherever the loss is undefined or infinite."""
        losses = self._landscape.compute_losses(x, y)
        is_finite = np.isfinite(losses)
        return np.where(is_finite, losses, losses[is_finite].max() if is_finite.any() else 0).clip(-1e30, 1e30)


def _resample_rows(values: Array, row_count: int) -> Array:
    """Interpolate linearly between the rows of `values`."""
    positions = np.linspace(0, len(values) - 1, row_count, dtype=np.float32)
    indices = positions.astype(np.int16).clip(max=len(values) - 2)
    rows: Array = values[indices] + (positions - indices)[:, None] * np.diff(values, axis=0)[indices]
    return rows
