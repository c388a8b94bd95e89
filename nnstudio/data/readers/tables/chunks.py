"""Bulk conversion of a chunk of rows from text to numbers."""

import csv
import io
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nnstudio.data.readers.tables.cells import MAX_MAGNITUDE, NUMERIC_MISSING_VALUES
from nnstudio.data.readers.tables.records import TAB
from nnstudio.nn.arrays import Array

MAX_NARROW_COLUMNS = 200  # a table with more columns is stored as float32, not float64


class ParsedChunk(NamedTuple):
    numbers: Array  # (row_count, column_count); NaN for a missing value, and 0 in a text column
    text_columns: dict[int, list[str]]
    failed_indices: set[int]  # columns outside `text_columns` that have a cell that is not a valid number


def parse_chunk(rows: list[str], column_count: int, text_indices: Collection[int], decimal: str) -> ParsedChunk:
    """Parse tab-separated `rows` as numbers, except for the columns at `text_indices`."""
    # Wide tables are mostly images with no missing values, which NumPy parses in half of pandas' time.
    if column_count > MAX_NARROW_COLUMNS and decimal == ".":
        with suppress(ValueError):
            return _parse_with_numpy(rows, text_indices)
    return _parse_with_pandas(rows, column_count, text_indices, decimal)


def downcast_values(values: Array) -> Array:
    """Return `values` as uint8 if that is lossless, since image tables are large, and otherwise as floats."""
    with np.errstate(all="ignore"):
        uint8_values = values.astype(np.uint8, order="C")
        if np.array_equal(uint8_values, values):
            return uint8_values
        return values.astype(np.float32 if values.shape[-1] > MAX_NARROW_COLUMNS else float)


def _parse_with_numpy(rows: list[str], text_indices: Collection[int]) -> ParsedChunk:
    text_columns: dict[int, list[str]] = {index: [] for index in text_indices}

    def collect_text(index: int, cell: str) -> int:
        text_columns[index].append(cell)
        return 0

    converters: dict[int | str, Callable[[str], int]] = {index: partial(collect_text, index) for index in text_indices}
    numbers = downcast_values(
        np.loadtxt(rows, np.float32, comments=None, delimiter=TAB, converters=converters, ndmin=2)
    )
    return ParsedChunk(numbers, text_columns, _find_overflowing_columns(numbers))


def _parse_with_pandas(rows: list[str], column_count: int, text_indices: Collection[int], decimal: str) -> ParsedChunk:
    import pandas as pd

    missing_values = [cased for value in NUMERIC_MISSING_VALUES for cased in (value, value.upper(), value.title())]
    missing_values.append("NaN")
    na_values: Any = {index: missing_values for index in range(column_count) if index not in text_indices}
    frame = pd.read_csv(
        io.BytesIO("\n".join(rows).encode()),
        sep=TAB,
        names=range(column_count),
        converters=dict.fromkeys(text_indices, str),
        na_values=na_values,
        keep_default_na=False,
        decimal=decimal,
        quoting=csv.QUOTE_NONE,
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
    )
    text_columns = {index: frame[index].to_numpy(object, na_value="").tolist() for index in text_indices}
    failed_indices = {index for index, dtype in enumerate(frame.dtypes) if dtype.kind not in "iuf"} - set(text_indices)
    frame[sorted({*failed_indices, *text_indices})] = 0
    numbers = downcast_values(frame.to_numpy())
    return ParsedChunk(numbers, text_columns, failed_indices | _find_overflowing_columns(numbers))


def _find_overflowing_columns(numbers: Array) -> set[int]:
    if numbers.dtype == np.uint8:
        return set()
    return set(np.flatnonzero((np.abs(numbers) >= MAX_MAGNITUDE).any(axis=0)).tolist())
