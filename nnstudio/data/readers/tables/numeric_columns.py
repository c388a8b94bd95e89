"""Reading a numeric column with the decimal separator and the unit that were fitted on the training file."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from nnstudio.data.preprocessing.tabular import Column
from nnstudio.data.readers.base import ReadContext
from nnstudio.data.readers.tables.cells import Cells, parse_cell_number, parse_numbers
from nnstudio.data.readers.tables.number_formats import (
    AMBIGUOUS_NUMBER,
    CURRENCIES,
    detect_decimal_separator,
    find_unit,
)
from nnstudio.data.readers.tables.table import Table
from nnstudio.errors import InputError
from nnstudio.nn.arrays import Array


def fit_numeric_column(table: Table, index: int, context: ReadContext) -> Column:
    """Return the column at `index`, with its decimal separator and its most frequent unit."""
    unit = ""
    if index in table.text_columns and (units := _find_units(table.text_columns[index])):
        unit = Counter(units.values()).most_common(1)[0][0]
    decimal = table.get_decimal_separator(index)
    return Column(name=table.column_names[index], decimal=decimal, unit=None if context.uses_version_2_rules else unit)


def has_other_number_format(table: Table, indices: list[int], columns: tuple[Column, ...]) -> bool:
    """Return whether any column's cells contradict its stored decimal separator, as after export in another locale."""
    return any(
        column.decimal and detect_decimal_separator(table.text_columns[index].values) not in (None, column.decimal)
        for index, column in zip(indices, columns, strict=True)
        if index in table.text_columns and table.text_columns[index].decimal != column.decimal
    )


def read_numeric_column(
    table: Table, index: int, column: Column, uses_stored_format: bool, context: ReadContext
) -> Array:
    """Return the numbers at `index`. Raise InputError for text, or for a unit other than `column.unit`."""
    if index not in table.text_columns:
        return table.get_numbers(index)
    cells, name = table.text_columns[index], table.column_names[index]
    decimal = (column.decimal if uses_stored_format else None) or cells.decimal
    units = _find_units(cells)
    if column.unit is not None:
        _check_units(table, index, units, column.unit)
    if decimal != cells.decimal or (column.unit and cells.is_text.any()):
        unit = column.unit or next(iter(units.values()), "")
        magnitudes = [value.removesuffix(unit) for value in cells.values]
        cells = replace(cells, numeric_values=parse_numbers(magnitudes, decimal, cells.has_typed_numbers))
    if cells.is_text.any():
        row_index = int(cells.is_text.argmax())
        raise InputError(
            f"line {table.line_numbers[row_index]} has “{cells.get_value(row_index)[:40]}” in “{name}”, "
            "which is a numeric column.",
            code="invalid-number",
        )
    _report_ambiguous_number(cells, name, context)
    return cells.numbers


def _find_units(cells: Cells) -> dict[int, str]:
    """Return the unit of each of `cells.values` that is a number with a unit, by its code."""
    if not re.search(r"[^-+\d.,eE]", "".join(cells.values)):
        return {}
    return {
        code: unit
        for code, value in enumerate(cells.values)
        if (unit := find_unit(value))
        and any(parse_cell_number(value.removesuffix(unit), decimal) is not None for decimal in ".,")
    }


def _check_units(table: Table, index: int, units: dict[int, str], expected_unit: str) -> None:
    """Raise InputError if one of `units` is not `expected_unit`. If that is "", any currency sign is accepted."""
    cells = table.text_columns[index]
    for code, unit in units.items():
        if unit != expected_unit and (expected_unit or unit not in CURRENCIES):
            line_number = table.line_numbers[np.argmax(cells.codes == code)]
            expected = f"are in “{expected_unit}”" if expected_unit else "have no unit"
            raise InputError(
                f"line {line_number} has “{cells.values[code][:40]}” in “{table.column_names[index]}”. Its unit is "
                f"“{unit}”, but the column's training values {expected}. Convert it.",
                code="unit-mismatch",
            )


def _report_ambiguous_number(cells: Cells, column_name: str, context: ReadContext) -> None:
    """Note how a cell such as 1,250 was read if its column has no unambiguous cell. A decimal point needs no note."""
    if detect_decimal_separator(cells.values) is None:
        for value, number in zip(cells.values, cells.numeric_values.tolist(), strict=True):
            if AMBIGUOUS_NUMBER.search(value) and ("," in value or abs(number) >= 1000):
                context.add_note(f"In “{column_name}”, “{value}” was read as {number:.10g}.")
                return
