"""Readers of arrays and DataFrames. Arrays are taken as they are; a DataFrame is read like a table file."""

from dataclasses import replace
from math import isqrt, prod
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nnstudio.data.examples import MAX_CLASSES, Examples
from nnstudio.data.images.channels import convert_rows_to_images
from nnstudio.data.images.correction import correct_images
from nnstudio.data.images.pixels import are_image_rows
from nnstudio.data.labels import sort_naturally
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.data.preprocessing.tabular import MAX_CATEGORIES, MAX_COLUMNS, Column, TabularPreprocessor
from nnstudio.data.readers.arrays import NUMERIC_KINDS, read_arrays
from nnstudio.data.readers.base import ReadContext, ReadResult
from nnstudio.data.readers.registry import validate_result
from nnstudio.data.readers.tables.amounts import is_regression_target
from nnstudio.data.readers.tables.cells import MAX_MAGNITUDE, Cells
from nnstudio.data.readers.tables.reader import read_table
from nnstudio.data.readers.tables.table import Table
from nnstudio.errors import InputError
from nnstudio.nn.arrays import Array


def read_in_memory(x: Any, y: Any, context: ReadContext) -> ReadResult:
    """Read the inputs `x` with the targets `y`. If `y` is None, a DataFrame's targets are one of its columns."""
    notes: list[str] = []
    context = replace(context, add_note=notes.append)
    x = _convert_inputs(x)
    if isinstance(x, pd.DataFrame) and y is None and context.requires_labels:
        result = read_table(convert_frame(x, context), context)
    else:
        result = _read_inputs(x, context)
        if y is not None:
            result = _attach_targets(result, y, context)
    validate_result(result, context)
    if result.input_kind == "pictures":  # only the options that were given apply: nothing is inferred
        options = context.options.model_copy(update={"as_stored": True})
        result = correct_images(result, Path(), replace(context, options=options))
    return replace(result, notes=tuple(dict.fromkeys(notes)))


def convert_frame(frame: pd.DataFrame, context: ReadContext) -> Table:
    """Return `frame` as a table, without its index."""
    numbers, text_columns = np.zeros(frame.shape), {}
    for index, (_, column) in enumerate(frame.items()):
        if _is_numeric(column):
            numbers[:, index] = column.to_numpy(float, na_value=np.nan)
        else:
            text_columns[index] = Cells.from_strings(column.astype("string").fillna("").tolist())
    _check_magnitudes(numbers)
    header = list(map(str, frame.columns))
    is_positional = isinstance(frame.columns, pd.RangeIndex) and not set(header) & set(context.known_header)
    return Table(
        None if context.preprocessor and is_positional else header,
        np.arange(1, len(frame) + 1),
        [numbers],
        text_columns,
    )


def _convert_inputs(x: Any) -> Array | pd.DataFrame:
    """Return a numeric array, or else a DataFrame."""
    if isinstance(x, pd.Series):
        x = x.to_frame()
    if not isinstance(x, pd.DataFrame):
        try:
            array = np.asarray(x)
        except ValueError as error:
            raise InputError("its examples differ in shape.", "x", code="unsupported-array") from error
        if not array.ndim or (array.dtype.kind not in NUMERIC_KINDS and array.ndim > 2):
            message = f"should be an array or a DataFrame of examples, not a {type(x).__name__} of shape {array.shape}."
            raise InputError(message, "x", code="unsupported-array")
        x = array if array.dtype.kind in NUMERIC_KINDS else pd.DataFrame(np.asarray(x, object)).infer_objects()
    if not prod(x.shape):
        raise InputError(f"it has shape {x.shape}, and so holds no examples.", "x", code="no-examples")
    return x


