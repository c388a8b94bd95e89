"""The argument, the result and the errors that all readers share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from nnstudio.data.examples import Examples
from nnstudio.data.images.orientation import DigitClassifier, ImageLayout
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.data.read_options import ReadOptions
from nnstudio.data.readers.tables.cells import Cells
from nnstudio.errors import InputError
from nnstudio.handwriting.segmentation.segmenter import SegmentedNumber, Segmenter
from nnstudio.nn.arrays import Array
from nnstudio.progress import ProgressCallback, ignore_progress

PREVIEW_SIZE = 2000  # bytes

type PathReader = Callable[[Path, ReadContext], ReadResult]


class MissingLabelsError(InputError):
    """`ReadContext.requires_labels` is set, and the data has no labels."""


class AmbiguousColumnError(InputError):
    """The user must choose a table's label column or its excluded columns."""

    label_choices: Sequence[str] = ("first", "last")  # in descending order of likelihood
    columns: Sequence[str] = ()  # the column names, for a table of features


class TextEncodingError(InputError):
    """A text table is not valid in the encoding that it was read with."""

    sample: bytes = b""  # the line that failed to decode and those after it, for a preview


@contextmanager
def report_encoding_errors(encoding: str | None) -> Iterator[None]:
    """Convert a failure to decode to a `TextEncodingError`, with a sample of the bytes."""
    try:
        yield
    except UnicodeDecodeError as error:
        encoding_error = TextEncodingError(
            f"the file is not {encoding or 'UTF-8'} text. Name its encoding with --encoding, such as "
            "--encoding cp1252 (Western European) or --encoding gbk (Chinese), or save it again as UTF-8.",
            code="wrong-encoding",
        )
        line_start = max(error.object.rfind(b"\n", 0, error.start) + 1, error.start - PREVIEW_SIZE // 2)
        encoding_error.sample = error.object[line_start : line_start + PREVIEW_SIZE]
        raise encoding_error from error


def ignore_note(text: str) -> None:
    """Do nothing: the default of `ReadContext.add_note`, which `read_data` replaces."""


@dataclass(frozen=True)
class ReadContext:
    """The user's options, the caller's requirements, and the callbacks of one read."""

    options: ReadOptions = field(default_factory=ReadOptions)
    preprocessor: Preprocessor | None = None  # that the examples must fit; if None, the reader chooses one
    classes: tuple[str, ...] = ()  # of the run or the training data that the examples are for
    requires_labels: bool = True
    includes_test_file: bool = False  # whether a training file is read with the test file in its directory
    read_digits: DigitClassifier | None = None  # for detecting the orientation of images
    segmenter: Segmenter | None = None  # for drawings and image files that hold several digits
    report_progress: ProgressCallback = ignore_progress
    add_note: Callable[[str], None] = ignore_note  # receives a sentence for each inference, correction or omission
    is_inside_archive: bool = False
    embedded_drawings: str | None = None  # the lines of a stroke file, which are read instead of the file

    @property
    def input_kind(self) -> str | None:
        """The required `Preprocessor.kind`, or None if the reader is to infer it."""
        return self.preprocessor.kind if self.preprocessor else self.options.inputs

    @property
    def task(self) -> str | None:
        """The task that the targets must be read for, or None if the reader is to infer it."""
        return "classification" if self.classes or self.uses_version_2_rules else self.options.task

    @property
    def uses_version_2_rules(self) -> bool:
        """Whether data must get the rows, columns, label and pixels that a run of format version 2 was trained on."""
        return self.options.reader_version == 2

    @property
    def requires_grayscale(self) -> bool:
        return self.options.color is False or self.uses_version_2_rules

    @property
    def known_header(self) -> tuple[str, ...]:
        """The header of the training table, or () if there is none."""
        preprocessor = self.preprocessor
        return preprocessor.header if isinstance(preprocessor, TabularPreprocessor) and preprocessor.has_header else ()

    @property
    def image_preprocessor(self) -> ImagePreprocessor | None:
        """`preprocessor`, for readers that produce only images. Raises an InputError if features are required."""
        if self.input_kind == "features":
            raise InputError("it holds images, but rows of features are required.", code="input-kind-mismatch")
        return self.preprocessor if isinstance(self.preprocessor, ImagePreprocessor) else None

    def for_later_split(self, first_result: ReadResult) -> ReadContext:
        """Return the context that reads another split of the same data in the same way as `first_result`."""
        task = first_result.task or self.options.task
        options = self.options.model_copy(update={"inputs": first_result.input_kind, "task": task})
        return replace(self, preprocessor=first_result.preprocessor or self.preprocessor, options=options)


@dataclass(frozen=True)
class ReadResult:
    examples: Examples  # the training split, or all examples if the data has no splits
    test: Examples | None = None
    validation: Examples | None = None  # only together with `test`
    preprocessor: Preprocessor | None = None  # None for images that were stored as arrays of pixels
    files: tuple[Path, ...] = ()  # the file of each image, if it has its own, in the order of `splits`
    segmented_numbers: tuple[SegmentedNumber | None, ...] = ()  # in the same order, if the context has a segmenter
    id_column: tuple[str, Cells] | None = None  # the name and the values of a column that identifies the rows
    row_numbers: Array | None = None  # of a table's examples, from 1, counting its empty rows too
    embedded_drawings: str | None = None  # the lines of a stroke file that is small enough to store in a run
    are_digits: bool = False  # whether the bundled model agrees with the labels
    is_table: bool = False
    layout: ImageLayout = field(default_factory=ImageLayout)  # the transformation applied to the stored images
    notes: tuple[str, ...] = ()

    @property
    def input_kind(self) -> str:
        return self.preprocessor.kind if self.preprocessor else "pictures"

    @property
    def task(self) -> str | None:
        """The task that the targets were read for, or None if there are no targets."""
        return "classification" if self.examples.classes else "regression" if self.examples.has_targets else None

    @property
    def splits(self) -> list[Examples]:
        """The non-empty splits, in the order training, validation, test."""
        return [split for split in (self.examples, self.validation, self.test) if split]

    def map_splits(self, transform: Callable[[Examples], Examples]) -> ReadResult:
        validation, test = (split and transform(split) for split in (self.validation, self.test))
        return replace(self, examples=transform(self.examples), validation=validation, test=test)


def check_same_image_shape(splits: Sequence[Examples]) -> None:
    """Raise an InputError if the images of a later split differ in shape from those of `splits[0]`."""
    for split in splits[1:]:
        if split.image_shape != splits[0].image_shape:
            actual, expected = ("×".join(map(str, examples.image_shape or ())) for examples in (split, splits[0]))
            message = f"its validation or test images are {actual}, but the training images are {expected}."
            raise InputError(message, code="input-shape-mismatch")
