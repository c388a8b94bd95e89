"""The content of the canvas: strokes, an image file, or a dataset's image with strokes over it."""

from dataclasses import dataclass, field, replace

import numpy as np

from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.handwriting.segmentation.segmenter import SegmentedNumber, Segmenter
from nnstudio.nn.arrays import Array


@dataclass(frozen=True, eq=False)
class Sketch:
    strokes: tuple[Array, ...] = ()  # each (point_count, 2), with coordinates from 0 to 1
    photo: Array | None = None  # (height, width) intensities of an image file
    sample: Array | None = None  # one row of a dataset's pixels
    sample_shape: tuple[int, int] = (28, 28)  # (height, width)
    label: str | None = None  # the true label of `sample`
    caption: str = ""
    _input_cache: dict[tuple[ImagePreprocessor, bool], Array] = field(default_factory=dict, init=False)
    _segmentation_cache: list[SegmentedNumber | None] = field(default_factory=list, init=False)  # at most one item
    _character_cache: dict[ImagePreprocessor, Array] = field(default_factory=dict, init=False)

    @property
    def is_blank(self) -> bool:
        return not self.strokes and self.photo is None and self.sample is None

    @property
    def is_drawing(self) -> bool:
        return bool(self.strokes) and self.sample is None

    def with_new_stroke(self, x: float, y: float) -> Sketch:
        """Return a sketch with a stroke at (`x`, `y`). It overlays a square sample, and replaces any other image."""
        is_oblong_sample = self.sample is not None and self.sample_shape[0] != self.sample_shape[1]
        base = Sketch() if self.photo is not None or is_oblong_sample else self
        return replace(base, strokes=(*base.strokes, np.array([[x, y]])))

    def with_point(self, x: float, y: float) -> Sketch:
        if not self.strokes:  # cleared while the pen was down
            return self.with_new_stroke(x, y)
        return replace(self, strokes=(*self.strokes[:-1], np.vstack([self.strokes[-1], [x, y]])))

    def segment(self, segmenter: Segmenter) -> SegmentedNumber | None:
        """Return the characters, or None unless there are several. A sample is never segmented."""
        if not self._segmentation_cache:
            if self.photo is not None:
                self._segmentation_cache.append(segmenter.find_number(self.photo))
            else:
                self._segmentation_cache.append(segmenter.segment_strokes(self.strokes) if self.is_drawing else None)
        return self._segmentation_cache[0]

    def get_character_inputs(self, number: SegmentedNumber, preprocessor: ImagePreprocessor) -> Array:
        """Return the pixels of each character of `number`, one row for each."""
        if preprocessor not in self._character_cache:
            characters = preprocessor.renderer.render_characters(number.characters)
            self._character_cache[preprocessor] = np.stack(list(map(preprocessor.expand_character, characters)))
        return self._character_cache[preprocessor]

    def to_input(self, preprocessor: ImagePreprocessor, normalize: bool = True) -> Array:
        """Return the pixels for a network. If `normalize` is False, the canvas is only resized."""
        key = preprocessor, normalize
        if key not in self._input_cache:
            self._input_cache[key] = self._render_pixels(preprocessor, normalize)
        return self._input_cache[key]

    def _render_pixels(self, preprocessor: ImagePreprocessor, normalize: bool) -> Array:
        if self.photo is not None:
            return preprocessor.render_image(self.photo) if normalize else preprocessor.resize_to_input(self.photo)
        renderer = preprocessor.renderer
        if self.sample is None:
            if normalize and self.strokes:
                return preprocessor.render_strokes(self.strokes)
            return preprocessor.expand_character(renderer.overlay_strokes(renderer.create_blank(), self.strokes))
        base = self.sample
        if self.sample_shape != preprocessor.image_shape:
            base = preprocessor.resize_to_input(base.reshape(self.sample_shape) / 255)
        is_square = len(base) == preprocessor.image_size**2
        return renderer.overlay_strokes(base, self.strokes) if is_square else base