def _read_inputs(x: Array | pd.DataFrame, context: ReadContext) -> ReadResult:
    """Return every row of `x`, in order, without targets."""
    unlabeled = replace(context, requires_labels=False)
    if not isinstance(x, pd.DataFrame) and _are_images(x, context):
        return read_arrays(_to_image_batch(x.copy(), context), None, unlabeled)
    preprocessor = context.preprocessor
    if isinstance(preprocessor, ImagePreprocessor) or context.options.inputs == "pictures":
        return read_table(convert_frame(pd.DataFrame(x), context), unlabeled)
    if not isinstance(preprocessor, TabularPreprocessor):
        return _read_new_features(x, context)

    if isinstance(x, pd.DataFrame):
        is_positional = not preprocessor.has_header or isinstance(x.columns, pd.RangeIndex)
        if is_positional and all(_is_numeric(column) for _, column in x.items()):
            x = x.to_numpy(float, na_value=np.nan)
    elif x.ndim == 1 and len(preprocessor.columns) > 1:  # a single example
        x = x[None]
    has_categories = any(column.categories for column in preprocessor.columns)
    if not (isinstance(x, pd.DataFrame) or has_categories) and prod(x.shape[1:]) == len(preprocessor.columns):
        return ReadResult(Examples.from_inputs(_to_feature_rows(x)), preprocessor=preprocessor)
    if not isinstance(x, pd.DataFrame):
        x = pd.DataFrame(x.reshape(len(x), -1))
    result = read_table(convert_frame(x, context), unlabeled)
    inputs = np.full((len(x), len(preprocessor.columns)), np.nan)  # the reader omits a last row of totals
    inputs[np.asarray(result.row_numbers) - 1] = result.examples.inputs
    return replace(result, examples=Examples.from_inputs(inputs))


def _read_new_features(x: Array | pd.DataFrame, context: ReadContext) -> ReadResult:
    """Make every column a feature: a categorical one, unless it is numeric."""
    column_count = prod(x.shape[1:])
    if column_count > MAX_COLUMNS:
        raise InputError(f"it has {column_count:,} features; the maximum is {MAX_COLUMNS:,}.", "x", code="too-large")
    if isinstance(x, pd.DataFrame):
        table = convert_frame(x, context)
        names = table.column_names
        columns = [
            Column(name=name, categories=_list_categories(table, index, name)) for index, name in enumerate(names)
        ]
    else:
        names = [f"x{index}" for index in range(column_count)]
        columns = [Column(name=name) for name in names]
    target_name = "y" if "y" not in map(str.lower, names) else "y (target)"
    preprocessor = TabularPreprocessor(
        columns=tuple(columns),
        header=(*names, target_name),
        has_header=isinstance(x, pd.DataFrame),
        target_name=target_name,
    )
    rows = x if isinstance(x, pd.DataFrame) else x.reshape(len(x), -1)
    return _read_inputs(rows, replace(context, preprocessor=preprocessor))


def _list_categories(table: Table, index: int, name: str) -> tuple[str, ...]:
    if not table.is_categorical(index):
        return ()
    categories = sort_naturally([value for value in table.text_columns[index].values if value])
    if len(categories) > MAX_CATEGORIES:
        message = f"its column “{name}” has {len(categories):,} different values; the maximum is {MAX_CATEGORIES:,}."
        raise InputError(message, "x", code="too-large")
    return categories


def _attach_targets(result: ReadResult, y: Any, context: ReadContext) -> ReadResult:
    examples, labels = result.examples, _flatten_targets(y, len(result.examples))
    is_numeric = labels.dtype.kind in "iuf"
    table = Table(["y"], np.arange(1, len(labels) + 1), [np.zeros((len(labels), 1))], {0: Cells.from_array(labels)})
    if is_numeric and is_regression_target(table, 0, context, has_images=result.input_kind == "pictures"):
        targets = Examples(examples.inputs, _to_feature_rows(labels)[:, 0])
    elif is_numeric:
        targets = Examples.from_labels(examples.inputs, labels)
    else:  # each label is a class, exactly as it is spelt
        names, indices = np.unique(labels.astype(str), return_inverse=True)
        classes = tuple(names.tolist())
        targets = Examples(examples.inputs, indices, classes).with_classes(sort_naturally(classes))
        if len(classes) > MAX_CLASSES:
            message = f"it has {len(classes):,} different labels; the maximum is {MAX_CLASSES:,} classes."
            raise InputError(message, "y", code="too-many-classes")
    return replace(result, examples=replace(examples, targets=targets.targets, classes=targets.classes))


