"""Extraction of one character from a scan or photo, and normalisation of its size, pen width and position."""

import numpy as np
from scipy import ndimage

from nnstudio.handwriting.binarization import Components, find_bounding_slices, find_foreground
from nnstudio.handwriting.grayscale import resize_to_fit, to_uint8
from nnstudio.nn.arrays import Array

MAX_SEARCH_SIZE = 448  # the resolution, in pixels, at which an image of one character is binarised
SUPERSAMPLING = 4  # the pen width is adjusted at this multiple of the output resolution


def find_character_mask(image: Array) -> Array | None:
    """Return the mask of the character in `image`, cropped to its bounding box, or None if the image is blank."""
    foreground = find_foreground(image, _select_character_components, MAX_SEARCH_SIZE)
    return None if foreground is None else foreground.mask[find_bounding_slices(foreground.mask)]


def measure_pen_fraction(mask: Array) -> float:
    """Return the pen width as a fraction of the character's size, from area = width × perimeter / 2."""
    smoothed = ndimage.gaussian_filter(np.pad(mask, 3).astype(np.float32), 0.6)
    perimeter = np.hypot(*np.gradient(smoothed)).sum()
    return float(2 * mask.sum() / perimeter / max(mask.shape))


def transform_mask(mask: Array, matrix: Array) -> Array:
    """Return `mask` with each point (x, y) mapped to (x, y) @ `matrix`, cropped to its bounding box."""
    points = np.argwhere(mask)[:, ::-1] @ matrix
    origin, size = points.min(axis=0) - 1, np.ptp(points, axis=0) + 3
    x, y = np.meshgrid(*(start + np.arange(length) for start, length in zip(origin, size, strict=True)))
    source_x, source_y = np.moveaxis(np.stack([x, y], axis=-1) @ np.linalg.inv(matrix), -1, 0)
    coverage = ndimage.map_coordinates(mask.astype(np.float32), [source_y, source_x], order=1, mode="grid-constant")
    transformed: Array = coverage >= coverage.max() / 2
    return transformed[find_bounding_slices(transformed)]


def normalize_mask(
    mask: Array, image_size: int, character_size: float, pen_width: float, center_by_mass: bool
) -> Array:
    """Return `image_size`² uint8 pixels of the character, centred, with `character_size` and `pen_width` in pixels."""
    pen_fraction = min(measure_pen_fraction(mask), 0.4)
    size = max(1, round((character_size - pen_width) * SUPERSAMPLING / (1 - pen_fraction)))
    coverage = resize_to_fit(mask, size)
    threshold = coverage.max() * (0.5 if pen_fraction * size > 2.5 else 0.15)
    supersampled = np.pad(coverage > threshold, round((pen_width + 1) * SUPERSAMPLING))

    # A negative dilation is an erosion. It is limited, or the thinner strokes of a wide pen would disappear.
    dilation = (pen_width * SUPERSAMPLING - max(pen_fraction * size, 1)) / 2
    depth = ndimage.distance_transform_edt(supersampled)
    dilation = max(dilation, -0.4 * float(depth.max()), -0.25 * pen_fraction * size)
    signed_distance = np.where(supersampled, 0.5 - depth, ndimage.distance_transform_edt(~supersampled) - 0.5)
    intensities = ndimage.uniform_filter(np.clip(dilation - signed_distance + 0.5, 0, 1), SUPERSAMPLING + 1)

    offsets = (np.arange(image_size) - (image_size if center_by_mass else image_size - 1) / 2) * SUPERSAMPLING
    row, column = ndimage.center_of_mass(intensities) if center_by_mass else (np.array(intensities.shape) - 1) / 2
    coordinates = np.meshgrid(row + offsets, column + offsets, indexing="ij")
    return to_uint8(ndimage.map_coordinates(intensities, coordinates, order=1)).ravel()


def _select_character_components(components: Components) -> Array:
    """Select the component with the largest weight and those near it, but no noise, underline or border mark."""
    boxes = components.boxes
    is_excluded = components.touches_border & (components.compute_center_offsets().max(axis=1) > 0.38)
    heights, widths = np.diff(boxes, axis=2)[:, :, 0].T
    max_height = heights[components.weights > 0.1 * components.weights.max()].max()
    is_excluded |= (widths > 1.6 * max_height) & (heights < 0.3 * max_height)  # an underline
    weights = components.weights * np.where(is_excluded, 0.02, 1)
    relative_weights = weights / weights.max()
    is_selected: Array = np.arange(len(boxes)) == weights.argmax()
    while True:
        start, stop = boxes[is_selected, :, 0].min(axis=0), boxes[is_selected, :, 1].max(axis=0)
        distances = np.maximum(boxes[:, :, 0] - stop, start - boxes[:, :, 1]).max(axis=1) / (stop - start).max()
        is_near = ((distances < 0.08) & (relative_weights > 0.025)) | ((distances < 0.4) & (relative_weights > 0.12))
        is_added = is_near & ~is_selected & ~is_excluded
        if not is_added.any():
            return is_selected
        is_selected |= is_added
