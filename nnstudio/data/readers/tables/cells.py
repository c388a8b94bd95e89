"""The cells of one column. Each cell is a number, a missing value, or text."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nnstudio.data.labels import parse_number
from nnstudio.data.readers.tables.number_formats import DecimalSeparator
from nnstudio.nn.arrays import Array

MISSING_VALUES = {"", "?", "na", "n/a", "#n/a", "nan", "<na>", "null"}
NUMERIC_MISSING_VALUES = MISSING_VALUES | {"-", "--", "–", "—", ".", "none"}  # the extra ones can be categories
MAX_MAGNITUDE = 1e30
TYPED_NUMBER = re.compile(r"-?\d+\.\d*[1-9]")  # the repr of a float
GROUPED_NUMBERS = {  # numbers with thousands separators, by decimal separator
    ".": re.compile(r"[-+−]?[1-9]\d{0,2}([,'\s]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+−]?[1-9]\d{0,2}([.'\s]\d{3})+(,\d*)?"),
}


def parse_cell_number(cell: str, decimal: str = ".") -> float | None:
    """Return the number in `cell`, or None. Accept 1,234.50, $5 and 12%, and 1.234,50 if `decimal` is a comma."""
    text = cell.strip("$€£% \xa0")
    if GROUPED_NUMBERS[decimal].fullmatch(text):
        text = re.sub(rf"[^-−\d{decimal}]", "", text)
    number = parse_number(text)
    return number if number is not None and abs(number) < MAX_MAGNITUDE else None


def parse_numbers(cells: Sequence[str], decimal: DecimalSeparator | None, has_typed_numbers: bool) -> Array:
    """Return each cell's number, or NaN. `decimal` does not apply to the typed numbers of a spreadsheet."""
    if has_typed_numbers and decimal == ",":
        return np.array(
            [parse_cell_number(cell, "." if TYPED_NUMBER.fullmatch(cell) else ",") for cell in cells], float
        )
    separator, text = decimal or ".", "\n".join(cells)
    if re.fullmatch(rf"[-+0-9eE\n{separator}]+", text):  # plain numbers, which NumPy converts much faster
        with suppress(ValueError):
            numbers = np.array([cell.replace(",", ".") or "nan" for cell in cells], float)
            return np.where(np.abs(numbers) < MAX_MAGNITUDE, numbers, np.nan)
    return np.array([parse_cell_number(cell, separator) for cell in cells], float)  # None becomes NaN


def is_text(cell: str) -> bool:
    """Return whether `cell` is neither a missing value nor a number with either decimal separator."""
    return (
        cell.casefold() not in NUMERIC_MISSING_VALUES
        and parse_cell_number(cell) is None
        and parse_cell_number(cell, ",") is None
    )


@dataclass(frozen=True, eq=False)
class Cells:
    """A dictionary-encoded column: row `i` holds `values[codes[i]]`."""

    codes: Array  # (row_count,)
    values: list[str]  # distinct
    numeric_values: Array  # the number in each of `values`, or NaN
    decimal: DecimalSeparator | None = None  # used for `numeric_values`; None if the table gives no evidence
    has_typed_numbers: bool = False  # whether cells such as 1.911 were numbers in a spreadsheet, not text

    @classmethod
    def from_strings(
        cls, strings: Sequence[str], decimal: DecimalSeparator | None = None, has_typed_numbers: bool = False
    ) -> Cells:
        code_by_value: dict[str, int] = {}
        codes = np.array([code_by_value.setdefault(string.strip(), len(code_by_value)) for string in strings])
        values = list(code_by_value)
        numeric_values = parse_numbers(values, decimal, has_typed_numbers)
        _fill_quantities(values, numeric_values, decimal or ".")
        return cls(codes, values, numeric_values, decimal, has_typed_numbers)

    @classmethod
    def from_array(cls, array: Array) -> Cells:
        distinct_values, codes = np.unique(array, return_inverse=True)
        cells = cls.from_strings(list(map(str, distinct_values.tolist())))
        return replace(cells, codes=cells.codes[codes])

    def __getitem__(self, rows: Array) -> Cells:
        used_codes, codes = np.unique(self.codes[rows], return_inverse=True)
        values = [self.values[code] for code in used_codes.tolist()]
        return replace(self, codes=codes, values=values, numeric_values=self.numeric_values[used_codes])

    @property
    def numbers(self) -> Array:
        """Each row's number, or NaN."""
        numbers: Array = self.numeric_values[self.codes]
        return numbers

    @cached_property
    def is_text(self) -> Array:
        """Mask of the rows that hold neither a number nor a missing value."""
        is_text_value = np.isnan(self.numeric_values)
        for code in np.flatnonzero(is_text_value).tolist():
            is_text_value[code] = self.values[code].casefold() not in NUMERIC_MISSING_VALUES
        mask: Array = is_text_value[self.codes]
        return mask

    def get_value(self, row_index: int) -> str:
        return str(self.values[self.codes[row_index]])

    def sort_by_frequency(self) -> list[str]:
        """Return `values` in ascending order of their row counts."""
        return [self.values[code] for code in np.argsort(np.bincount(self.codes), kind="stable")]

    def is_in(self, candidates: set[str], exclude: Collection[str] = ()) -> Array:
        """Return a mask of the rows whose case-folded value is in `candidates`, unless it is exactly in `exclude`."""
        matches = [value.casefold() in candidates and value not in exclude for value in self.values]
        mask: Array = np.array(matches, bool)[self.codes]
        return mask

    def has_stray_text(self) -> bool:
        """Return whether this is a numeric column with a few invalid cells. Frequent text makes it categorical."""
        text_rows = np.flatnonzero(self.is_text)
        number_count = np.count_nonzero(~np.isnan(self.numbers))
        if not 0 < len(text_rows) < number_count:
            return False
        is_rare = len(text_rows) <= max(1, 0.02 * number_count) and number_count >= 9
        has_many_numbers = np.count_nonzero(~np.isnan(self.numeric_values)) > 10
        return bool(is_rare or (has_many_numbers and len(np.unique(self.codes[text_rows])) <= 3))


def _fill_quantities(values: list[str], numbers: Array, decimal: str) -> None:
    """Set `numbers` for `values` such as "39.1 mm", if there are more than 10 and all have the same unit."""
    codes = [
        code for code in np.flatnonzero(np.isnan(numbers)).tolist() if values[code].casefold() not in MISSING_VALUES
    ]
    if len(codes) > 10 and (match := re.fullmatch(r"[-+−]?[\d.,]+( ?[^\d\s]{1,8})", values[codes[0]])):
        magnitudes = [parse_cell_number(values[code].removesuffix(match[1]), decimal) for code in codes]
        if None not in magnitudes:
            numbers[codes] = magnitudes
