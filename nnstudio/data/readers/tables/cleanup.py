"""Corrections and checks of a feature table, before its columns get roles."""

import re

import numpy as np

from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.data.readers.base import ReadContext
from nnstudio.data.readers.tables.cells import Cells
from nnstudio.data.readers.tables.headers import normalize_column_name
from nnstudio.data.readers.tables.table import Table
from nnstudio.data.readers.tables.target_selection import is_target_name
from nnstudio.errors import InputError

TOTAL_NAMES = {"total", "totals", "total:", "grand total", "sum"}
PACKED_NUMBERS = re.compile(r"\W*(-?[\d.]+[ ,;]+){16}")


def drop_totals_row(table: Table, context: ReadContext) -> Table:
    """Drop the last row if it alone starts with one of TOTAL_NAMES."""
    if 0 in table.text_columns and len(table) > 3:
        is_total = table.text_columns[0].is_in(TOTAL_NAMES)
        if is_total[-1] and np.count_nonzero(is_total) == 1:
            context.add_note(f"Line {table.line_numbers[-1]} was left out: it is a row of totals.")
            return table.select_rows(~is_total)
    return table


def merge_one_hot_target(table: Table, context: ReadContext) -> Table:
    """Replace trailing columns such as kind_apple and kind_pear, from pandas' get_dummies, by one column "kind".

    Otherwise one of them would be the target, and the others would leak it.
    """
    names = table.column_names
    prefix = names[-1].rpartition("_")[0]
    one_hot_indices = [index for index, name in enumerate(names) if name.startswith(f"{prefix}_")]
    other_indices = sorted(set(range(table.column_count)).difference(one_hot_indices))
    target_name = context.options.label_column
    if isinstance(context.preprocessor, TabularPreprocessor):
        target_name = context.preprocessor.target_name
    if target_name is None and any(is_target_name(names[index]) for index in other_indices):
        return table
    has_target_prefix = normalize_column_name(target_name or prefix) == normalize_column_name(prefix)
    if len(one_hot_indices) < 2 or not other_indices or not has_target_prefix:
        return table
    is_one, is_zero = (
        np.array([table.get_cells(index).is_in(values) for index in one_hot_indices])
        for values in ({"1", "1.0", "true"}, {"0", "0.0", "false"})
    )
    if not ((is_one | is_zero).all() and (is_one.sum(axis=0) == 1).all()):
        return table
    context.add_note(f"The {len(one_hot_indices)} one-hot columns “{prefix}_…” were read as one.")
    classes = np.array([names[index].removeprefix(f"{prefix}_") for index in one_hot_indices])
    return table.select_columns(other_indices).with_column(Cells.from_array(classes[is_one.argmax(axis=0)]), prefix)


def reject_packed_numbers(table: Table) -> None:
    """Raise InputError if a cell of the first row holds a whole list of numbers."""
    for index, cells in table.text_columns.items():
        if PACKED_NUMBERS.match(cells.get_value(0)):
            raise InputError(
                f"column “{table.column_names[index]}” has many numbers in one cell. Put each in a column of its own.",
                code="packed-numbers",
            )
