"""The photo that networks are tried on: an image file, or an example of a dataset."""

from collections.abc import Callable
from dataclasses import dataclass, field

from PySide6.QtCore import QObject, Signal

from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.nn.arrays import Array, Shape
from nnstudio.progress import ProgressCallback

LOAD_JOB = "photo"


@dataclass(frozen=True, eq=False)
class Photo:
    image: Array  # (height, width) or (height, width, 3), from 0 to 1
    caption: str
    label: str | None = None  # the true label of an example
    _inputs: dict[Shape, Array] = field(default_factory=dict)  # rows of raw inputs, by `input_shape`

    @classmethod
    def from_example(cls, preprocessor: ImagePreprocessor, values: Array, caption: str, label: str) -> Photo:
        return cls(preprocessor.to_image(values) / 255, caption, label, {preprocessor.input_shape: values})

    def to_input(self, preprocessor: ImagePreprocessor) -> Array:
        if preprocessor.input_shape not in self._inputs:
            self._inputs[preprocessor.input_shape] = preprocessor.render_image(self.image)
        return self._inputs[preprocessor.input_shape]


class PhotoModel(QObject):
    changed = Signal()

    def __init__(self, parent: QObject, jobs: BackgroundJobs) -> None:
        super().__init__(parent)
        self._jobs = jobs
        self.photo: Photo | None = None

    def set_photo(self, photo: Photo | None) -> None:
        self._jobs.cancel(LOAD_JOB)
        self.photo = photo
        self.changed.emit()

    def open_image(self, read_image: Callable[[], Array], caption: str, preprocessor: ImagePreprocessor) -> None:
        """Read an image in the background, and resize it for `preprocessor` there too."""

        def load_photo(_: ProgressCallback) -> Photo:
            photo = Photo(read_image(), caption)
            photo.to_input(preprocessor)
            return photo

        self._jobs.start(LOAD_JOB, load_photo, self.set_photo)
