"""Removal of nearly straight lines that span a whole image: those of ruled or squared paper, and creases."""

import numpy as np
from scipy import ndimage

from nnstudio.nn.arrays import Array

MAX_SLOPE = 0.14  # of the lines in a skewed photo of a page
SAMPLE_COUNT = 50  # columns at which each candidate line is sampled
MAX_RELATIVE_CONTRAST = 0.6  # relative to the image's maximum; a darker line may be a stroke


def remove_ruled_lines(contrast: Array) -> Array:
    """Return `contrast`, of shape (height, width), minus that of its horizontal and vertical lines."""
    horizontal, vertical = _estimate_horizontal_lines(contrast), _estimate_horizontal_lines(contrast.T).T
    residual: Array = contrast - np.maximum(horizontal, vertical)
    # A single line with no other foreground is the character itself.
    cross_sections = horizontal[:, horizontal.shape[1] // 2], vertical[len(vertical) // 2]
    line_count = sum(ndimage.label(section > contrast.max() / 3)[1] for section in cross_sections)
    return contrast if residual.max() < 0.5 * contrast.max() and line_count < 2 else residual


def _estimate_horizontal_lines(contrast: Array) -> Array:
    """Return, at each pixel, the contrast of any line that passes through it from the left border to the right."""
    height, width = contrast.shape
    tolerance, max_contrast = max(3, min(height, width) // 30), contrast.max()
    dilated = ndimage.maximum_filter1d(contrast, tolerance, axis=0)
    columns = np.linspace(0, width - 1, SAMPLE_COUNT).astype(int)
    rows, column_offsets = np.arange(height)[:, None], np.arange(width) - width / 2
    lines = np.zeros_like(contrast)
    max_slope_index = min(12, int(MAX_SLOPE * width / tolerance))
    for slope_index in range(-max_slope_index, max_slope_index + 1):
        row_offsets = np.rint(column_offsets * slope_index * tolerance / width).astype(int)
        samples = dilated[np.clip(rows + row_offsets[columns], 0, height - 1), columns]
        line_contrast = np.percentile(samples, 8, axis=1)
        # A dark line along the image's shorter dimension may be a stroke of a tightly cropped digit.
        may_be_stroke = height > (0.8 if slope_index else 1.4) * width
        ends_before_border = samples[:, [0, -1]].min(axis=1) < line_contrast / 4
        is_dark = line_contrast > MAX_RELATIVE_CONTRAST * max_contrast
        line_contrast[is_dark & (may_be_stroke | ends_before_border)] = 0
        if line_contrast.max() > 0.1 * max_contrast or slope_index == 0:
            np.maximum(lines, line_contrast[np.clip(rows - row_offsets, 0, height - 1)], out=lines)
    return lines
