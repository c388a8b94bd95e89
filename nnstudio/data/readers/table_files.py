"""The reader of table files. A table holds its examples, or lists image files."""

from pathlib import Path

from nnstudio.data.readers.archives import is_zip, list_zip_names
from nnstudio.data.readers.base import ReadContext, ReadResult
from nnstudio.data.readers.directories import list_files_recursively
from nnstudio.data.readers.image_files import is_image_file
from nnstudio.data.readers.image_lists import find_file_column, read_listed_images
from nnstudio.data.readers.probe import PathProbe
from nnstudio.data.readers.tables.reader import is_workbook, load_table, read_table
from nnstudio.errors import report_file_errors


def is_zipped_workbook(probe: PathProbe) -> bool:
    """Return whether the file is a workbook that is stored as a zip archive, such as .xlsx or .ods."""
    return is_zip(probe) and is_workbook(list_zip_names(probe.path))


def read_table_file(path: Path, context: ReadContext) -> ReadResult:
    with report_file_errors(path):
        table = load_table(path, context)
        file_column = None if context.input_kind == "features" else find_file_column(table)
        if file_column is None:
            return read_table(table, context)
    image_paths = list(filter(is_image_file, list_files_recursively(path.parent)))
    return read_listed_images(table, file_column, path, image_paths, context)
