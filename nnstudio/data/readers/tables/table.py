"""A parsed table, whose columns have no roles yet."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from nnstudio.data.readers.tables.cells import Cells
from nnstudio.data.readers.tables.headers import normalize_column_name
from nnstudio.data.readers.tables.number_formats import DecimalSeparator
from nnstudio.errors import InputError, suggest_alternatives
from nnstudio.nn.arrays import Array

POSITION_KEYWORDS = ("first", "last")  # values of `ReadOptions.label_column` that are not column names


@dataclass(frozen=True, eq=False)
class Table:
    """Numeric columns are stored in `chunks`. Columns that have text, or may be the target, are in `text_columns`."""

    header: list[str] | None
    line_numbers: Array  # (row_count,), each row's line in the file
    chunks: list[Array]  # each (chunk_row_count, column_count); NaN for a missing value, and 0 in a text column
    text_columns: dict[int, Cells]  # by column index
    decimal: DecimalSeparator | None = None  # of the numeric columns
    empty_line_numbers: list[int] = field(default_factory=list)  # of the empty rows below the header
    declared_target: str | None = None  # see HeaderLayout
    ignored_names: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.line_numbers)

    @property
    def column_count(self) -> int:
        return int(self.chunks[0].shape[1])

    @cached_property
    def column_names(self) -> list[str]:
        """The header's names, made distinct and non-empty."""
        name_by_key: dict[str, str] = {}
        for column_number, name in enumerate(self.header or [""] * self.column_count, 1):
            name = name[:200] or f"column {column_number}"
            while (key := normalize_column_name(name)) in name_by_key:
                name = f"{name} ({column_number})"
            name_by_key[key] = name
        return list(name_by_key.values())

    def find_column(self, name: str) -> int:
        """Return the index of the column called `name`, or else of the one whose 1-based number is `name`."""
        keys = list(map(normalize_column_name, self.column_names))
        if (key := normalize_column_name(name)) in keys:
            return keys.index(key)
        if re.fullmatch("[0-9]{1,6}", name.strip()) and 1 <= int(name) <= self.column_count:
            return int(name) - 1
        raise InputError(
            f"the table has no column named “{name}”. {suggest_alternatives(name, self.column_names[:40])}",
            code="unknown-column",
        )

    def get_numbers(self, index: int) -> Array:
        """Return the column at `index` as floats, with NaN for text and missing values."""
        if index in self.text_columns:
            return self.text_columns[index].numbers
        return np.concatenate([chunk[:, index] for chunk in self.chunks], dtype=float)

    def get_cells(self, index: int) -> Cells:
        return self.text_columns[index] if index in self.text_columns else Cells.from_array(self.get_numbers(index))

    def get_decimal_separator(self, index: int) -> DecimalSeparator | None:
        return self.text_columns[index].decimal if index in self.text_columns else self.decimal

    def has_text(self, index: int) -> bool:
        """Return whether the column at `index` has a cell that is neither a number nor a missing value."""
        return index in self.text_columns and bool(self.text_columns[index].is_text.any())

    def is_categorical(self, index: int) -> bool:
        """Return whether the column at `index` has more text than a few invalid cells among numbers."""
        return self.has_text(index) and not self.text_columns[index].has_stray_text()

    def compute_row_numbers(self) -> Array:
        """Return each row's 1-based number. Empty rows count, unless the whole file is double-spaced."""
        empty_counts = np.searchsorted(self.empty_line_numbers, self.line_numbers)
        is_double_spaced = len(self) > 3 and np.diff(empty_counts).all()
        return np.arange(1, len(self) + 1) + (0 if is_double_spaced else empty_counts)

    def select_rows(self, mask: Array) -> Table:
        if mask.all():
            return self
        masks = np.split(mask, np.cumsum([len(chunk) for chunk in self.chunks])[:-1])
        chunks = [chunk[chunk_mask] for chunk, chunk_mask in zip(self.chunks, masks, strict=True) if chunk_mask.any()]
        text_columns = {index: cells[mask] for index, cells in self.text_columns.items()}
        return replace(self, line_numbers=self.line_numbers[mask], chunks=chunks, text_columns=text_columns)

    def select_columns(self, indices: list[int]) -> Table:
        header = self.header and [self.header[index] for index in indices]
        chunks = [chunk.take(indices, axis=1) for chunk in self.chunks]
        text_columns = {
            new_index: self.text_columns[index] for new_index, index in enumerate(indices) if index in self.text_columns
        }
        return replace(self, header=header, chunks=chunks, text_columns=text_columns)

    def with_column(self, cells: Cells, name: str) -> Table:
        """Return a copy with `cells` appended as the last column."""
        header = self.header and [*self.header, name]
        chunks = [np.pad(chunk, ((0, 0), (0, 1))) for chunk in self.chunks]
        return replace(self, header=header, chunks=chunks, text_columns=self.text_columns | {self.column_count: cells})
