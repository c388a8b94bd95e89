"""Conversion of the handwriting in an image to marks, one for each connected component."""

import numpy as np
from scipy import ndimage

from nnstudio.handwriting.binarization import EIGHT_CONNECTIVITY, Components, find_foreground
from nnstudio.handwriting.segmentation.form_lines import remove_form_lines
from nnstudio.handwriting.segmentation.lines import MAX_PART_DISTANCE
from nnstudio.handwriting.segmentation.marks import MAX_MARKS, Box, Character, Mark
from nnstudio.handwriting.segmentation.punctuation import find_punctuation
from nnstudio.nn.arrays import Array

MAX_SEARCH_PIXELS = 400_000  # a larger image is reduced to this area before thresholding
MAX_FRAGMENT_SIZE = 0.3  # as a fraction of the digit height; a smaller component merges with an adjacent larger one
MAX_SLICES = 8


def find_marks(image: Array) -> tuple[list[Mark], Box, bool]:
    """Return the marks, the image's edges in the marks' coordinates, and whether a form's line was removed."""
    max_size = round(max(image.shape) * np.sqrt(MAX_SEARCH_PIXELS / image.size))
    foreground = find_foreground(image, _select_text_components, min(max_size, 2000))
    if foreground is None:
        return [], Box(0, 0, 1, 1), False
    mask = remove_form_lines(foreground.mask)
    labels, _ = ndimage.label(mask, EIGHT_CONNECTIVITY)
    coordinates = ndimage.value_indices(labels, ignore_value=0).values()
    marks = [Mark(np.column_stack([columns, rows]), is_stroke=False) for rows, columns in coordinates]
    top, left = (-start * foreground.scale for start in foreground.origin)
    frame = Box(left, top, left + image.shape[1] * foreground.scale, top + len(image) * foreground.scale)
    return _merge_fragments(marks), frame, not np.array_equal(mask, foreground.mask)


def slice_character(character: Character) -> list[Mark]:
    """Split `character` into at most MAX_SLICES marks, at the columns where its vertical extent is smallest."""
    points = np.concatenate([mark.points for mark in character])
    box = Box.from_marks(character)
    columns = points[:, 0] - int(box.left)
    tops, bottoms = np.full(columns.max() + 1, box.bottom), np.full(columns.max() + 1, box.top)
    np.minimum.at(tops, columns, points[:, 1])
    np.maximum.at(bottoms, columns, points[:, 1])
    extents = ndimage.uniform_filter1d(np.maximum(bottoms - tops, 0).astype(float), 3)
    min_width = max(2, round(0.16 * box.height))
    extents[:min_width] = extents[-min_width:] = np.inf
    split_columns: list[int] = []
    while len(split_columns) < MAX_SLICES - 1 and np.isfinite(extents.min()):
        split_columns.append(column := int(extents.argmin()))
        extents[max(0, column - min_width) : column + min_width] = np.inf
    slice_indices = np.searchsorted(sorted(split_columns), columns)
    return [Mark(points[slice_indices == index], is_stroke=False) for index in np.unique(slice_indices)]


def _select_text_components(components: Components) -> Array:
    """Select the components of large weight and the smaller ones near them, but no noise or border marks."""
    heights = np.diff(components.boxes[:, 0], axis=1)[:, 0]
    is_at_border = components.touches_border & (components.compute_center_offsets()[:, 0] > 0.38)
    weights = components.weights * np.where(is_at_border, 0.02, 1)
    height = np.median(heights[weights >= 0.3 * weights.max()])
    is_major = (weights >= 0.04 * weights.max()) & (heights >= 0.35 * height) & ~is_at_border
    is_major[weights.argmax()] = True

    is_selected: Array = is_major.copy()
    starts, stops = components.boxes[:, :, 0], components.boxes[:, :, 1]
    for start, stop in zip(starts[is_major], stops[is_major], strict=True):
        row_gaps, column_gaps = np.maximum(starts - stop, start - stops).T
        is_beside = (row_gaps < 0) & (column_gaps < height)  # as a sign or a decimal point is
        is_near = np.maximum(row_gaps, column_gaps) < MAX_PART_DISTANCE * height
        is_selected |= (is_near | is_beside) & (weights > 0.01 * weights.max()) & ~is_at_border

    # A border mark that almost touches the writing is part of a digit that the image's edge crops.
    if is_at_border.any():
        neighborhood = ndimage.maximum_filter(components.create_mask(is_major), 2 * round(0.1 * height) + 1)
        is_adjacent = np.bincount(components.labels[neighborhood], minlength=len(is_selected) + 1)[1:] > 0
        is_selected |= is_at_border & is_adjacent & (components.weights > 0.01 * weights.max())
    return is_selected


def _merge_fragments(marks: list[Mark]) -> list[Mark]:
    """Merge small marks into adjacent large ones. A pencil or a dry pen leaves too many to search their groupings."""
    height = float(np.percentile([mark.box.height for mark in marks], 90))
    points_by_large_mark = {mark: [mark.points] for mark in marks if mark.box.size >= MAX_FRAGMENT_SIZE * height}
    punctuation = find_punctuation(marks) if len(marks) <= MAX_MARKS else {}
    unmerged = []
    for fragment in (mark for mark in marks if mark not in points_by_large_mark):
        nearest = min(points_by_large_mark, key=lambda mark: mark.box.measure_distance(fragment.box))
        if nearest.box.measure_distance(fragment.box) < 0.08 * height and fragment not in punctuation:
            points_by_large_mark[nearest].append(fragment.points)
        else:
            unmerged.append(fragment)
    return [Mark(np.concatenate(points), is_stroke=False) for points in points_by_large_mark.values()] + unmerged
