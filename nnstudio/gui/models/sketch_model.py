"""The sketch on the canvas, its undo history, and how it is normalized and segmented."""

from collections import deque
from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from nnstudio.analysis.number_recognition import NumberPrediction, is_digit_classifier
from nnstudio.data.preprocessing.image import ImagePreprocessor, require_image_preprocessor
from nnstudio.data.readers.stroke_files import MAX_STROKES
from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.sketch import Sketch
from nnstudio.handwriting.segmentation.segmenter import SegmentedNumber
from nnstudio.nn.arrays import Array
from nnstudio.nn.module import Module
from nnstudio.progress import ProgressCallback
from nnstudio.storage.loading import create_segmenter
from nnstudio.training.evaluation import predict_classes
from nnstudio.training.run import Run

MAX_UNDO_STEPS = 50
MAX_CACHED_RUNS = 50


class SketchModel(QObject):
    changed = Signal()
    drawings_changed = Signal()  # the labelled drawings that the user has saved

    def __init__(self, parent: QObject, jobs: BackgroundJobs) -> None:
        super().__init__(parent)
        self._jobs = jobs
        self.sketch = Sketch()
        self.undo_stack: deque[Sketch] = deque(maxlen=MAX_UNDO_STEPS)
        self.is_normalizing = True
        self.is_segmenting = True
        self._is_collecting = False  # drawings for a symbol set are never segmented
        self._segmenter = create_segmenter()
        self._selection: tuple[Sketch, int] | None = None  # the index of the character that the user has clicked
        self._digit_classifier_cache: dict[object, bool] = {}

    # As the input of a run that takes images

    def get_pixels(self, run: Run) -> Array:
        """Return the pixels of the sketch or, if it is a number, of its selected character."""
        preprocessor = require_image_preprocessor(run.preprocessor)
        if number := self.segment_number(run):
            pixels: Array = self.sketch.get_character_inputs(number, preprocessor)[self.get_selected_index(number)]
            return pixels
        return self.sketch.to_input(preprocessor, self.is_normalizing)

    def segment_number(self, run: Run) -> SegmentedNumber | None:
        """Return the sketch's characters, if there are several and `run` classifies digits."""
        sketch = self.sketch
        may_segment = self.is_segmenting and self.is_normalizing and not self._is_collecting
        if may_segment and (len(sketch.strokes) > 1 or sketch.photo is not None) and self._is_digit_classifier(run):
            return sketch.segment(self._segmenter)
        return None

    def predict_number(self, run: Run, model: Module | None = None) -> NumberPrediction | None:
        """`model`, if given, replaces the run's own."""
        if (number := self.segment_number(run)) is None:
            return None
        inputs = self.sketch.get_character_inputs(number, require_image_preprocessor(run.preprocessor))
        return NumberPrediction(number, predict_classes(run, inputs, model))

    def get_selected_index(self, number: SegmentedNumber) -> int:
        """Return the index of the character that was clicked or, by default, of the one with the latest stroke."""
        if self._selection and self._selection[0] is self.sketch:
            return self._selection[1]
        for stroke in self.sketch.strokes[::-1]:
            for index, character in enumerate(number.characters):
                if any(mark.points is stroke for mark in character):
                    return index
        return 0

    def get_selected_strokes(self, run: Run) -> tuple[Array, ...]:
        """Return the strokes of the character that `get_pixels` renders."""
        if (number := self.segment_number(run)) is None:
            return self.sketch.strokes
        return tuple(mark.points for mark in number.characters[self.get_selected_index(number)])

    def _is_digit_classifier(self, run: Run) -> bool:
        cache, key = self._digit_classifier_cache, (run.id, len(run.history), run.status)
        if key not in cache:
            if len(cache) >= MAX_CACHED_RUNS:
                del cache[next(iter(cache))]
            cache[key] = is_digit_classifier(run)
        return cache[key]

    # Editing

    def set_sketch(self, sketch: Sketch) -> None:
        self.undo_stack.append(self.sketch)
        self.sketch = sketch
        self.changed.emit()

    def open_image(self, read_image: Callable[[], Array], caption: str, preprocessor: ImagePreprocessor) -> None:
        """Read an image in the background. Normalizing a photo is slow, so cache that for `preprocessor` too."""

        def load_sketch(_: ProgressCallback) -> Sketch:
            sketch = Sketch(photo=read_image(), caption=caption)
            if number := sketch.segment(create_segmenter()):
                sketch.get_character_inputs(number, preprocessor)
            else:
                sketch.to_input(preprocessor)
            return sketch

        self._jobs.start("image", load_sketch, self.set_sketch)

    def begin_stroke(self, x: float, y: float) -> None:
        if len(self.sketch.strokes) < MAX_STROKES:
            self.set_sketch(self.sketch.with_new_stroke(x, y))

    def extend_stroke(self, x: float, y: float) -> None:
        self.sketch = self.sketch.with_point(x, y)
        self.changed.emit()

    def select_character(self, index: int) -> None:
        self._selection = self.sketch, index
        self.changed.emit()

    def clear(self) -> None:
        if not self.sketch.is_blank:
            self.set_sketch(Sketch())

    def undo(self) -> None:
        if self.undo_stack:
            self.sketch = self.undo_stack.pop()
            self.changed.emit()

    def set_normalizing(self, is_normalizing: bool) -> None:
        self.is_normalizing = is_normalizing
        self.changed.emit()

    def set_segmenting(self, is_segmenting: bool) -> None:
        self.is_segmenting = is_segmenting
        self.changed.emit()

    def set_collecting(self, is_collecting: bool) -> None:
        if is_collecting != self._is_collecting:
            self._is_collecting = is_collecting
            self.changed.emit()
