"""Reading a table that has one square image in each row."""

import re
from dataclasses import replace
from math import isqrt, prod

import numpy as np

from nnstudio.data.examples import Examples
from nnstudio.data.images.pixels import MAX_IMAGE_SIZE, are_image_rows, check_image_set_size, rescale_to_uint8
from nnstudio.data.images.stored_images import are_color_rows, unflatten_color_rows
from nnstudio.data.readers.base import ReadContext, ReadResult
from nnstudio.data.readers.tables.amounts import create_image_examples, drop_rows_without_amount, is_regression_target
from nnstudio.data.readers.tables.cells import MISSING_VALUES, Cells
from nnstudio.data.readers.tables.chunks import downcast_values
from nnstudio.data.readers.tables.class_labels import drop_unlabeled_rows
from nnstudio.data.readers.tables.image_columns import (
    find_column_roles,
    find_pixel_columns,
    infer_image_size,
    infer_input_shape,
)
from nnstudio.data.readers.tables.table import Table
from nnstudio.errors import InputError
from nnstudio.formatting import format_count
from nnstudio.nn.arrays import Array

PIXEL_NAME = re.compile(r"(pixel|pix|px)[ _.-]?\d[\d_]*|\d+x\d+", re.IGNORECASE)
MAX_ONE_HOT_COLUMNS = 62
MISSING_LABEL_VALUES = MISSING_VALUES - {"?"}  # an image may show a question mark


def is_image_table(table: Table) -> bool:
    """Return whether the column names or the values show that each row is an image."""
    image_size = infer_image_size(table.column_count)
    if image_size is None:
        return False
    if _count_pixel_names(table) >= image_size**2:
        return True
    text_column_count = sum(map(table.has_text, table.text_columns))
    return text_column_count <= 4 and are_image_rows(table.chunks[0][:, 2:-1], image_size)


def is_color_image_table(table: Table) -> bool:
    """Return whether the column names or the values show that each row is a square RGB image."""
    channels, size, _ = infer_input_shape(table.column_count) or (0, 0, 0)
    if channels != 3:
        return False
    if _count_pixel_names(table) >= channels * size**2:
        return True
    return sum(map(table.has_text, table.text_columns)) <= 2 and are_color_rows(table.chunks[0][:, 2:-1], size)


def _count_pixel_names(table: Table) -> int:
    return sum(bool(PIXEL_NAME.fullmatch(name)) for name in table.header or ())


def merge_one_hot_labels(table: Table, context: ReadContext) -> Table:
    """Replace one-hot label columns that follow the pixels by one column "label" of class indices."""
    if context.options.label_column:
        return table
    for image_size in range(isqrt(table.column_count), 7, -1):
        pixel_count = image_size**2
        class_count = table.column_count - pixel_count
        if not 2 <= class_count <= MAX_ONE_HOT_COLUMNS:
            continue
        one_hot = np.column_stack([table.get_numbers(index) for index in range(pixel_count, table.column_count)])
        if np.isin(one_hot, (0, 1)).all() and (one_hot.sum(axis=1) == 1).all() and one_hot.any(axis=0).mean() > 0.5:
            labels = Cells.from_array(one_hot.argmax(axis=1))
            merged = table.select_columns(list(range(pixel_count))).with_column(labels, "label")
            if is_image_table(merged):
                context.add_note(
                    f"The last {class_count} columns were read as one-hot labels, from 0 to {class_count - 1}."
                )
                header = merged.header or [*(f"p{index}" for index in range(pixel_count)), "label"]
                return replace(merged, header=header)
    return table


def reject_transposed_images(table: Table) -> None:
    """Raise InputError if each column of `table`, not each row, is an image."""
    image_size = infer_image_size(len(table))
    if not (image_size and 16 <= image_size <= MAX_IMAGE_SIZE and table.column_count >= 10):
        return
    if not any(map(table.has_text, table.text_columns)):
        transposed = np.concatenate([chunk[:, 2:500] for chunk in table.chunks]).T
        if are_image_rows(transposed[:, 1:-1], image_size, trust_size=False):
            raise InputError(
                f"the table has {len(table):,} rows, and seems to hold one image in each column: transpose it.",
                code="transposed-table",
            )


