"""A CSV file that is parsed without loss, so that editing a cell changes no other byte.

The `csv` module cannot do that: it discards each cell's quoting and each row's line ending.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

BYTE_ORDER_MARK = "\ufeff"
QUOTED_CELL = r' *+"((?:[^"]++|"")*+)" *+'


@dataclass
class Row:
    number: int  # from 1, as a spreadsheet shows it
    raw_cells: list[str]  # as in the file, with their quotes and spaces
    separator: str
    line_ending: str

    @property
    def values(self) -> list[str]:
        return list(map(_unquote_cell, self.raw_cells))

    @property
    def has_unclosed_quote(self) -> bool:
        return any(cell.startswith('"') and not _is_quoted(cell) for cell in self.raw_cells)

    def get_value(self, index: int) -> str:
        """Return the cell's text without quotes or surrounding spaces, or "" if the row is shorter."""
        return _unquote_cell(self.raw_cells[index]) if index < len(self.raw_cells) else ""

    def set_value(self, index: int, value: str) -> None:
        """A cell keeps its quoting. A new cell is quoted if all the others in the row are."""
        is_quoted = all(map(_is_quoted, self.raw_cells[index : index + 1] or self.raw_cells))
        if is_quoted or any(character in value for character in f'{self.separator}"\r\n'):
            value = '"' + value.replace('"', '""') + '"'
        self.raw_cells += [""] * (index + 1 - len(self.raw_cells))
        self.raw_cells[index] = value

    def format_line(self) -> str:
        return self.separator.join(self.raw_cells) + self.line_ending


def _is_quoted(raw_cell: str) -> bool:
    return re.fullmatch(QUOTED_CELL, raw_cell) is not None


def _unquote_cell(raw_cell: str) -> str:
    match = re.fullmatch(QUOTED_CELL, raw_cell) if '"' in raw_cell else None
    return (match[1].replace('""', '"') if match else raw_cell).strip()


def parse_rows(text: str, separator: str) -> Iterator[Row]:
    """Yield rows whose `format_line` results concatenate to exactly `text`."""
    escaped = re.escape(separator)
    cell_pattern = rf"(?P<cell>{QUOTED_CELL}|[^{escaped}\r\n]*+)(?P<end>{escaped}|\r*\n|\r|\Z)"
    number, cells = 1, []
    for match in re.finditer(cell_pattern, text):
        cells.append(match["cell"])
        if match["end"] != separator:
            yield Row(number, cells, separator, match["end"])
            number, cells = number + 1, []
