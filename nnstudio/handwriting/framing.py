"""The aspect ratio and slant of characters that fill their image, as in optdigits, USPS and Semeion.

These datasets were deslanted, scaled to a common width, or both. A new drawing needs the same transformation.
"""

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from nnstudio.nn.arrays import Array

# Statistics of digits whose proportions were not normalised. IQR is the interquartile range.
MNIST_ASPECT_RATIO = 0.75
MNIST_LOG_ASPECT_RATIO_IQR = 0.4
MNIST_SLANT_IQR = 0.39

MAX_HORIZONTAL_SCALE = 2.0  # without a limit, a 1 of a single stroke would fill the image


class Framing(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    aspect_ratio: float = Field(gt=0, le=10)  # the median of width / height
    aspect_ratio_variation: float = Field(ge=0, le=1)  # its IQR, as a fraction of MNIST's
    slant: float = Field(ge=-5, le=5)  # the median slope of x against y
    slant_variation: float = Field(ge=0, le=1)  # its IQR, as a fraction of MNIST's

    @classmethod
    def from_masks(cls, masks: Array) -> Framing:
        """Measure boolean `masks` of shape (image_count, height, width), none of which is blank."""
        characters = [np.argwhere(mask)[:, ::-1].astype(float) for mask in masks]
        log_ratios = np.log([(np.ptp(points[:, 0]) + 1) / (np.ptp(points[:, 1]) + 1) for points in characters])
        slants = np.array([_measure_slant(points) for points in characters])
        return cls(
            aspect_ratio=float(np.clip(np.exp(np.median(log_ratios)), 0.1, 10)),
            aspect_ratio_variation=min(1, _compute_iqr(log_ratios) / MNIST_LOG_ASPECT_RATIO_IQR),
            slant=float(np.median(slants)),
            slant_variation=min(1, _compute_iqr(slants) / MNIST_SLANT_IQR),
        )

    def compute_matrix(self, points: Array) -> Array:
        """Return the 2×2 matrix for which `points @ matrix` has this framing. `points` are evenly spaced (x, y)."""
        shear = (self.slant - _measure_slant(points)) * (1 - self.slant_variation)
        ratio = max(np.ptp(points[:, 0] + shear * points[:, 1]) / max(np.ptp(points[:, 1]), 1e-9), 0.01)
        target_ratio = min(1, self.aspect_ratio * (ratio / MNIST_ASPECT_RATIO) ** self.aspect_ratio_variation)
        scale = np.clip(target_ratio / ratio, 1 / MAX_HORIZONTAL_SCALE, MAX_HORIZONTAL_SCALE)
        return np.array([[scale, 0], [scale * shear, 1]])


def _measure_slant(points: Array) -> float:
    x, y = (points - points.mean(axis=0)).T
    return float(np.clip(x @ y / max(y @ y, 1e-9), -1, 1))


def _compute_iqr(values: Array) -> float:
    return float(np.subtract(*np.percentile(values, [75, 25])))
