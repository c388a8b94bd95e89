"""Detection of the background of a set of images, from the pixels along their borders."""

from typing import Literal

import numpy as np

from nnstudio.data.examples import Examples
from nnstudio.nn.arrays import Array

Background = Literal["dark", "light", "varied"]


def detect_background(examples: Examples) -> Background:
    return classify_background(measure_border_intensity(examples.take_sample(300).images / 255))


def classify_background(border_intensities: Array) -> Background:
    """Return "dark" or "light" if that describes at least 80% of `border_intensities`, which are in [0, 1]."""
    if np.mean(border_intensities < 0.3) >= 0.8:
        return "dark"
    return "light" if np.mean(border_intensities > 0.6) >= 0.8 else "varied"


def measure_border_intensity(images: Array) -> Array:
    """Return the median of the border pixels of each image. `images` has shape (…, height, width)."""
    edges = [images[..., 0, :], images[..., -1, :], images[..., :, 0], images[..., :, -1]]
    intensity: Array = np.median(np.concatenate(edges, axis=-1), axis=-1)
    return intensity
