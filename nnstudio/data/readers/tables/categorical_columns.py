"""Reading a categorical column as indices into the categories that were fitted on the training file."""

import numpy as np

from nnstudio.data.labels import fold_case, normalize_class_name, sort_naturally, strip_trailing_period
from nnstudio.data.preprocessing.tabular import MAX_CATEGORIES, REDACTED, Column
from nnstudio.data.readers.base import ReadContext
from nnstudio.data.readers.tables.cells import MISSING_VALUES, Cells
from nnstudio.data.readers.tables.table import Table
from nnstudio.data.readers.tables.target_selection import create_column_error
from nnstudio.data.readers.tables.text_columns import find_na_categories
from nnstudio.formatting import format_names
from nnstudio.nn.arrays import Array


def fit_categorical_column(table: Table, index: int, target_index: int, context: ReadContext) -> Column:
    """Return the column at `index`, with its categories."""
    cells, name = table.text_columns[index], table.column_names[index]
    if len(cells.values) > MAX_CATEGORIES:
        reason = (
            f"column “{name}” has {len(cells.values):,} categories; the limit is {MAX_CATEGORIES:,}. "
            "Exclude it with --leave-out."
        )
        raise create_column_error(reason, "too-large", table, [target_index])
    return Column(name=name, categories=_list_categories(cells, context))


def restore_redacted_categories(table: Table, index: int, column: Column, context: ReadContext) -> Column:
    """Return `column` with its redacted names filled in, if the column at `index` has the same categories.

    The training file then gets the codes that it had in training.
    """
    if REDACTED not in column.categories:
        return column
    restored = column.model_copy(update={"categories": _list_categories(table.get_cells(index), context)})
    return restored if column.is_compatible(restored) else column


def read_categorical_column(table: Table, index: int, column: Column, context: ReadContext) -> Array:
    """Return each row's index into `column.categories`, or NaN if its value is missing or unknown."""
    cells = table.get_cells(index)
    codes = _match_categories(cells.values, column, context)
    unknown_values = [
        value
        for value, code in zip(cells.values, codes, strict=True)
        if code is None and value.casefold() not in MISSING_VALUES
    ]
    if unknown_values:
        cause = "the network has no input for" if REDACTED in column.categories else "the training data lacks"
        context.add_note(
            f"“{column.name}” has categories that {cause}, read as missing values: {format_names(unknown_values)}."
        )
    row_codes: Array = np.array(codes, float)[cells.codes]  # None becomes NaN
    row_codes[cells.is_in(MISSING_VALUES, exclude=column.categories)] = np.nan
    return row_codes


def _match_categories(values: list[str], column: Column, context: ReadContext) -> list[int | None]:
    """Return the index in `column.categories` of each of `values`, or None."""
    named_codes = [(name, code) for code, name in enumerate(column.categories) if name != REDACTED]
    code_by_key = {_get_key(name, ignores_period=False): code for name, code in named_codes}
    codes = [code_by_key.get(_get_key(value, ignores_period=False)) for value in values]
    if None not in codes or context.uses_version_2_rules:
        return codes

    # The period is ignored only as a fallback, because an older run may have both "MALE" and "MALE." as categories.
    code_by_key = {_get_key(name, ignores_period=True): code for name, code in named_codes}
    variants = []
    for position, value in enumerate(values):
        if codes[position] is None and value.casefold() not in MISSING_VALUES:
            codes[position] = code = code_by_key.get(_get_key(value, ignores_period=True))
            if code is not None:
                variants.append(f"“{value[:40]}” is “{column.categories[code][:40]}”")
    if variants:
        context.add_note(f"In “{column.name}”, values that differ only in a full stop are one category: {variants[0]}.")
    return codes


def _list_categories(cells: Cells, context: ReadContext) -> tuple[str, ...]:
    """Return the sorted categories of `cells`, each named by its most frequent variant."""
    na_categories = set() if context.uses_version_2_rules else find_na_categories(cells)
    name_by_key = {
        _get_key(value, ignores_period=not context.uses_version_2_rules): normalize_class_name(value)
        for value in cells.sort_by_frequency()
        if value.casefold() not in MISSING_VALUES or value in na_categories
    }
    return sort_naturally(list(name_by_key.values()))


def _get_key(value: str, ignores_period: bool) -> str:
    """Return a key that is equal for "Male" and "MALE", for "3" and "3.0", and optionally for "MALE" and "MALE."."""
    return fold_case(normalize_class_name(strip_trailing_period(value) if ignores_period else value))
