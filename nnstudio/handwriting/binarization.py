"""Separation of handwriting from the background of a scan or photo, despite shadows, noise and ruled lines."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from nnstudio.handwriting.grayscale import resize_to_fit
from nnstudio.handwriting.ruled_lines import remove_ruled_lines
from nnstudio.nn.arrays import Array

MIN_SEARCH_SIZE = 112  # a smaller image is enlarged to this size before thresholding
EIGHT_CONNECTIVITY = np.ones((3, 3), bool)


@dataclass(frozen=True, eq=False)
class Components:
    """The connected components of a thresholded image."""

    labels: Array  # (height, width): 0 for the background, and 1 + its index for each component
    weights: Array  # each component's sum of squared contrast; 0 if all of it is faint, as show-through is

    @cached_property
    def boxes(self) -> Array:
        """The bounding boxes, indexed by [component, row or column, start or stop]."""
        return np.array([[[span.start, span.stop] for span in pair] for pair in ndimage.find_objects(self.labels)])

    @cached_property
    def touches_border(self) -> Array:
        is_touching: Array = ((self.boxes[:, :, 0] == 0) | (self.boxes[:, :, 1] == self.labels.shape)).any(axis=1)
        return is_touching

    def compute_center_offsets(self) -> Array:
        """Return each component's (vertical, horizontal) offset, from 0 at the image's centre to 0.5 at its border."""
        offsets: Array = np.abs(self.boxes.mean(axis=2) / self.labels.shape - 0.5)
        return offsets

    def create_mask(self, is_selected: Array) -> Array:
        """Return the mask of the pixels of the components for which `is_selected` is True."""
        mask: Array = np.r_[False, is_selected][self.labels]
        return mask


ComponentSelector = Callable[[Components], Array]  # returns, for each component, whether it is handwriting


@dataclass(frozen=True, eq=False)
class Foreground:
    mask: Array
    scale: float  # mask pixels per image pixel
    origin: tuple[int, int] = (0, 0)  # the image row and column of mask[0, 0]


def find_foreground(image: Array, select_components: ComponentSelector, max_size: int) -> Foreground | None:
    """Binarise `image` at a resolution of at most `max_size` pixels. Return None if it is blank."""
    mask = _binarize_image(image, select_components, max_size)
    if mask is None:
        return None
    rows, columns = find_bounding_slices(mask)
    size = max(rows.stop - rows.start, columns.stop - columns.start)
    reduction = max(image.shape) / max(mask.shape)
    if reduction > 1 and size < max(mask.shape) / 4:  # small writing on a large page: repeat on a crop
        row_range, column_range = (
            slice(max(0, int((span.start - size / 2 - 2) * reduction)), int((span.stop + size / 2 + 2) * reduction))
            for span in (rows, columns)
        )
        crop = image[row_range, column_range]
        if (crop_mask := _binarize_image(crop, select_components, max_size)) is not None:
            return Foreground(crop_mask, max(crop_mask.shape) / max(crop.shape), (row_range.start, column_range.start))
    return Foreground(mask, 1 / reduction)


def find_bounding_slices(mask: Array) -> tuple[slice, slice]:
    rows, columns = ndimage.find_objects(mask.astype(np.uint8))[0]
    return rows, columns


def _binarize_image(image: Array, select_components: ComponentSelector, max_size: int) -> Array | None:
    image = resize_to_fit(image, int(np.clip(max(image.shape), MIN_SEARCH_SIZE, max_size)))
    if min(image.shape) < 3:
        return None
    image = ndimage.gaussian_filter(image, 0.7)
    window_size = min(max(image.shape) // 4, min(image.shape) // 2 + 1) | 1

    image, background = _normalize_polarity(image, window_size)
    mask = _threshold_foreground(image, background, select_components)
    if mask is not None and _is_tightly_cropped(mask):
        # Strokes along the border were estimated as dark background. Repeat with light padding.
        background = _estimate_background(image, window_size, pad_value=float(np.percentile(image, 75)))
        mask = _threshold_foreground(image, background, select_components)
    return mask


def _normalize_polarity(image: Array, window_size: int) -> tuple[Array, Array]:
    """Return whichever of `image` and its negative is dark on light, and the background of that.

    A morphological closing removes dark lines and keeps shadows. With the wrong polarity it removes no line, so the
    background with the lower total variation has the right one. If the two are similar, as when the edge of a desk
    dominates, the closing that changes the image less is right: the wrong one fills the space between the lines.
    """
    candidates = [(candidate, _estimate_background(candidate, window_size)) for candidate in (image, 1 - image)]
    variations = [
        float(np.abs(np.diff(background, axis=0)).sum() + np.abs(np.diff(background, axis=1)).sum())
        for _, background in candidates
    ]
    if min(variations) < 0.7 * max(variations):
        return candidates[int(np.argmin(variations))]
    return min(candidates, key=lambda pair: float((pair[1] - pair[0]).sum()))


def _estimate_background(image: Array, window_size: int, pad_value: float | None = None) -> Array:
    """Return the morphological closing of `image`, padded with `pad_value`, or with its edge values if that is None."""
    margin = window_size // 2 + 1
    padded = np.pad(image, margin, "edge") if pad_value is None else np.pad(image, margin, constant_values=pad_value)
    background: Array = ndimage.grey_closing(padded, window_size)[margin:-margin, margin:-margin]
    return background


def _is_tightly_cropped(mask: Array) -> bool:
    spans = list(zip(find_bounding_slices(mask), mask.shape, strict=True))
    touches_border = any(span.start == 0 or span.stop == length for span, length in spans)
    return touches_border and all(span.stop - span.start > 0.55 * length for span, length in spans)


def _threshold_foreground(image: Array, background: Array, select_components: ComponentSelector) -> Array | None:
    contrast = (background - image) / (background + 0.1)  # a shadow scales foreground and background equally
    noise_level = float(np.subtract(*np.percentile(contrast[::2, ::2], [45, 5])))
    contrast -= np.median(contrast[::2, ::2]) if noise_level > 0.002 else 0
    contrast = remove_ruled_lines(contrast)
    components = _find_components(contrast, noise_level)
    if components and (is_artifact := _find_border_artifacts(components)).any():
        # An artefact that is darker than the strokes raises the threshold above them, so repeat without it.
        artifact_mask = ndimage.maximum_filter(components.create_mask(is_artifact), max(contrast.shape) // 40 + 3)
        components = _find_components(contrast * ~artifact_mask, noise_level) or components
    return components.create_mask(select_components(components)) if components else None


def _find_components(contrast: Array, noise_level: float) -> Components | None:
    """Apply hysteresis thresholding: faint pixels have weight only in a component that also has strong ones."""
    max_contrast = float(np.partition(contrast, -12, axis=None)[-12])
    if max_contrast < max(0.012, 4.5 * min(noise_level, 0.08)):
        return None
    low_threshold = max(0.33 * max_contrast, 2.5 * min(noise_level, max_contrast / 6))
    labels, component_count = ndimage.label(contrast > low_threshold, EIGHT_CONNECTIVITY)
    weights = np.bincount(labels.ravel(), np.square(contrast).ravel(), component_count + 1)
    is_strong = np.bincount(labels[contrast > 0.5 * max_contrast], minlength=component_count + 1) > 0
    return Components(labels, (weights * is_strong)[1:])


def _find_border_artifacts(components: Components) -> Array:
    """Return which components enter from the border and are not writing: a thumb, or the edge of a page or desk."""
    image_shape = components.labels.shape
    sizes = np.diff(components.boxes, axis=2)[:, :, 0]
    areas = np.bincount(components.labels.ravel())[1:]
    center_offsets = components.compute_center_offsets()
    is_solid = (areas > 0.4 * sizes.prod(axis=1)) & (sizes.min(axis=1) > 0.06 * max(image_shape))
    is_solid &= sizes.max(axis=1) < 4 * sizes.min(axis=1)
    is_tall, is_wide = (sizes > 0.3 * max(image_shape)).T
    is_at_top_or_bottom, is_at_left_or_right = (center_offsets > 0.38).T
    is_along_border = (is_wide & is_at_top_or_bottom) | (is_tall & is_at_left_or_right)
    is_off_center = center_offsets.max(axis=1) > 0.25
    is_small = (sizes < 0.6 * np.array(image_shape)).all(axis=1)
    is_artifact: Array = components.touches_border & ((is_solid & is_off_center & is_small) | is_along_border)
    return is_artifact
