"""Removal of a form's printed line from the digits that touch it. `ruled_lines` removes those that span an image."""

import numpy as np
from scipy import ndimage

from nnstudio.handwriting.binarization import EIGHT_CONNECTIVITY
from nnstudio.handwriting.ruled_lines import MAX_SLOPE
from nnstudio.nn.arrays import Array

MIN_LENGTH = 1.4  # of a line, as a multiple of the height of the strokes that touch it
MIN_COVERAGE = 0.7  # the fraction of its connected component's width that a line spans
MAX_THICKNESS = 0.2  # as a fraction of that component's height
MAX_SLOPE_COUNT = 61


def remove_form_lines(mask: Array) -> Array:
    """Return a copy of `mask` without straight, near-horizontal lines that are connected to taller strokes."""
    labels, _ = ndimage.label(mask, EIGHT_CONNECTIVITY)
    result = mask.copy()
    for label, window in enumerate(ndimage.find_objects(labels), 1):
        component = labels[window] == label
        if component.shape[1] >= MIN_LENGTH * component.shape[0]:
            result[window] &= ~_find_line_pixels(component)
    return result


def _find_line_pixels(component: Array) -> Array:
    """Return the mask of the pixels that belong to the line alone. Strokes that cross the line are excluded."""
    height, width = component.shape
    line_rows = _fit_line(component)
    vertical_runs, _ = ndimage.label(component, [[0, 1, 0]] * 3)
    run_at_column = vertical_runs[line_rows, np.arange(width)]
    is_covered = run_at_column > 0
    run_lengths = np.bincount(vertical_runs.ravel())[run_at_column]
    thickness = np.percentile(run_lengths[is_covered], 35)
    is_long = is_covered.sum() >= max(MIN_COVERAGE * width, MIN_LENGTH * height)
    if not is_long or thickness > MAX_THICKNESS * height:
        return np.zeros_like(component)
    is_bare = is_covered & (run_lengths <= 1.25 * thickness + 0.5)
    line_pixels: Array = np.isin(vertical_runs, run_at_column[is_bare])

    # Writing lies on one side of a line. The joined crossbars of 44 have strokes on both sides.
    rows, columns = np.nonzero(component & ~line_pixels)
    if not len(rows) or 0.25 < np.mean(rows < line_rows[columns]) < 0.75:
        return np.zeros_like(component)

    part_labels, _ = ndimage.label(component & ~line_pixels, EIGHT_CONNECTIVITY)
    part_at_column = part_labels[line_rows, np.arange(width)]
    part_heights = np.array([0, *(span.stop - span.start for span, _ in ndimage.find_objects(part_labels))])

    # A digit's own bar, as in a wide 2 or 7, is short, and does not protrude on both sides of the rest of the digit.
    protrudes = columns.min() > 0.1 * width and columns.max() < 0.9 * width
    if not protrudes and width < 2.2 * height and np.count_nonzero(part_heights > 0.5 * height) < 2:
        return np.zeros_like(component)

    # A part that hardly protrudes from the line is an irregularity of the print, not a decimal point.
    line_pixels |= (part_labels > 0) & (part_heights[part_labels] <= 2 * thickness)

    # A short segment is kept where it closes a loop, as in 0, 6 or 8, or joins a digit to the end of its stroke.
    for (segment,) in ndimage.find_objects(ndimage.label(is_bare)[0]):
        if segment.start > 0 and segment.stop < width:
            left, right = part_at_column[[segment.start - 1, segment.stop]]
            is_fragment = part_heights[[left, right]].min() < 0.35 * height
            max_length = 0.5 if left == right else 0.12 if is_fragment else 0
            if left and right and segment.stop - segment.start < max_length * height:
                line_pixels[:, segment] = False
    return line_pixels


def _fit_line(component: Array) -> Array:
    """Return the row, at each column, of the straight line that covers the most pixels (a Hough transform)."""
    height, width = component.shape
    rows, columns = np.nonzero(component)
    max_drop = int(MAX_SLOPE * width) + 1
    best_count, best_rows = 0, np.zeros(width, int)
    for drop in np.linspace(-max_drop, max_drop, min(2 * max_drop + 1, MAX_SLOPE_COUNT)):
        offsets = np.rint(np.arange(width) * drop / width).astype(int) - max_drop
        counts = np.bincount(rows - offsets[columns])
        if counts.max() > best_count:
            best_count, best_rows = int(counts.max()), counts.argmax() + offsets
    line_rows: Array = np.clip(best_rows, 0, height - 1)
    return line_rows
