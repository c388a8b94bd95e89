"""Rendering of a character, given as strokes or as a mask, in the style of a dataset's images."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from nnstudio.handwriting.framing import Framing
from nnstudio.handwriting.grayscale import resize_image, to_uint8
from nnstudio.handwriting.rasterization import (
    Strokes,
    rasterize_canvas,
    rasterize_strokes,
    remove_stray_dots,
    resample_strokes,
)
from nnstudio.handwriting.segmentation.marks import Character, create_character_mask
from nnstudio.nn.arrays import Array

FRAMING_SIZE = 48  # smaller images with a `Framing` are measured and rendered at this size
BLUR_NEIGHBOR_WEIGHT = 0.107  # of a three-tap Gaussian kernel with σ = 0.5 pixels


@dataclass(frozen=True)
class CharacterRenderer:
    """Each image that it returns is a flat array of `image_size`² uint8 pixels."""

    image_size: int
    character_fraction: float  # a character's longer dimension, as a fraction of `image_size`
    pen_fraction: float  # the pen width, as a fraction of `image_size`
    centers_by_mass: bool  # otherwise the bounding box is centred
    framing: Framing | None
    is_blurred: bool
    is_inverted: bool  # dark on light

    def create_blank(self) -> Array:
        return self._apply_polarity(np.zeros(self.image_size**2, np.uint8))

    def render_strokes(self, strokes: Strokes) -> Array:
        """Render a drawing of any size and position. Without strokes, all pixels are 0."""
        if not strokes:
            return np.zeros(self.image_size**2, np.uint8)
        if self.framing:
            strokes = remove_stray_dots(strokes)
            size = max(float(np.ptp(np.concatenate(strokes), axis=0).max()), 1e-9)
            points, _ = resample_strokes([stroke * FRAMING_SIZE / size for stroke in strokes])
            matrix = self.framing.compute_matrix(points[0])
            strokes = [stroke @ matrix for stroke in strokes]
        return self._finish_image(rasterize_strokes(strokes, *self._geometry))

    def render_mask(self, mask: Array) -> Array:
        """Render a character's boolean `mask`, which is cropped to its bounding box."""
        from nnstudio.handwriting.normalization import normalize_mask, transform_mask  # imports SciPy

        if self.framing:
            mask = transform_mask(mask, self.framing.compute_matrix(np.argwhere(mask)[:, ::-1].astype(float)))
        return self._finish_image(normalize_mask(mask, *self._geometry))

    def render_characters(self, characters: Sequence[Character]) -> Array:
        """Return one row of pixels for each of the `characters` of a segmentation."""
        return np.array([self._render_character(character) for character in characters])

    def overlay_strokes(self, pixels: Array, strokes: Strokes) -> Array:
        """Return `pixels` with `strokes` drawn over them, neither centred nor scaled. The image is the unit square."""
        if not strokes:
            return pixels
        overlay = rasterize_canvas(strokes, self.image_size, self.pen_fraction * self.image_size)
        return np.minimum(pixels, 255 - overlay) if self.is_inverted else np.maximum(pixels, overlay)

    @property
    def _geometry(self) -> tuple[int, float, float, bool]:
        """The arguments `image_size`, `character_size`, `pen_width` and `center_by_mass`, in pixels."""
        size = max(self.image_size, FRAMING_SIZE) if self.framing else self.image_size
        return size, self.character_fraction * size, self.pen_fraction * size, self.centers_by_mass

    def _render_character(self, character: Character) -> Array:
        if character[0].is_stroke:
            return self.render_strokes([mark.points for mark in character])
        return self.render_mask(create_character_mask(character))

    def _finish_image(self, pixels: Array) -> Array:
        """Reduce `pixels` to `image_size` if they were rendered larger, and apply the blur and the polarity."""
        size = self.image_size
        if len(pixels) > size**2:
            pixels = to_uint8(resize_image(pixels.reshape(FRAMING_SIZE, FRAMING_SIZE) / 255, size, size)).ravel()
        if self.is_blurred:
            blur = _create_blur_matrix(size)
            pixels = to_uint8(blur @ pixels.reshape(size, size) @ blur / 255).ravel()
        return self._apply_polarity(pixels)

    def _apply_polarity(self, pixels: Array) -> Array:
        return 255 - pixels if self.is_inverted else pixels


@cache
def _create_blur_matrix(size: int) -> Array:
    """Return the tridiagonal matrix B for which B @ image @ B is the blurred image."""
    neighbors = np.eye(size, k=1) + np.eye(size, k=-1)
    return (1 - 2 * BLUR_NEIGHBOR_WEIGHT) * np.eye(size) + BLUR_NEIGHBOR_WEIGHT * neighbors
