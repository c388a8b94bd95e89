"""Convert NumPy arrays to examples of images or of features."""

import math
from dataclasses import replace

import numpy as np

from nnstudio.data.examples import Examples
from nnstudio.data.images.channels import GRAYSCALE_NOTE, LUMA_WEIGHTS
from nnstudio.data.images.pixels import are_image_rows, check_image_set_size, rescale_to_uint8
from nnstudio.data.images.stored_images import are_color_rows, infer_color_size, unflatten_color_rows
from nnstudio.data.readers.base import ReadContext, ReadResult
from nnstudio.data.readers.tables.amounts import create_image_examples, drop_rows_without_amount, is_regression_target
from nnstudio.data.readers.tables.cells import MAX_MAGNITUDE, Cells
from nnstudio.data.readers.tables.reader import read_table
from nnstudio.data.readers.tables.table import Table
from nnstudio.errors import InputError
from nnstudio.nn.arrays import Array, Shape

INVALID_LABELS_MESSAGE = "its labels must be finite numbers or strings."
NUMERIC_KINDS = "biuf"  # values of `dtype.kind`


def read_arrays(x: Array, y: Array | None, context: ReadContext) -> ReadResult:
    """Read inputs `x` with labels `y`. If `y` is None, a 2-D `x` is a table, which may have a label column."""
    if x.dtype.kind not in NUMERIC_KINDS or not x.size or not x.ndim:
        message = f"its array of shape {x.shape} and type {x.dtype} holds neither images nor features."
        raise InputError(message, code="unsupported-array")
    if y is None and context.preprocessor and _is_single_example(x, context.preprocessor.input_shape):
        x = x[None]
    if y is not None and len(x) not in y.shape and x.shape[-1] in y.shape:  # MATLAB often has the example axis last
        x = np.moveaxis(x, -1, 0)
    is_flat = sum(length > 1 for length in x.shape[1:]) <= 1
    rows = x.reshape(len(x), -1)
    if is_flat and y is None:
        return read_table(_to_table(rows), context)

    if context.input_kind == "pictures" or (
        context.input_kind is None and (not is_flat or _are_flattened_images(rows, context))
    ):
        return ReadResult(convert_to_images(x, y, context))
    table = _to_table(rows)
    if y is not None:
        table = table.with_column(Cells.from_array(_flatten_labels(y, len(x))), "label")
    options = context.options.model_copy(update={"inputs": "features", "label_column": "last"})
    return read_table(table, replace(context, options=options))


def convert_to_images(x: Array, y: Array | None, context: ReadContext) -> Examples:
    """Return image examples, with the channels and the size that `x` has.

    Args:
        x: Shape (example_count, height, width), with an optional channel axis before or after those two, or flattened.
        y: A label, an amount or a one-hot row for each example, or None.
    """
    x = _to_channels_first(x, context)
    check_image_set_size(len(x), x.shape[1:])
    if x.shape[1] == 3 and context.requires_grayscale:  # before rescaling, which rounds
        context.add_note(GRAYSCALE_NOTE)
        chunks = np.array_split(np.moveaxis(x, 1, -1), 1 + x.size // 2**22)
        x = np.concatenate([chunk @ LUMA_WEIGHTS for chunk in chunks])
    pixels, image_shape = rescale_to_uint8([x.reshape(len(x), -1)]), x.shape[-2:]
    if y is None or (context.task == "regression" and not context.requires_labels):
        return Examples.from_inputs(pixels).with_image_shape(image_shape)
    labels = _flatten_labels(y, len(x))
    table = Table(["y"], np.arange(1, len(x) + 1), [np.zeros((len(x), 1))], {0: Cells.from_array(labels)})
    if is_regression_target(table, 0, context, has_images=True):
        table = drop_rows_without_amount(table, 0, context)
        pixels = pixels[table.line_numbers - 1] if len(table) < len(pixels) else pixels
        return create_image_examples(pixels, table, 0, True, context).with_image_shape(image_shape)
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise InputError(INVALID_LABELS_MESSAGE, code="invalid-label")
    return Examples.from_labels(pixels, labels).with_image_shape(image_shape)


def _is_single_example(x: Array, input_shape: Shape) -> bool:
    is_color = len(input_shape) == 3 and input_shape[0] == 3
    return x.ndim == 1 or (is_color and x.ndim == 3 and (x.shape == input_shape or x.shape[2] == 3))


def _to_channels_first(x: Array, context: ReadContext) -> Array:
    """Return a view of shape (example_count, channels, height, width)."""
    shape = tuple(length for length in x.shape[1:] if length != 1)
    value_count = math.prod(shape)
    if x.dtype.kind in NUMERIC_KINDS and x.size:
        if x.ndim == 4 and 3 in (x.shape[1], x.shape[3]):
            return np.moveaxis(x, -1, 1) if x.shape[3] == 3 else x
        if len(shape) == 2:
            return x.reshape(len(x), 1, *shape)
        if len(shape) <= 1 and (size := math.isqrt(value_count)) ** 2 == value_count:
            return x.reshape(len(x), 1, size, size)
        if len(shape) == 1 and (color_size := infer_color_size(value_count)):
            return unflatten_color_rows(x.reshape(len(x), -1), color_size)
        if len(shape) == 1 and context.options.image_size and math.prod(context.options.image_size) == value_count:
            return x.reshape(len(x), 1, *context.options.image_size)
    message = f"its array of shape {x.shape} and type {x.dtype} is not a set of greyscale or RGB images."
    raise InputError(message, code="invalid-image-size")


def _are_flattened_images(rows: Array, context: ReadContext) -> bool:
    if context.options.image_size:
        return True
    if color_size := infer_color_size(rows.shape[1]):
        return not context.uses_version_2_rules and are_color_rows(rows, color_size)
    size = math.isqrt(rows.shape[1])
    return size**2 == rows.shape[1] and are_image_rows(rows, size)


def _flatten_labels(y: Array, example_count: int) -> Array:
    """Return labels of shape (example_count,), decoding one-hot rows and byte strings."""
    if y.ndim == 2 and min(y.shape) > 1 and y.dtype.kind in NUMERIC_KINDS:
        rows = y if len(y) == example_count else y.T
        y = rows.argmax(axis=1) if (np.count_nonzero(rows, axis=1) == 1).all() else y
    if y.size != example_count:
        message = f"it has {example_count:,} examples, but labels of shape {y.shape}."
        raise InputError(message, code="label-count-mismatch")
    if y.dtype.kind not in NUMERIC_KINDS + "SU":
        raise InputError(INVALID_LABELS_MESSAGE, code="invalid-label")
    return np.char.decode(y.ravel(), "utf-8") if y.dtype.kind == "S" else y.ravel()


def _to_table(rows: Array) -> Table:
    limit = np.float64(MAX_MAGNITUDE)
    if rows.dtype.kind == "f" and ((rows >= limit) | (rows <= -limit)).any():
        message = f"some of its values are infinite or too large; the maximum magnitude is {MAX_MAGNITUDE:g}."
        raise InputError(message, code="non-finite-value")
    return Table(None, np.arange(1, len(rows) + 1), [rows.view(np.uint8) if rows.dtype == bool else rows], {})
