"""Datasets from a name, a file, a DataFrame or arrays."""

from collections.abc import Mapping
from copy import replace
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nnstudio.api.calls import (
    DATA_KEYWORDS,
    convert_flags_to_keywords,
    convert_numpy_values,
    enter_call,
    print_message,
    report_validation_errors,
)
from nnstudio.data import dataset as core
from nnstudio.data.dataset import MEMORY_PREFIX, DataSource
from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.data.readers.base import PathReader, ReadContext, ReadResult
from nnstudio.errors import InputError, suggest_alternatives
from nnstudio.storage import loading

if TYPE_CHECKING:  # pandas is slow to import, and only data in memory needs it
    from numpy.typing import ArrayLike
    from pandas import DataFrame

type DataArgument = str | PathLike[str] | DataFrame

TEST_PATH = Path(f"{MEMORY_PREFIX}test-data")


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(core.Dataset):
    """Examples that are split for training, validation and testing. Create one with `load_dataset` or `from_arrays`."""

    reader: PathReader | None = None  # of data in memory, to read it again with other options

    @classmethod
    def from_arrays(
        cls,
        x: ArrayLike | DataFrame,
        y: ArrayLike,
        *,
        test_data: tuple[ArrayLike | DataFrame, ArrayLike] | None = None,
        verbose: bool = True,
        **options: object,
    ) -> Dataset:
        """Return a dataset that holds a copy of the examples. Every column of `x` is used, and every label as it is.

        Args:
            x: Features (n, feature_count), grey images (n, height, width), or colour images (n, height, width, 3) or
                (n, 3, height, width). Pixels are from 0 to 255, or from 0 to 1.
            y: A label of any type, an amount or a one-hot row for each example.
            test_data: The pair (x, y) of the test split. By default, a fifth of the examples is held out.
            verbose: Whether to print what was inferred about the data.
            options: Read options, such as task="regression" or inputs="features".
        """
        with enter_call():
            if y is None:
                raise InputError("should hold a target for each example of x, not None.", "y", code="missing-labels")
            if not (test_data is None or (isinstance(test_data, tuple) and len(test_data) == 2)):
                raise InputError("should be a pair (x, y).", "test_data", code="invalid-value")
            for name in {"label_column", "columns", "leave_out"} & options.keys():
                raise InputError("it is only for tables. Select the columns of x.", name, code="inapplicable-option")
            return _print_notes(_load_from_memory("arrays", (x, y), test_data, options), verbose)

    @classmethod
    def from_text(cls, text: str, *, verbose: bool = True) -> Dataset:
        """Return the dataset of a language model: running text, or a list with one short item on each line."""
        with enter_call():
            if not isinstance(text, str):
                raise InputError(f"should be a str, not a {type(text).__name__}.", "text", code="invalid-value")
            dataset = core.create_text_dataset(DataSource(path=Path(f"{MEMORY_PREFIX}text")), text)
            return _print_notes(_name_by_content(_convert_dataset(dataset)), verbose)

    def __repr__(self) -> str:
        return "\n".join([self.format_summary(), *map(convert_flags_to_keywords, self.notes)])


def load_dataset(
    data: DataArgument = "mnist", *, test_data: DataArgument | None = None, verbose: bool = True, **options: object
) -> Dataset:
    """Read and split `data`, as the command line does.

    Args:
        data: "mnist", a name such as "points:xor" or "text:names", the path of a file or directory, or a DataFrame.
        test_data: The test split. By default it is the data's own, or a fifth of the examples.
        verbose: Whether to print what was inferred about the data.
        options: The read options, such as label_column="species". Each has the name of its flag, with underscores.
    """
    with enter_call():
        if _is_path(data) and (test_data is None or _is_path(test_data)):
            path = None if data == "mnist" else Path(data).expanduser()  # type: ignore[arg-type]
            test_path = test_data and Path(test_data).expanduser()
            return _print_notes(load_source(_create_source(options, data=path, test_data=test_path)), verbose)

        from pandas import DataFrame

        if not (isinstance(data, DataFrame) and isinstance(test_data, DataFrame | None)):
            message = (
                "data and test_data must both be names or paths, or both be DataFrames. For arrays, use "
                "Dataset.from_arrays(x, y)."
            )
            raise InputError(message, code="invalid-value")
        test_pair = None if test_data is None else (test_data.copy(), None)
        return _print_notes(_load_from_memory("DataFrame", (data.copy(), None), test_pair, options), verbose)


def load_source(source: DataSource, reader: PathReader | None = None) -> Dataset:
    if reader is None:
        return _convert_dataset(loading.load_dataset(source))
    return replace(
        _convert_dataset(core.create_dataset(source, ReadContext(source.to_read_options()), reader)), reader=reader
    )


def _convert_dataset(dataset: core.Dataset) -> Dataset:
    return Dataset(**{field.name: getattr(dataset, field.name) for field in fields(dataset) if field.init})


def _name_by_content(dataset: Dataset, **source_changes: object) -> Dataset:
    """Append a hash to the path of data in memory, because the window tells datasets apart by their paths."""
    path = Path(f"{dataset.source.path}-{dataset.train_validation.digest[:6]}")
    return replace(dataset, source=dataset.source.model_copy(update={"path": path, **source_changes}))


def _load_from_memory(
    kind: str, data: tuple[Any, Any], test_data: tuple[Any, Any] | None, options: Mapping[str, object]
) -> Dataset:
    from nnstudio.api.memory_readers import read_in_memory

    def read_pair(path: Path, context: ReadContext) -> ReadResult:
        return read_in_memory(*(test_data if test_data and path == TEST_PATH else data), context)

    source = _create_source(options, data=f"{MEMORY_PREFIX}{kind}", test_data=test_data and TEST_PATH)
    if source.noise is not None or source.point_count is not None:
        raise InputError("noise and count are only for built-in points.", code="inapplicable-option")
    dataset = load_source(source, read_pair)
    return _name_by_content(dataset, has_text_labels=bool(dataset.classes) and _are_labels_text(*data, dataset))


def _are_labels_text(x: Any, y: Any, dataset: Dataset) -> bool:
    if y is None and isinstance(dataset.preprocessor, TabularPreprocessor):
        y = x.rename(columns=str).get(dataset.preprocessor.target_name)
    return any(isinstance(label, str | bytes) for label in np.ravel(y)[:100])


def _create_source(options: Mapping[str, object], **paths: object) -> DataSource:
    values = convert_numpy_values(options)
    for name, value in values.items():
        if name not in DATA_KEYWORDS:
            message = f"there is no such read option. {suggest_alternatives(name, list(DATA_KEYWORDS))}"
            raise InputError(message, name, code="unknown-key")
        if value is not None and name == "label_column":
            values[name] = str(value)
        elif value is not None and name in ("columns", "leave_out"):
            values[name] = [value] if isinstance(value, str) else list(map(str, value))
    with report_validation_errors():
        return DataSource.model_validate(values | paths)


def _is_path(data: object) -> bool:
    return isinstance(data, str | PathLike)


def _print_notes(dataset: Dataset, verbose: bool) -> Dataset:
    for note in dataset.notes if verbose else ():
        print_message(note)
    return dataset
