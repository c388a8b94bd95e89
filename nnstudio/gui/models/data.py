"""The dataset that new runs train on, and access to the datasets of earlier runs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from uuid import uuid4

from PySide6.QtCore import QObject, Signal

from nnstudio.data.dataset import Dataset, DataSource, load_mnist
from nnstudio.data.examples import Examples
from nnstudio.data.readers.base import AmbiguousColumnError, TextEncodingError
from nnstudio.errors import InputError
from nnstudio.formatting import format_count
from nnstudio.gui.models.background_jobs import BackgroundJobs
from nnstudio.gui.models.error_log import format_error
from nnstudio.gui.models.notifier import Notifier
from nnstudio.gui.models.symbols import SymbolsModel
from nnstudio.storage.loading import load_dataset
from nnstudio.storage.training_records import read_training_hashes
from nnstudio.training.data_matching import is_training_path, matches_training_data
from nnstudio.training.leakage import drop_seen_examples
from nnstudio.training.run import Run

LOAD_JOB = "data"  # the key of the background job
LOAD_SYMBOLS_JOB = "symbols data"
LEGACY_OPTIONS = ("ignores_duplicates", "reader_version")  # DataSource fields that reproduce a 2.0.0 run's data


def reset_legacy_options(source: DataSource) -> DataSource:
    """Return `source` as a new run would read it."""
    defaults = {name: field.default for name, field in DataSource.model_fields.items() if name in LEGACY_OPTIONS}
    return source.model_copy(update=defaults)


def is_same_source(first: DataSource, second: DataSource) -> bool:
    return reset_legacy_options(first) == reset_legacy_options(second)


def is_same_point_kind(first: DataSource, second: DataSource) -> bool:
    """Return whether both sources are points in the plane, or both are points along a curve."""
    return bool((first.points_name and second.points_name) or (first.curve_name and second.curve_name))


@dataclass(frozen=True)
class MissingFileRequest:
    """A request to locate a dataset file that no longer exists at its stored path."""

    source: DataSource
    field_name: str  # "path" or "test_path"
    on_loaded: Callable[[Dataset], None]


class DataModel(QObject):
    changed = Signal()
    opened = Signal()  # the user has opened a dataset, so the window shows it
    label_column_needed = Signal(object, object)  # a DataSource, and the AmbiguousColumnError that it raised
    encoding_needed = Signal(object, object)  # a DataSource, and the TextEncodingError that it raised
    file_needed = Signal(object)  # a MissingFileRequest

    def __init__(self, parent: QObject, symbols: SymbolsModel, jobs: BackgroundJobs, notifier: Notifier) -> None:
        super().__init__(parent)
        self._symbols, self._jobs, self._notifier = symbols, jobs, notifier
        self.current: Dataset | None = None  # None until MNIST has loaded
        self.is_symbols = False  # whether the dataset is the open symbol set, and tracks every edit to it
        self.error_message = ""  # why that set cannot be trained on. `current` is then a placeholder with image inputs
        symbols.opened.connect(self._use_symbols)
        symbols.drawings_changed.connect(self._refresh_symbols)

    @property
    def is_text(self) -> bool:
        return self.current is not None and self.current.is_text

    def load_mnist(self) -> None:
        def use_unless_replaced(dataset: Dataset) -> None:
            if self.current is None:
                self.set_dataset(dataset)

        self._jobs.start("mnist", lambda _: load_mnist(), use_unless_replaced)

    def require_dataset(self) -> Dataset:
        dataset = self.current or load_mnist()
        self._set_current(dataset, self.is_symbols, self.error_message)
        return dataset

    def get_training_data(self) -> Dataset:
        """Return the data for a new run. A set of symbols is brought up to date first, or raises InputError."""
        if self.is_symbols:
            self._symbols.reload_set()  # another window may have edited it
            self._symbols.check_trainable()
            source = self._get_symbols_source()
            self._jobs.cancel(LOAD_SYMBOLS_JOB)
            loaded_data = self.current if self.current and self.current.source == source else load_dataset(source)
            self._set_current(loaded_data, is_symbols=True)
        return self.require_dataset()

    def set_dataset(self, dataset: Dataset) -> None:
        self._jobs.cancel(LOAD_SYMBOLS_JOB)
        self._set_current(dataset, self._is_open_set(dataset))
        self._refresh_symbols()  # `dataset` may be an earlier version of the set, from a run

    def _set_current(self, dataset: Dataset, is_symbols: bool, error_message: str = "") -> None:
        if dataset is not self.current or (is_symbols, error_message) != (self.is_symbols, self.error_message):
            self.current, self.is_symbols, self.error_message = dataset, is_symbols, error_message
            self.changed.emit()

    def _is_open_set(self, dataset: Dataset) -> bool:
        return dataset.source.path == self._symbols.path.absolute() and bool(self._symbols.class_names)

    def _use_symbols(self) -> None:
        self.cancel_loading()
        self._set_current(self._get_symbols_placeholder(), True)
        self._refresh_symbols()

    def _get_symbols_placeholder(self) -> Dataset:
        return self.current if self.current and self._is_open_set(self.current) else load_mnist()

    def _get_symbols_source(self) -> DataSource:
        """Return the set's current drawings, with any options that were chosen for it, such as a test file."""
        drawings = "\n".join(drawing.to_json_line(exact=True) for drawing in self._symbols.drawings)
        update = {"path": self._symbols.path.absolute(), "embedded_drawings": drawings}
        return reset_legacy_options(self._get_symbols_placeholder().source).model_copy(update=update)

    def _refresh_symbols(self) -> None:
        """Load the set in the background, so that the settings and the Data page describe what would be trained."""
        if not self.is_symbols:
            return

        def show_error(error: BaseException) -> None:
            self._set_current(self._get_symbols_placeholder(), True, format_error(error))

        self._jobs.cancel(LOAD_SYMBOLS_JOB)
        try:
            self._symbols.check_trainable()
        except InputError as error:
            show_error(error)
            return
        source = self._get_symbols_source()
        if self.current and self.current.source == source:
            self._set_current(self.current, True)
        else:
            loaded = partial(self._set_current, is_symbols=True)
            self._jobs.start(LOAD_SYMBOLS_JOB, partial(load_dataset, source), loaded, show_error)

    def open_source(self, source: DataSource) -> None:
        """Load `source` in the background. The current dataset remains until loading has succeeded."""

        def show_dataset(dataset: Dataset) -> None:
            self.set_dataset(dataset)
            self.opened.emit()

        def report_error(error: BaseException) -> None:
            if isinstance(error, TextEncodingError):
                self.encoding_needed.emit(source, error)
            elif isinstance(error, AmbiguousColumnError):
                self.label_column_needed.emit(source, error)
            else:
                self._notifier.show_error(error)

        self._jobs.start(LOAD_JOB, lambda progress: load_dataset(source, progress), show_dataset, report_error)

    def reopen_source(self, **changes: object) -> None:
        """Reload the current dataset with `changes` applied to its source."""
        self.open_source(self.require_dataset().source.model_copy(update=changes))

    @property
    def load_progress(self) -> float | None:
        """The fraction loaded, or None if no dataset is being opened."""
        return self._jobs.get_progress(LOAD_JOB)

    def cancel_loading(self) -> None:
        self._jobs.cancel(LOAD_JOB)

    def fetch_dataset(self, source: DataSource, on_loaded: Callable[[Dataset], None]) -> None:
        """Pass the dataset of `source` to `on_loaded`, without making it current or cancelling another load."""
        needed = ("test_path",) if source.embedded_drawings else ("path", "test_path")
        missing = [key for key in needed if (path := getattr(source, key)) and not path.exists()]
        if self.current and self.current.source == source:
            self._deliver_dataset(on_loaded, self.current)
        elif source.is_points:
            self._deliver_dataset(on_loaded, load_dataset(source))
        elif missing and not (source.is_generated or source.is_in_memory):
            self.file_needed.emit(MissingFileRequest(source, missing[0], on_loaded))
        else:
            self.reload_dataset(source, on_loaded)

    def reload_dataset(self, source: DataSource, on_loaded: Callable[[Dataset], None]) -> None:
        self._jobs.start(f"fetch {uuid4()}", partial(load_dataset, source), partial(self._deliver_dataset, on_loaded))

    def _deliver_dataset(self, on_loaded: Callable[[Dataset], None], dataset: Dataset) -> None:
        with self._notifier.report_errors():
            on_loaded(dataset)

    def find_run_dataset(self, run: Run) -> Dataset | None:
        """Return the exact dataset that `run` was trained on, if it is current or needs no file."""
        dataset = load_dataset(run.source) if run.source.is_self_contained else self.current
        return dataset if dataset and run.split_sizes.train and matches_training_data(run, dataset) else None

    def get_test_examples(self, run: Run) -> tuple[Examples, str]:
        """Return test examples for `run`, and the name of their dataset.

        They are from its own dataset if that is available. Otherwise they are from the current dataset, without any
        that `run` was trained on.
        """
        dataset = load_dataset(run.source) if run.source.is_self_contained else self.require_dataset()
        if matches_training_data(run, dataset):
            return dataset.test[: run.split_sizes.test], dataset.source.name
        if not run.preprocessor.is_compatible(dataset.preprocessor):
            raise InputError(
                f"The {dataset.preprocessor.example_noun} of {dataset.source.name} are not of the kind that it takes.",
                code="input-kind-mismatch",
            )
        name = f"{dataset.source.name}, which is not its own data"
        if (training_hashes := read_training_hashes(run)) is None:
            source = dataset.source
            if not dataset.is_mnist and is_training_path(run, source.resolved_path) and not source.test_path:
                message = f"{source.name} has changed, and its test split may now contain training examples."
                raise InputError(message, code="data-changed")
            return dataset.test, name
        examples = drop_seen_examples(run, dataset.test, training_hashes)
        if not len(examples):
            raise InputError(f"The run was trained on every test example of {dataset.source.name}.", code="no-examples")
        if seen_count := len(dataset.test) - len(examples):
            name += f", without {format_count(seen_count, 'example')} that it was trained on"
        return examples, name
