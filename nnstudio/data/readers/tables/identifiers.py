"""Detecting identifier columns, which distinguish rows but do not describe them."""

import re

import numpy as np

from nnstudio.data.readers.tables.headers import normalize_column_name
from nnstudio.data.readers.tables.table import Table

IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid|identifier)|id[ _.-].*|(image|row|user|passenger)id)|.*[a-z]I[dD]"
)
# These name an identifier only if the column's values are unique: an "index" may be a measurement.
AMBIGUOUS_IDENTIFIER_NAME = re.compile(
    r"|#|index|idx|row|rownames|no\.?|nr\.?|key|unnamed: \d+|(row|serial|sample) ?n\w*\.?"
)
# With fewer rows, values can be unique by chance.
MIN_SHUFFLED_COUNTER_ROWS, MIN_UNIQUE_TEXT_ROWS = 20, 10


def find_identifier_columns(table: Table) -> dict[int, str]:
    """Return the reason why each identifier column is one, by column index."""
    return {index: reason for index in range(table.column_count) if (reason := _describe_identifier(table, index))}


def is_row_counter(table: Table, index: int) -> bool:
    """Return whether the column at `index` counts up from 0 or 1. In column 0, the order may be shuffled."""
    if index == 0 and len(table) >= MIN_SHUFFLED_COUNTER_ROWS:
        numbers = np.sort(table.get_numbers(0))
    elif index in table.text_columns or table.chunks[0][0, index] in (0, 1):
        numbers = table.get_numbers(index)
    else:
        return False
    return len(table) >= 5 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())


def _describe_identifier(table: Table, index: int) -> str:
    """Return why the column at `index` is an identifier, or "" if it is not."""
    if table.header:
        name = table.header[index]
        if name in table.ignored_names:
            return "the header marks it as metadata"
        if IDENTIFIER_NAME.fullmatch(name):
            return "it is named as an identifier"
        if AMBIGUOUS_IDENTIFIER_NAME.fullmatch(normalize_column_name(name)) and _has_unique_keys(table, index):
            return "it identifies the rows"
        if index == 0 and name == "" and not (table.get_numbers(0) % 1).any():  # pandas' index, which may restart
            return "it has no name, and numbers the rows"
    if table.column_count > 2 and is_row_counter(table, index):
        return "it counts the rows"
    if len(table) >= MIN_UNIQUE_TEXT_ROWS and _has_unique_text(table, index):
        return "its text is different in every row, so it identifies them"
    return ""


def _has_unique_keys(table: Table, index: int) -> bool:
    """Return whether the column at `index` holds text or integers, with no value repeated."""
    is_discrete = table.has_text(index) or not (table.get_numbers(index) % 1).any()
    return is_discrete and len(table.get_cells(index).values) == len(table)


def _has_unique_text(table: Table, index: int) -> bool:
    cells = table.text_columns.get(index)
    return cells is not None and len(cells.values) == len(table) and bool(cells.is_text.mean() > 0.5)
