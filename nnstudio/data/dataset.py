"""A dataset that is ready for training, the source that identifies it, and the functions that load it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

from nnstudio_data import RESOURCE_DIRECTORY
from pydantic import BaseModel, ConfigDict, Field, model_validator

from nnstudio.data.examples import Examples
from nnstudio.data.images.orientation import DigitClassifier, ImageLayout
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.preprocessing.image_conventions import measure_image_conventions
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.data.preprocessing.text import TextPreprocessor
from nnstudio.data.read_options import ReadOptions
from nnstudio.data.readers.base import PathReader, ReadContext, ReadResult
from nnstudio.data.splits import split_examples
from nnstudio.data.synthetic import colored_digits, curves, texts
from nnstudio.data.synthetic import points as plane
from nnstudio.data.text_splits import split_text
from nnstudio.errors import InputError, report_file_errors
from nnstudio.formatting import format_count
from nnstudio.nn.arrays import Array
from nnstudio.progress import ProgressCallback, ignore_progress

MEMORY_PREFIX = "python:"  # of the path of data that a Python program passed in


class DataSource(ReadOptions):
    """Everything needed to load the same data again. The default is the bundled MNIST."""

    # An alias is the name that users see, as a flag and in messages.
    model_config = ConfigDict(validate_by_name=True)

    path: Path | None = Field(default=None, validation_alias="data", serialization_alias="data")
    test_path: Path | None = Field(default=None, validation_alias="test_data", serialization_alias="test_data")
    # Parameters of generated points.
    noise: float | None = Field(default=None, ge=0, le=10)
    point_count: int | None = Field(
        default=None, ge=plane.MIN_POINTS, le=plane.MAX_POINTS, validation_alias="count", serialization_alias="count"
    )
    # Data that is stored in the source itself: the user's points, or the lines of a small stroke file.
    points: tuple[plane.Point, ...] | None = Field(default=None, max_length=plane.MAX_CUSTOM_POINTS)
    embedded_drawings: str | None = Field(default=None, max_length=40_000_000, repr=False)
    ignores_duplicates: bool = False  # whether copies of an example may be in different splits
    # Whether a Python program passed the labels as strings, so that "7" is not predicted as the number 7.
    has_text_labels: bool = Field(default=False, exclude_if=lambda value: not value)

    @model_validator(mode="after")
    def _validate_points(self) -> Self:
        max_y = curves.MAX_Y if self.curve_name else plane.MAX_COORDINATE
        for x, y, label, *_ in self.points or ():
            if not (abs(x) <= plane.MAX_COORDINATE and abs(y) <= max_y and 0 <= label < len(plane.CLASSES)):
                raise ValueError(f"the point ({x:g}, {y:g}) is outside the plane, or its class {label} does not exist")
        return self

    @property
    def points_name(self) -> str | None:
        """The name of a set of points in the plane, such as "xor", or None for other data."""
        return plane.parse_dataset_name(self.path)

    @property
    def curve_name(self) -> str | None:
        """The name of a set of points along a curve, such as "sine", or None for other data."""
        return curves.parse_dataset_name(self.path)

    @property
    def text_name(self) -> str | None:
        """The name of a built-in text, such as "names", or None for other data."""
        return plane.parse_dataset_name(self.path, texts.PATH_PREFIX)

    @property
    def is_points(self) -> bool:
        """Whether the data is points in the plane or along a curve, built in or the user's own, and so is no file."""
        return self.points_name is not None or self.curve_name is not None

    @property
    def is_colored_digits(self) -> bool:
        return str(self.path).lower() == colored_digits.PATH

    @property
    def is_generated(self) -> bool:
        """Whether `path` names data that is generated, and so is no file."""
        return self.is_points or self.is_colored_digits or self.text_name is not None

    @property
    def is_in_memory(self) -> bool:
        """Whether a Python program passed in the data, which then cannot be loaded again."""
        return any(str(path).startswith(MEMORY_PREFIX) for path in (self.path, self.test_path))

    @property
    def resolved_noise(self) -> float:
        default = curves.DEFAULT_NOISE if self.curve_name else plane.DEFAULT_NOISE
        return default if self.noise is None else self.noise

    @property
    def resolved_point_count(self) -> int:
        return self.point_count or (curves.DEFAULT_POINT_COUNT if self.curve_name else plane.DEFAULT_POINT_COUNT)

    def list_points(self) -> list[plane.Point]:
        if self.points is not None:
            return list(self.points)
        if self.curve_name is not None:
            return curves.generate_points(self.curve_name, self.resolved_point_count, self.resolved_noise)
        return plane.generate_points(self.points_name or "", self.resolved_point_count, self.resolved_noise)

    @property
    def is_self_contained(self) -> bool:
        """Whether the data is bundled, generated or embedded, so that loading it opens none of the user's files."""
        return self == DataSource() or self.is_generated or bool(self.embedded_drawings and not self.test_path)

    @property
    def name(self) -> str:
        if self.is_colored_digits:
            return colored_digits.TITLE
        title = plane.TITLES.get(self.points_name or "") or curves.TITLES.get(self.curve_name or "")
        title = title or texts.TITLES.get(self.text_name or "")
        return title or (self.path.name if self.path else "MNIST")

    @property
    def resolved_path(self) -> Path:
        return self.path or RESOURCE_DIRECTORY / "mnist"


