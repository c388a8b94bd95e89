"""Parsing records into a `Table`."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import dropwhile, islice, zip_longest
from typing import NamedTuple

import numpy as np

from nnstudio.data.preprocessing.tabular import TabularPreprocessor
from nnstudio.data.readers.base import ReadContext
from nnstudio.data.readers.tables.cells import Cells, is_text
from nnstudio.data.readers.tables.chunks import parse_chunk
from nnstudio.data.readers.tables.headers import HeaderLayout, detect_header, normalize_column_name
from nnstudio.data.readers.tables.number_formats import (
    DecimalSeparator,
    choose_default_separator,
    detect_decimal_separator,
    resolve_ambiguous_column,
)
from nnstudio.data.readers.tables.orange_header import parse_orange_header
from nnstudio.data.readers.tables.records import SAMPLE_LINE_COUNT, TAB, Record, split_record
from nnstudio.data.readers.tables.table import Table
from nnstudio.errors import InputError
from nnstudio.formatting import format_count
from nnstudio.nn.arrays import Array

MAX_ROWS = 5_000_000
MAX_BYTES = 2_000_000_000
TEXT_CELL_BYTES = 60  # estimated memory for one cell that is kept as a string
CHUNK_CELL_COUNT, MIN_CHUNK_ROWS = 200_000, 100  # chunks are small because parsing one may hold the GIL


class _ParsedBody(NamedTuple):
    line_numbers: Array
    empty_line_numbers: list[int]
    chunks: list[Array]
    text_columns: dict[int, list[str]]
    failed_indices: set[int]  # see ParsedChunk


def parse_table(
    read_records: Callable[[], Iterable[Record]],
    delimiter: str,
    target_names: Collection[str],
    context: ReadContext,
    has_typed_numbers: bool = False,
) -> Table:
    """Return the table of `read_records()`, which must restart from the first record at each call.

    Numeric columns are parsed in bulk, with the decimal separator that the first rows suggest. A column is kept as
    text if it has text, if it may need the other separator, or if it may be the target, as one in `target_names` may.
    """
    sample = list(islice((record for record in read_records() if record[1]), SAMPLE_LINE_COUNT))
    layout = _detect_layout(sample, delimiter, target_names, context)
    last_header_line = _find_last_header_line(sample, layout)
    sample_rows = [split_record(record)[: layout.column_count] for record in sample[layout.record_count :]]
    all_indices = set(range(layout.column_count))
    text_indices = _choose_text_columns(sample_rows, layout, target_names)

    decimals = dict(enumerate(map(detect_decimal_separator, zip_longest(*sample_rows, fillvalue=""))))
    bulk_decimal = "." if has_typed_numbers else choose_default_separator(decimals.values()) or "."
    if _get_stored_decimals(context) - {bulk_decimal, None} and not has_typed_numbers:
        text_indices |= {index for index in all_indices if decimals.get(index) != bulk_decimal}
    is_decimal_certain = has_typed_numbers or (delimiter == "," and bulk_decimal == ".")

    while True:  # parse again while later rows contradict the sample
        records = dropwhile(lambda record: record[0] <= last_header_line, read_records())
        body = _parse_body(records, layout.column_count, text_indices, bulk_decimal)
        decimals |= {index: detect_decimal_separator(strings) for index, strings in body.text_columns.items()}
        default_decimal = choose_default_separator(decimals.values())
        if body.failed_indices:
            text_indices |= body.failed_indices
        elif (default_decimal or ".") != bulk_decimal and not is_decimal_certain and text_indices != all_indices:
            text_indices = set(all_indices)
        else:
            break

    text_columns = {
        index: Cells.from_strings(
            strings, decimals[index] or resolve_ambiguous_column(strings, default_decimal, delimiter), has_typed_numbers
        )
        for index, strings in body.text_columns.items()
    }
    is_decimal_unknown = has_typed_numbers or (default_decimal is None and delimiter != ",")
    table = Table(
        header=layout.names,
        line_numbers=body.line_numbers,
        chunks=body.chunks,
        text_columns=text_columns,
        decimal=None if is_decimal_unknown else bulk_decimal,
        empty_line_numbers=body.empty_line_numbers,
        declared_target=layout.declared_target,
        ignored_names=layout.ignored_names,
    )
    return _drop_empty_columns(table)


def _detect_layout(
    sample: list[Record], delimiter: str, target_names: Collection[str], context: ReadContext
) -> HeaderLayout:
    if not sample:
        raise InputError("the file is empty.", code="empty-file")
    if delimiter == TAB and not context.uses_version_2_rules and (layout := parse_orange_header(sample)):
        return layout
    known_names = {*target_names, *map(normalize_column_name, context.known_header)}
    layout = detect_header(sample, delimiter, known_names, context)
    if not layout.column_count:
        raise InputError("the table has no rows of data.", code="no-examples")
    return layout


def _find_last_header_line(sample: list[Record], layout: HeaderLayout) -> int:
    """Return the number of the last line above the data, or -1 if there is none."""
    if not layout.record_count:
        return -1
    line_number = sample[layout.record_count - 1][0]
    has_empty_third_line = layout.record_count == 2 and sample[2][0] == line_number + 2  # such as Orange's role line
    return line_number + has_empty_third_line


def _choose_text_columns(sample_rows: list[list[str]], layout: HeaderLayout, target_names: Collection[str]) -> set[int]:
    """Return the indices of the columns that have text in `sample_rows`, or that may be the target or an identifier."""
    text_values = set(filter(is_text, {cell for row in sample_rows for cell in row}))
    indices = {index for row in sample_rows for index, cell in enumerate(row) if cell in text_values}
    indices |= {index for index, name in enumerate(layout.names or ()) if normalize_column_name(name) in target_names}
    last_index = layout.column_count - 1
    return indices | {0, min(1, last_index), last_index}


def _get_stored_decimals(context: ReadContext) -> set[DecimalSeparator | None]:
    preprocessor = context.preprocessor
    if not isinstance(preprocessor, TabularPreprocessor):
        return set()
    return {column.decimal for column in (*preprocessor.columns, preprocessor.target_column) if column}


def _parse_body(records: Iterator[Record], column_count: int, text_indices: set[int], decimal: str) -> _ParsedBody:
    line_numbers, empty_line_numbers, chunks, failed_indices = [], [], [], set[int]()
    text_columns: dict[int, list[str]] = {index: [] for index in text_indices}
    row_count = byte_count = 0
    while batch := list(islice(records, max(MIN_CHUNK_ROWS, CHUNK_CELL_COUNT // column_count))):
        empty_line_numbers += [line_number for line_number, text in batch if not text]
        if len(empty_line_numbers) > MAX_ROWS:
            raise InputError(f"the table has more than the limit of {MAX_ROWS:,} empty rows.", code="too-large")
        if not (batch := list(_filter_data_records(batch, column_count))):
            continue
        chunk = parse_chunk([text for _, text in batch], column_count, text_indices, decimal)
        chunks.append(chunk.numbers)
        failed_indices |= chunk.failed_indices
        for index, strings in chunk.text_columns.items():
            text_columns[index] += strings
        line_numbers.append(np.array([line_number for line_number, _ in batch]))
        row_count += len(batch)
        byte_count += chunk.numbers.nbytes + TEXT_CELL_BYTES * len(text_indices) * len(batch)
        if byte_count > MAX_BYTES or row_count > MAX_ROWS:
            raise InputError(
                f"the table is larger than the limit of {MAX_ROWS:,} rows, or {MAX_BYTES / 1e9:g} GB in memory.",
                code="too-large",
            )
    if not chunks:
        raise InputError("the table has no rows of data.", code="no-examples")
    return _ParsedBody(np.concatenate(line_numbers), empty_line_numbers, chunks, text_columns, failed_indices)


def _filter_data_records(records: list[Record], column_count: int) -> Iterator[Record]:
    """Yield `records` with exactly `column_count` fields, without empty rows, comments and trailing empty fields.

    Raise InputError for any other field count, because pandas would silently pad a short row with missing values.
    """
    for line_number, text in records:
        if not text:
            continue
        field_count = text.count(TAB) + 1
        if field_count == column_count:
            yield line_number, text
            continue
        trimmed_text, *extra_fields = text.rsplit(TAB, max(0, field_count - column_count))
        if extra_fields and not "".join(extra_fields).strip():
            yield line_number, trimmed_text
        elif not text.startswith("#"):
            raise InputError(
                f"line {line_number} has {format_count(field_count, 'field')}, but the other rows have {column_count}.",
                code="field-count",
            )


def _drop_empty_columns(table: Table) -> Table:
    """Drop the columns that have neither a name nor a value, which spreadsheets export beside a table."""
    is_empty = np.isnan(table.chunks[0][0])
    for index in np.flatnonzero(is_empty).tolist():
        is_empty[index] = np.isnan(table.get_numbers(index)).all()
    for index, cells in table.text_columns.items():
        is_empty[index] = not any(cells.values)
    names = table.header or [""] * table.column_count
    kept_indices = [index for index, name in enumerate(names) if name or not is_empty[index]]
    if len(kept_indices) in (0, table.column_count):
        return table
    # With no header, columns are matched by position, so only leading empty columns can be dropped.
    if table.header is None and kept_indices != list(range(kept_indices[0], table.column_count)):
        return table
    return table.select_columns(kept_indices)
