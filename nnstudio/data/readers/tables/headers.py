"""Detecting the rows above a table's data: a title, the column names, and a row of units."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from nnstudio.data.labels import parse_number
from nnstudio.data.readers.base import ReadContext
from nnstudio.data.readers.tables.cells import NUMERIC_MISSING_VALUES, is_text
from nnstudio.data.readers.tables.records import SPACES, Record, split_record
from nnstudio.errors import InputError

MAX_FIELDS = 70_000  # enough for 256×256 images
SAMPLE_COLUMN_COUNT = 300  # columns whose type is checked to detect the header

Row = list[str]


@dataclass(frozen=True)
class HeaderLayout:
    names: list[str] | None  # None if the table has no header
    column_count: int
    record_count: int  # non-empty records above the first data row
    declared_target: str | None = None  # the name of the column that the header marks as the target
    ignored_names: tuple[str, ...] = ()  # the names of the columns that it marks as metadata


def normalize_column_name(name: str) -> str:
    """Return a comparison key that is equal for "Sepal_Length" and "sepal length"."""
    return " ".join(re.split(r"[\s_]+", name.casefold())).strip()


def detect_header(
    records: list[Record], delimiter: str, known_names: Collection[str], context: ReadContext
) -> HeaderLayout:
    """Return the layout of a table's leading non-empty `records`. A row with one of `known_names` is a header."""
    rows = [split_record(record) for record in records]
    frequencies = Counter(map(len, rows[len(rows) // 3 :]))
    field_count = max(frequencies, key=lambda length: (frequencies[length], length))
    if field_count > MAX_FIELDS:
        raise InputError(f"the rows have {field_count:,} fields; the limit is {MAX_FIELDS:,}.", code="too-large")
    header_candidates, data_start = _find_header_rows(records, rows, field_count, known_names, context)

    # Units and group names repeat, so the header is the candidate with the most distinct cells. With spaces as the
    # delimiter a title can split into as many words, so the last candidate wins a tie.
    header_index = max(
        header_candidates[::-1] if delimiter == SPACES else header_candidates,
        key=lambda index: min(field_count, len(set(filter(None, rows[index])))),
        default=None,
    )
    skipped_lines = [
        str(records[index][0]) for index in range(data_start) if index != header_index and not _is_mangled(rows[index])
    ]
    if skipped_lines:
        subject = (
            f"Line {skipped_lines[0]} was" if len(skipped_lines) == 1 else f"Lines {', '.join(skipped_lines)} were"
        )
        context.add_note(f"{subject} taken for a title or units, and skipped.")

    data_rows = rows[data_start:]
    column_count = max(_get_trimmed_length(row) for row in data_rows if len(row) == field_count or len(data_rows) == 1)
    if header_index is None:
        return HeaderLayout(None, column_count, data_start)
    names = _align_header(rows[header_index], column_count, field_count, records[data_start][0])
    return HeaderLayout(names, len(names), data_start)


def _find_header_rows(
    records: list[Record], rows: list[Row], field_count: int, known_names: Collection[str], context: ReadContext
) -> tuple[list[int], int]:
    """Return the indices of the leading `rows` that hold names or units, and the index of the first data row."""
    sample = [row for row in rows[len(rows) // 2 :] if len(row) == field_count]
    sample = sample or [row for row in rows if len(row) == field_count]
    sample_indices = range(0, field_count, 1 + field_count // SAMPLE_COLUMN_COUNT)
    numeric_indices = [index for index in sample_indices if _is_mostly_numeric([row[index] for row in sample])]

    header_rows: list[int] = []
    for index, row in enumerate(rows):
        if _is_title(row, sample, is_below_header=bool(header_rows)):
            continue
        if row and _is_mangled(row) and not context.options.as_stored:
            context.add_note(f"Line {records[index][0]} was skipped: it is a row that pandas turned into a header.")
        elif _is_header_row(row, rows[index + 1 :], numeric_indices, known_names, is_first=not header_rows):
            header_rows.append(index)
        else:
            return header_rows, index
    raise InputError("the table has no rows of data below its title and header.", code="no-examples")


def _align_header(row: Row, column_count: int, field_count: int, first_data_line: int) -> list[str]:
    """Return one name for each column. `field_count` includes trailing empty fields, and `column_count` does not."""
    names = [name.strip("\"' ") for name in row]
    if names[0].startswith("#") and len(names[0]) > 1:  # the comment prefix of numpy.savetxt
        names[0] = names[0].lstrip("# ")
    if names[0] == "#" and len(names) == column_count + 1:  # the same prefix, split off at a space
        del names[0]
    if len(names) == column_count - 1:  # R writes no name for the column of row names
        names.insert(0, "")
    if len(names) < column_count or _get_trimmed_length(names) > field_count:
        raise InputError(
            f"the header names {len(names)} columns, but line {first_data_line} has {field_count} fields.",
            code="field-count",
        )
    return names[: max(column_count, _get_trimmed_length(names))]


def _get_trimmed_length(row: Row) -> int:
    """Return the length of `row` without its trailing empty cells."""
    return next((length for length in range(len(row), 0, -1) if row[length - 1]), 0)


def _is_mostly_numeric(cells: list[str]) -> bool:
    present_cells = [cell for cell in cells if cell.casefold() not in NUMERIC_MISSING_VALUES]
    return sum(map(is_text, present_cells)) < len(present_cells) / 2


def _is_title(row: Row, data_rows: list[Row], is_below_header: bool) -> bool:
    """Return whether `row` is a comment, or short text that a spreadsheet may have padded with empty cells.

    Below the header, a short row is data with missing values.
    """
    if row[0].startswith(("#", "sep=")) and len(row) not in (len(data_rows[0]), len(data_rows[0]) + 1):
        return True
    filled_cells = list(filter(None, row))
    max_filled_count = max(len(list(filter(None, data_row))) for data_row in data_rows)
    is_short = len(filled_cells) < max_filled_count / 2 or (len(filled_cells) == 1 < max_filled_count and bool(row[0]))
    return is_short and not is_below_header and any(map(is_text, filled_cells[:1]))


def _is_header_row(
    row: Row, later_rows: list[Row], numeric_indices: list[int], known_names: Collection[str], is_first: bool
) -> bool:
    """Return whether `row` holds names or units. After the first such row, only text in numeric columns counts."""
    cells = [row[index] for index in numeric_indices if index < len(row)]
    cells = [cell for cell in cells if cell.casefold() not in NUMERIC_MISSING_VALUES]
    if cells and sum(map(is_text, cells)) >= len(cells) / 2 + (0 if is_first else 0.5):
        return True
    if not is_first:
        return False
    repeated = {
        cell for later in later_rows for cell, later_cell in zip(row, later, strict=False) if cell == later_cell
    }
    if any(normalize_column_name(cell) in known_names and len(cell) > 1 and cell not in repeated for cell in row):
        return True
    if not numeric_indices:  # in an all-text table, names are distinct and do not recur in their columns
        return len(later_rows) > 2 and not repeated and len(set(row)) == len(row)
    return _is_column_numbering(row, later_rows)


def _is_column_numbering(row: Row, later_rows: list[Row]) -> bool:
    """Return whether `row` is a header such as pandas' 0, 1, 2. A short one needs non-integer cells below it."""
    numbers = [number for number in map(parse_number, row) if number is not None]
    steps = np.diff(numbers[1:-1])
    if len(numbers) > 8 and steps[0] > 0 and (steps == steps[0]).all():
        return True
    is_range = list(filter(None, row)) == [str(number) for number in range(len(numbers))] and len(numbers) > 1
    return is_range and any(not cell.lstrip("-").isdigit() for later in later_rows for cell in filter(None, later))


def _is_mangled(row: Row) -> bool:
    """Return whether `row` is data that pandas read as a header and deduplicated: 0, 0.1, 0.2, … 0.10, …."""
    stem = Counter(cell.partition(".")[0] for cell in row).most_common(1)[0][0]
    return stem.isdigit() and len(set(row)) == len(row) and {f"{stem}.{count}" for count in range(1, 11)} <= set(row)