class Fingerprint(BaseModel):
    """The `Examples.digest` of each split, which identifies a dataset regardless of its path."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    train_validation: str
    test: str


@dataclass(frozen=True, eq=False)
class Dataset:
    source: DataSource
    train_validation: Examples  # training examples are taken from its start, and validation examples from its end
    test: Examples
    preprocessor: Preprocessor  # not yet fitted
    drawings: Examples | None = None  # the user's drawings, for runs that train on them
    validation_count: int = 0  # the size of the data's own validation split, at the end of `train_validation`
    layout: ImageLayout = field(default_factory=ImageLayout)  # the transformation applied to the stored images
    is_table: bool = False
    notes: tuple[str, ...] = ()  # a sentence for each inference, correction or omission
    is_copy: Array | None = None  # for each example of `train_validation`, whether it copies the previous one
    _cached_values: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @property
    def classes(self) -> tuple[str, ...]:
        """The class names. Empty if the targets are real-valued."""
        return self.train_validation.classes

    @property
    def example_count(self) -> int:
        return len(self.train_validation) + len(self.test)

    @property
    def is_plane(self) -> bool:
        return isinstance(self.preprocessor, TabularPreprocessor) and self.preprocessor.is_plane

    @property
    def is_curve(self) -> bool:
        """Whether an amount is predicted from a single numeric feature."""
        return not self.classes and isinstance(self.preprocessor, TabularPreprocessor) and self.preprocessor.is_line

    @property
    def is_text(self) -> bool:
        """Whether each example is a character, whose target is its code point. There are then no `classes`."""
        return isinstance(self.preprocessor, TextPreprocessor)

    @property
    def is_mnist(self) -> bool:
        return self.source.path is None

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(train_validation=self.train_validation.digest, test=self.test.digest)

    def format_summary(self) -> str:
        """Return text such as "iris.csv: 150 rows of 4 features, in 3 classes"."""
        test_name = f", tested on {self.source.test_path.name}" if self.source.test_path else ""
        examples = f"{self.example_count:,} {self.preprocessor.example_noun} of {self.preprocessor.describe_input()}"
        targets = f"in {format_count(len(self.classes), 'class', 'classes')}" if self.classes else "for regression"
        return f"{self.source.name}{test_name}: {examples}" + ("" if self.is_text else f", {targets}")

    def fit_preprocessor(self, train_size: int, engineered_features: tuple[str, ...] = ()) -> Preprocessor:
        """Fit to the first `train_size` examples."""
        return self.compute_once(
            ("preprocessor", train_size, engineered_features),
            lambda: self.preprocessor.fit(self.train_validation[:train_size], engineered_features),
        )

    def compute_once[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return `compute()`, cached by `key`. Each run of a sweep and each edit of a setting is planned anew."""
        if key not in self._cached_values:
            self._cached_values[key] = compute()
        value: T = self._cached_values[key]
        return value


def load_dataset(
    source: DataSource, progress: ProgressCallback = ignore_progress, read_digits: DigitClassifier | None = None
) -> Dataset:
    """Load `source`. Without `read_digits`, the orientation of images is not inferred."""
    if source == DataSource():
        return load_mnist()
    if source.is_points:
        return _load_points(source)
    if source.is_in_memory:
        message = "This run's data was passed in from Python, and is in no file. nnstudio.show(run) opens both."
        raise InputError(message, code="data-in-memory")
    if source.noise is not None or source.point_count is not None:
        message = f"--noise and --count are only for built-in points, such as --data {plane.PATH_PREFIX}moons."
        raise InputError(message, code="inapplicable-option")
    if source.is_colored_digits:
        return _load_colored_digits(source)
    if source.text_name is not None:
        return create_text_dataset(source, texts.load_text(source.text_name))
    absolute_paths = {
        "path": source.path and source.path.absolute(),
        "test_path": source.test_path and source.test_path.absolute(),
    }
    context = ReadContext(source.to_read_options(), read_digits=read_digits, report_progress=progress)
    return create_dataset(source.model_copy(update=absolute_paths), context)


def create_text_dataset(source: DataSource, text: str) -> Dataset:
    from nnstudio.data.readers.text_files import convert_text  # imported late, as in `create_dataset`

    notes: list[str] = []
    result = convert_text(text, ReadContext(add_note=notes.append))
    return _split_text_result(source, replace(result, notes=tuple(notes)))