def read_image_table(table: Table, context: ReadContext) -> ReadResult:
    input_shape = infer_input_shape(table.column_count)
    if input_shape is None:
        reject_transposed_images(table)
        raise InputError(
            f"the table holds no images: its rows have {format_count(table.column_count, 'field')}, which is not a "
            "square number of pixels, with or without a label.",
            code="input-shape-mismatch",
        )
    check_image_set_size(len(table), input_shape)
    channels, image_size, _ = input_shape
    roles = find_column_roles(table, prod(input_shape), context)
    if roles.extra_index is not None:
        context.add_note(
            f"“{table.column_names[roles.extra_index]}” was left out: it is neither a pixel nor the label."
        )
    is_regression = context.task == "regression"
    if roles.label_index is not None and context.requires_labels:
        is_regression = is_regression_target(table, roles.label_index, context, has_images=True)
        if is_regression:
            table = drop_rows_without_amount(table, roles.label_index, context)
        else:
            missing_values = {""} if context.options.as_stored else MISSING_LABEL_VALUES
            table = drop_unlabeled_rows(table, roles.label_index, missing_values, context)

    pixels = rescale_to_uint8(_extract_pixel_chunks(table, find_pixel_columns(table, roles)))
    if channels == 3:
        pixels = unflatten_color_rows(pixels, image_size).reshape(pixels.shape)
    examples = _create_examples(pixels, table, roles.label_index, is_regression, context)
    examples = examples.with_image_shape((image_size, image_size))
    id_column = None
    if roles.extra_index is not None and roles.is_extra_identifier:
        id_column = table.column_names[roles.extra_index], table.get_cells(roles.extra_index)
    return ReadResult(examples, id_column=id_column, row_numbers=table.compute_row_numbers(), is_table=True)


def _create_examples(
    pixels: Array, table: Table, label_index: int | None, is_regression: bool, context: ReadContext
) -> Examples:
    if label_index is not None:
        if context.requires_labels:
            return create_image_examples(pixels, table, label_index, is_regression, context)
        cells = table.get_cells(label_index)
        if (
            len(cells.values) <= 100 and not is_regression
        ):  # optional labels still help to detect the images' orientation
            return Examples.from_labels(pixels, np.array(cells.values)[cells.codes])
    return Examples.from_inputs(pixels)


def _extract_pixel_chunks(table: Table, pixel_indices: list[int]) -> list[Array]:
    """Return the columns at `pixel_indices` of each of `table.chunks`, with the text columns' numbers filled in."""
    text_numbers = {index: table.get_numbers(index) for index in table.text_columns.keys() & set(pixel_indices)}
    pixel_chunks, start = [], 0
    for chunk in table.chunks:
        stop = start + len(chunk)
        columns = {index: downcast_values(numbers[start:stop]) for index, numbers in text_numbers.items()}
        is_uint8 = all(array.dtype == np.uint8 for array in (chunk, *columns.values()))
        pixels: Array = chunk.astype(np.uint8 if is_uint8 else np.float32)
        for index, numbers in columns.items():
            pixels[:, index] = numbers
        pixels = pixels.take(pixel_indices, axis=1)
        if not is_uint8 and not (is_valid := np.abs(pixels) <= 255).all():
            row_offset, position = np.argwhere(~is_valid)[0].tolist()
            raise _create_pixel_error(table, start + row_offset, pixel_indices[position])
        pixel_chunks.append(pixels)
        start = stop
    return pixel_chunks


def _create_pixel_error(table: Table, row_index: int, column_index: int) -> InputError:
    cell = table.get_cells(column_index).get_value(row_index).removesuffix(".0")
    value = "an empty cell" if cell in ("", "nan") else f"“{cell[:30]}”"
    return InputError(
        f"line {table.line_numbers[row_index]}, field {column_index + 1}: {value} is not a pixel value, at most 255.",
        code="invalid-pixel",
    )
