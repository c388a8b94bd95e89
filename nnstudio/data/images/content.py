"""Tests of what images show: colour or only grey, and writing or objects. Their values are in [0, 1]."""

from collections.abc import Callable, Sequence

import numpy as np

from nnstudio.data.images.background import measure_border_intensity
from nnstudio.data.images.channels import convert_to_grayscale
from nnstudio.nn.arrays import Array

MIN_CHROMA = 0.08  # the difference between a pixel's channels from which it is not grey
MIN_HANDWRITING_SIZE, MIN_HANDWRITING_FRACTION = 16, 0.6
MAX_PAPER_HUE_DEVIATION, MAX_INK_FRACTION = 0.05, 0.25  # a difference of log ratios; a fraction of the pixels
MAX_PEN_FRACTION, MIN_OBJECT_THICKNESS = 0.2, 0.22  # widths, as fractions of the foreground's longer dimension


def have_color(images: Sequence[Array]) -> bool:
    """Return whether RGB `images` have colour, rather than being greyscale images that are stored as RGB."""
    return bool(np.mean([np.mean(np.ptp(image, axis=2) > MIN_CHROMA) > 0.005 for image in images]) >= 0.04)


def are_handwriting(thumbnails: Sequence[Array], load_grayscale: Callable[[int], Array] | None = None) -> bool:
    """Return whether most of the RGB `thumbnails` show thin strokes on a plain background, whatever their colours.

    `load_grayscale(index)` returns an image at full size, since a thumbnail may lose thin strokes.
    """
    grayscales = list(map(convert_to_grayscale, thumbnails))
    min_count = MIN_HANDWRITING_FRACTION * len(thumbnails)
    indices = [index for index, image in enumerate(grayscales) if _measure_background_fraction(image) > 0.55]
    if len(indices) < min_count:
        return False
    indices = [index for index in indices if not _is_scene(thumbnails[index])]
    images = map(load_grayscale or grayscales.__getitem__, indices)
    return len(indices) >= min_count and sum(map(has_thin_strokes, images)) >= min_count


def has_thin_strokes(image: Array) -> bool:
    """Return whether a greyscale `image` has thin strokes or outlines on a mostly uniform background."""
    from nnstudio.handwriting.normalization import find_character_mask, measure_pen_fraction  # imports SciPy

    if _measure_background_fraction(image) <= 0.62:
        return False
    mask = find_character_mask(image)
    return bool(mask is not None and measure_pen_fraction(mask) < MAX_PEN_FRACTION and mask.mean() < 0.55)


def is_class_shown_by_color(images: Sequence[Array], labels: Sequence[object] | Array) -> bool:
    """Return whether the foreground colours of RGB `images` differ, and the nearest one mostly has the same label."""
    if len(labels) < 8:
        return False
    colors = np.array([image[_find_foreground(image)].mean(axis=0) for image in images])
    chromas = colors - colors.mean(axis=1, keepdims=True)
    distances = np.linalg.norm(chromas[:, None] - chromas, axis=2)
    np.fill_diagonal(distances, np.inf)
    is_same_class = np.equal.outer(*[np.unique(np.asarray(labels), return_inverse=True)[1]] * 2)
    nearest_same, nearest_other = (
        np.where(mask, distances, np.inf).min(axis=1) for mask in (is_same_class, ~is_same_class)
    )
    is_comparable = np.isfinite(nearest_same) & np.isfinite(nearest_other)
    return bool(is_comparable.any() and np.mean((nearest_other > 2 * nearest_same + MIN_CHROMA)[is_comparable]) >= 0.7)


def _measure_background_fraction(image: Array) -> float:
    return float(np.mean(np.abs(image - measure_border_intensity(image)) < 0.15))


def _measure_background_color(image: Array) -> Array:
    return measure_border_intensity(np.moveaxis(image, -1, 0))


def _find_foreground(image: Array) -> Array:
    """Return a mask of the pixels that differ from the border's colour. It is never empty."""
    contrasts = np.abs(image - _measure_background_color(image)).max(axis=2)
    is_foreground: Array = contrasts >= min(max(0.12, 0.3 * contrasts.max()), contrasts.max())
    return is_foreground


def _is_scene(image: Array) -> bool:
    """Return whether an RGB `image` has many hues or a solid object. Paper has one hue, however it is lit."""
    hues = np.log((image + 0.1) / (image.mean(axis=2, keepdims=True) + 0.1))
    deviations = np.abs(hues - np.median(hues, axis=(0, 1))).max(axis=2)
    return bool(np.mean(deviations > MAX_PAPER_HUE_DEVIATION) > MAX_INK_FRACTION) or _has_solid_object(image)


def _has_solid_object(image: Array) -> bool:
    """Return whether the largest foreground region of an RGB `image` is too thick for a stroke, and is no shadow."""
    from scipy import ndimage

    from nnstudio.handwriting.normalization import measure_pen_fraction

    labels, _ = ndimage.label(_find_foreground(image), np.ones((3, 3)))
    label = np.bincount(labels.ravel())[1:].argmax() + 1
    region = labels == label
    colors = np.array([image[region].mean(axis=0), _measure_background_color(image)]) + 0.05
    has_background_hue = np.ptp(np.log(colors[0] / colors[1])) < 0.2
    is_shadow = has_background_hue and region.sum() > region[1:-1, 1:-1].sum()  # it reaches the border
    if is_shadow or region.mean() < 0.02:
        return False
    return measure_pen_fraction(region[ndimage.find_objects(labels)[label - 1]]) > MIN_OBJECT_THICKNESS