def _split_text_result(source: DataSource, result: ReadResult) -> Dataset:
    assert isinstance(result.preprocessor, TextPreprocessor)
    if source.test_path:
        message = "A text is split by itself. To measure a run on another text, use evaluate."
        raise InputError(message, "test-data", code="inapplicable-option")
    with report_file_errors(source.resolved_path):
        splits = split_text(result.examples, result.preprocessor.is_list)
    return Dataset(
        source,
        splits.train_validation,
        splits.test,
        result.preprocessor,
        validation_count=splits.validation_count,
        notes=result.notes,
        is_copy=splits.is_copy,
    )


@cache
def load_mnist() -> Dataset:
    return create_dataset(DataSource(), ReadContext())


@cache
def _load_colored_digits(source: DataSource) -> Dataset:
    if source != DataSource(path=source.path):
        raise InputError(f"{source.path} is not a file, and takes no options.", code="inapplicable-option")
    mnist = load_mnist()
    train_validation, test = colored_digits.generate_splits(mnist.train_validation, mnist.test)
    preprocessor, count = colored_digits.PREPROCESSOR, colored_digits.HELD_OUT_COUNT
    return Dataset(source, train_validation, test, preprocessor, validation_count=count, notes=(colored_digits.NOTE,))


def _load_points(source: DataSource) -> Dataset:
    is_curve = source.curve_name is not None
    task = "regression" if is_curve else "classification"
    if source.task not in (None, task):
        example = f"{plane.PATH_PREFIX}moons" if is_curve else f"{curves.PATH_PREFIX}sine"
        raise InputError(f"{source.path} is for {task}. For {source.task}, try --data {example}.", code="wrong-task")
    if source.test_path or source.to_read_options() != ReadOptions(task=source.task):
        message = f"{source.path} is not a file, and takes only --noise and --count."
        raise InputError(message, code="inapplicable-option")
    preprocessor = curves.CURVE_PREPROCESSOR if is_curve else plane.POINT_PREPROCESSOR
    split_points = curves.split_points if is_curve else plane.split_points
    train_validation, test, validation_count = split_points(source.list_points())
    if len(test):
        return Dataset(source, train_validation, test, preprocessor, validation_count=validation_count)
    note = "There are too few points to hold any out, so the test points are the training points."
    return Dataset(source, train_validation, train_validation, preprocessor, notes=(note,))


def create_dataset(source: DataSource, context: ReadContext, read: PathReader | None = None) -> Dataset:
    """Read the paths of `source` with `read`, by default as files, and split the examples."""
    from nnstudio.data.readers.registry import read_data  # imported late, to keep the readers out of launch

    read = read or read_data
    training_context = replace(context, includes_test_file=True, embedded_drawings=source.embedded_drawings)
    result = read(source.resolved_path, training_context)
    source = source.model_copy(update={"embedded_drawings": result.embedded_drawings})
    if result.input_kind == "text":
        return _split_text_result(source, result)
    classes, notes = result.examples.classes, list(result.notes)
    preprocessor = _choose_preprocessor(source, result)
    if len(classes) == 1:
        message = f"{source.resolved_path}: all its examples are of one class, “{classes[0]}”."
        raise InputError(f"{message} Training needs at least two.", code="single-class")

    if source.test_path:
        options = context.options if classes else context.options.model_copy(update={"task": "regression"})
        test_context = replace(context, options=options, preprocessor=preprocessor, classes=classes)
        test_result = read(source.test_path, test_context)
        result = replace(result, test=test_result.test or test_result.examples)
        notes += [f"In {source.test_path.name}: {note}" for note in test_result.notes if note not in notes]
    with report_file_errors(source.test_path or source.resolved_path):
        splits = split_examples(result, source.ignores_duplicates or source == DataSource())  # MNIST has no duplicates
    if result.embedded_drawings:
        notes.append("A run that is trained on it stores its drawings, and so does a file saved from that run.")
    notes += splits.notes
    if splits.train_validation.digest == splits.test.digest:  # also caches the digests, during the wait for loading
        notes.append("The test data is the training data, so its score is no test.")
    return Dataset(
        source,
        splits.train_validation,
        splits.test,
        preprocessor,
        validation_count=splits.validation_count,
        layout=result.layout,
        is_table=result.is_table,
        notes=tuple(notes),
        is_copy=splits.is_copy,
    )


def _choose_preprocessor(source: DataSource, result: ReadResult) -> Preprocessor:
    """Return the reader's preprocessor or, for images that were stored as arrays of pixels, one measured on them."""
    preprocessor = result.preprocessor
    if preprocessor is None:
        is_mnist = source.path is None
        preprocessor = (
            ImagePreprocessor() if is_mnist else measure_image_conventions(result.examples, result.are_digits)
        )
    if source.handwriting is None:
        return preprocessor
    return preprocessor.model_copy(update={"is_handwriting": source.handwriting})
