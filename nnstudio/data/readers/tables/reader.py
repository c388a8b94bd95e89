"""Entry points of the table pipeline: `load_table` parses a file, and `read_table` converts the result to examples."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from nnstudio.data.readers.base import ReadContext, ReadResult, report_encoding_errors
from nnstudio.data.readers.streams import open_decompressed
from nnstudio.data.readers.tables.arff import read_arff_records
from nnstudio.data.readers.tables.feature_tables import read_feature_table
from nnstudio.data.readers.tables.headers import normalize_column_name
from nnstudio.data.readers.tables.image_tables import (
    is_color_image_table,
    is_image_table,
    merge_one_hot_labels,
    read_image_table,
    reject_transposed_images,
)
from nnstudio.data.readers.tables.records import TAB, detect_delimiter, read_text_records
from nnstudio.data.readers.tables.table import POSITION_KEYWORDS, Table
from nnstudio.data.readers.tables.table_parser import parse_table
from nnstudio.data.readers.tables.target_selection import TARGET_NAMES
from nnstudio.data.readers.tables.workbooks import read_workbook_records

WORKBOOK_SIGNATURES = (b"PK\3\4", b"\xd0\xcf\x11\xe0")  # .xlsx or .ods, and .xls


def is_workbook(entry_names: Collection[str]) -> bool:
    """Return whether a zip archive with `entry_names` is a spreadsheet."""
    return any(name in entry_names for name in ("xl/workbook.xml", "xl/workbook.bin", "content.xml"))


def load_table(path: Path, context: ReadContext) -> Table:
    """Parse the file at `path`. Raise TextEncodingError, with a sample of its bytes, if it fails to decode."""
    with report_encoding_errors(context.options.encoding):
        return _parse_file(path, context)


def read_table(table: Table, context: ReadContext) -> ReadResult:
    """Convert the rows of `table` to images or features. Infer which if `context.input_kind` is None."""
    if context.input_kind != "features" and not context.options.as_stored:
        table = merge_one_hot_labels(table, context)
    if context.input_kind == "pictures":
        return read_image_table(table, context)
    if context.input_kind is None:
        if is_image_table(table) or (not context.uses_version_2_rules and is_color_image_table(table)):
            context.add_note("Each row was read as a square image.")
            return read_image_table(table, context)
        reject_transposed_images(table)
        context.add_note("Each row was read as features.")
    return read_feature_table(table, context)


def _parse_file(path: Path, context: ReadContext) -> Table:
    requested_name = normalize_column_name(context.options.label_column or "label")
    target_names = {*TARGET_NAMES, requested_name}.difference(POSITION_KEYWORDS)
    with open_decompressed(path) as stream:
        signature = stream.peek(4)[:4]
    if signature in WORKBOOK_SIGNATURES:
        records = read_workbook_records(path, context)
    elif ".arff" in map(str.lower, path.suffixes):
        records = read_arff_records(path, context)
    else:
        delimiter = detect_delimiter(path, context)
        return parse_table(partial(read_text_records, path, delimiter, context), delimiter, target_names, context)
    return parse_table(lambda: records, TAB, target_names, context, has_typed_numbers=True)
