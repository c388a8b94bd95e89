"""Reading a spreadsheet (.xlsx, .xls or .ods) as records."""

import re
import zipfile
from pathlib import Path

from nnstudio.data.readers.archives import list_checked_entries, open_zip
from nnstudio.data.readers.base import ReadContext
from nnstudio.data.readers.tables.records import Record, format_typed_cell, join_cells
from nnstudio.errors import InputError

MAX_SHEET_CELLS = 50_000_000  # in the rectangle from A1 to a sheet's last cell


def read_workbook_records(path: Path, context: ReadContext) -> list[Record]:
    """Return the rows of the first sheet that is visible and not empty."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    if zipfile.is_zipfile(path):
        _check_sheet_extents(path)
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
            sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            sheet = next((sheet for sheet in sheets if sheet.height), None)
            rows = list(enumerate(sheet.to_python(), 1 + (sheet.start or (0, 0))[0])) if sheet else []
    except CalamineError as error:
        raise InputError(
            f"the file is damaged, password-protected, or not a spreadsheet ({error}).", code="corrupt-file"
        ) from error
    if sheet and len(names) > 1:
        context.add_note(f"Of its {len(names)} sheets, only “{sheet.name}” was read.")
    records = ((row_number, join_cells(map(format_typed_cell, row))) for row_number, row in rows)
    return [(row_number, text if text.strip() else "") for row_number, text in records]


def _check_sheet_extents(path: Path) -> None:
    """Reject an oversized sheet before loading. Sheets are dense, so one distant cell would allocate gigabytes."""
    with open_zip(path) as archive:
        for entry in list_checked_entries(archive, path):
            if not entry.filename.startswith("xl/worksheets/"):
                continue
            row_count, column_count = 0, 0
            with archive.open(entry) as stream:
                while chunk := stream.read(2**22) + stream.readline(200):
                    column_letters = set(re.findall(rb"""\br=["']([A-Za-z]+)\d""", chunk))
                    row_numbers = set(re.findall(rb"""\br=["'][A-Za-z]*(\d{1,12})""", chunk))
                    column_count = max([column_count, *map(_parse_column_letters, column_letters)])
                    row_count = max([row_count, *map(int, row_numbers)])
            if row_count * column_count > MAX_SHEET_CELLS:
                raise InputError(
                    f"a sheet spans {row_count:,} rows by {column_count:,} columns; "
                    f"the limit is {MAX_SHEET_CELLS:,} cells.",
                    code="too-large",
                )


def _parse_column_letters(letters: bytes) -> int:
    """Return the 1-based number of a column: 1 for A, and 27 for AA."""
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters.upper()[::-1][:8]))