def _flatten_targets(y: Any, example_count: int) -> Array:
    """Return `y` with shape (example_count,), and a numeric, Boolean or string dtype. One-hot rows become indices."""
    labels = np.asarray(y)
    is_matrix = labels.ndim == 2 and labels.shape[1] > 1 and labels.dtype.kind in NUMERIC_KINDS
    if is_matrix and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all():
        labels = labels.argmax(axis=1)
    if labels.shape not in ((example_count,), (example_count, 1)):
        message = f"it has shape {labels.shape}; expected ({example_count},), one target for each example of x."
        raise InputError(message, "y", code="label-count-mismatch")
    column = pd.Series(labels.ravel()).infer_objects()
    if len(missing := np.flatnonzero(column.isna() | column.isin([np.inf, -np.inf]))):
        message = f"y[{missing[0]}] is missing or not finite. Drop such examples from x and y."
        raise InputError(message, code="invalid-label")
    return column.to_numpy() if column.dtype.kind in NUMERIC_KINDS else column.astype("string").to_numpy(str)


def _are_images(x: Array, context: ReadContext) -> bool:
    if context.input_kind:
        return context.input_kind == "pictures"
    if x.ndim != 2:
        return sum(length > 1 for length in x.shape[1:]) > 1
    size = isqrt(x.shape[1])
    if size**2 != x.shape[1] or not are_image_rows(x, size, trust_size=False):
        return False
    if are_pixels := bool(x.min() >= 0 and (x.max() <= 1 or (x.max() <= 255 and not (x % 1).any()))):
        context.add_note(f"Each row was read as an image of {size}×{size}. If it is not one, use --inputs features.")
    return are_pixels


def _to_image_batch(x: Array, context: ReadContext) -> Array:
    """Return `x` with an axis of examples, and with rows of pixels as images."""
    preprocessor = context.preprocessor
    if not isinstance(preprocessor, ImagePreprocessor):
        if x.ndim > 2:
            return x
        if isqrt(x.shape[-1]) ** 2 != x.shape[-1] or x.ndim == 1:
            message = f"its shape {x.shape} is not that of images: (n, height, width) or (n, height, width, 3)."
            raise InputError(message, "x", code="invalid-image-size")
        return x.reshape(len(x), isqrt(x.shape[1]), -1)
    if x.ndim <= 2 and x.shape[-1] == prod(preprocessor.input_shape):
        return convert_rows_to_images(np.atleast_2d(x), preprocessor.image_shape)
    is_one_color_image = x.ndim == 3 and x.shape[2] == 3 and x.shape[1:] != preprocessor.image_shape
    is_one_planar_image = preprocessor.is_color and x.shape == preprocessor.input_shape
    if x.shape == preprocessor.image_shape or is_one_color_image or is_one_planar_image:
        return x[None]
    if x.ndim <= 2:
        message = (
            f"it has shape {x.shape}, but this run takes images of {preprocessor.describe_input()}. Give images of "
            "another size as (n, height, width) or (n, height, width, 3)."
        )
        raise InputError(message, "x", code="input-shape-mismatch")
    return x


def _to_feature_rows(x: Array) -> Array:
    rows = np.array(x.reshape(len(x), -1), np.float64, order="C")
    _check_magnitudes(rows)
    return rows


def _check_magnitudes(numbers: Array) -> None:
    if len(indices := np.argwhere(np.abs(numbers) >= MAX_MAGNITUDE)):
        row, column = indices[0].tolist()
        message = (
            f"The value at row {row}, column {column} is {numbers[row, column]:g}; the limit is ±{MAX_MAGNITUDE:g}."
        )
        raise InputError(message, code="non-finite-value")


def _is_numeric(column: pd.Series[Any]) -> bool:
    return column.dtype.kind in "iuf"
