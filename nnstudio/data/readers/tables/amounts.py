"""Deciding whether a table's target column holds amounts, and converting it to real-valued targets."""

import re

import numpy as np

from nnstudio.data.examples import Examples
from nnstudio.data.preprocessing.tabular import Column
from nnstudio.data.readers.base import ReadContext
from nnstudio.data.readers.tables.cells import NUMERIC_MISSING_VALUES
from nnstudio.data.readers.tables.class_labels import create_labeled_examples, drop_unlabeled_rows
from nnstudio.data.readers.tables.numeric_columns import fit_numeric_column, read_numeric_column
from nnstudio.data.readers.tables.table import Table
from nnstudio.data.readers.tables.target_selection import create_column_error
from nnstudio.data.readers.tables.target_types import (
    are_class_indices,
    find_distinct_numbers,
    has_class_name,
    is_continuous_image_target,
    is_continuous_target,
)
from nnstudio.errors import InputError
from nnstudio.nn.arrays import Array

INFINITE_NUMBER = re.compile(r"[-+−]?(inf(inity)?|∞|[\d.]+e\+?\d+)", re.IGNORECASE)  # if it failed to parse
MAX_CHARACTER_CLASSES = 62  # digits and letters: images with no more class indices than this need no note


def is_regression_target(table: Table, index: int, context: ReadContext, has_images: bool = False) -> bool:
    """Return whether to read the column at `index` as amounts: by `context.task`, or else by its values."""
    if context.task:
        return context.task == "regression"
    name, values = table.column_names[index], find_distinct_numbers(table, index)
    are_integers = not (values % 1).any()
    is_continuous = is_continuous_image_target if has_images else is_continuous_target
    if is_continuous(table, index) and not (context.options.as_stored and are_integers):
        advice = " If they are class codes, add --task classification." if are_integers else ""
        context.add_note(f"“{name}” holds amounts, so the task is regression.{advice}")
        return True
    are_characters = has_images and are_class_indices(values) and len(values) <= MAX_CHARACTER_CLASSES
    if len(values) > 2 and not (table.has_text(index) or has_class_name(table, index) or are_characters):
        context.add_note(
            f"The {len(values):,} different numbers in “{name}” were read as classes. To predict them as amounts, "
            "add --task regression."
        )
    return False


def drop_rows_without_amount(table: Table, index: int, context: ReadContext) -> Table:
    return drop_unlabeled_rows(table, index, NUMERIC_MISSING_VALUES, context, may_be_class=False)


def read_amounts(table: Table, index: int, column: Column, uses_stored_format: bool, context: ReadContext) -> Array:
    """Return the float64 targets at `index`, which has no missing value, in the number format and unit of `column`."""
    if table.has_text(index):
        _reject_invalid_amounts(table, index, column, context)
    return read_numeric_column(table, index, column, uses_stored_format, context).astype(np.float64)


def reject_constant_target(amounts: Array, table: Table, index: int) -> None:
    if amounts.min() == amounts.max():
        raise InputError(
            f"the target “{table.column_names[index]}” is constant: it is {amounts[0]:.10g} in every row from line "
            f"{table.line_numbers[0]} on, so there is nothing to learn.",
            code="constant-target",
        )


def create_image_examples(
    pixels: Array, table: Table, index: int, is_regression: bool, context: ReadContext
) -> Examples:
    """Return `pixels`, one image for each row of `table`, with the amounts or the classes of the column at `index`."""
    if not is_regression:
        return create_labeled_examples(pixels, table, index, context)
    return Examples(pixels, read_amounts(table, index, fit_numeric_column(table, index, context), True, context))


def _reject_invalid_amounts(table: Table, index: int, column: Column, context: ReadContext) -> None:
    """Raise InputError for an infinite target, or for a column of text. `read_numeric_column` reports stray text."""
    cells, name = table.text_columns[index], table.column_names[index]
    text_rows = np.flatnonzero(cells.is_text).tolist()
    value, line_number = cells.get_value(text_rows[0])[:40], table.line_numbers[text_rows[0]]
    if INFINITE_NUMBER.fullmatch(value):
        raise InputError(
            f"line {line_number} has “{value}” in the target “{name}”, which is infinite or too large. Correct it, or "
            "empty the cell to leave the row out.",
            code="non-finite-value",
        )
    if len(text_rows) > len(table) / 2 and not column.unit and not context.preprocessor:
        reason = (
            f"regression needs amounts, but line {line_number} has “{value}” in the target “{name}”. Name a numeric "
            "column with --label-column, or use --task classification."
        )
        raise create_column_error(reason, "wrong-task", table, [index])
