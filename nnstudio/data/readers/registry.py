"""The registry of readers, and `read_data`, which reads any supported file or directory.

To add a format, write a module with a `supports` function and a `read` function, and add a `Reader` to `READERS`.
Importing this module imports every reader, so modules that load at launch import it inside a function.
"""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from nnstudio.data.images.correction import correct_images
from nnstudio.data.readers import (
    archives,
    array_files,
    directories,
    idx,
    image_files,
    matlab,
    pickles,
    stroke_files,
    table_files,
    text_files,
    unsupported,
)
from nnstudio.data.readers.base import PathReader, ReadContext, ReadResult
from nnstudio.data.readers.probe import PathProbe
from nnstudio.errors import InputError, report_file_errors

INPUT_NOUNS = {"pictures": "images", "features": "features", "text": "text"}  # by input kind


@dataclass(frozen=True)
class Reader:
    priority: int  # of the readers that support a path, the one with the highest priority reads it
    supports: Callable[[PathProbe], bool]
    read: PathReader
    names_paths_in_errors: bool = False  # if not, the path is prefixed to its errors


def read_data(path: Path, context: ReadContext) -> ReadResult:
    """Read the file or directory at `path`, validate the result against `context`, and correct its images."""
    notes: list[str] = []
    context = replace(context, add_note=notes.append)
    read = stroke_files.read_stroke_file if context.embedded_drawings else read_path
    result = read(path, context)
    with report_file_errors(path):
        validate_result(result, context)
        if result.input_kind == "pictures":
            result = correct_images(result, path, context)
    return replace(result, notes=tuple(dict.fromkeys(notes)))


def read_path(path: Path, context: ReadContext) -> ReadResult:
    """Read `path` with its reader. The readers of directories and archives call this for their contents."""
    with report_file_errors(path):
        reader = find_reader(PathProbe.from_path(path))
    with nullcontext() if reader.names_paths_in_errors else report_file_errors(path):
        return reader.read(path, context)


def find_reader(probe: PathProbe) -> Reader:
    return next(reader for reader in sorted(READERS, key=lambda reader: -reader.priority) if reader.supports(probe))


def validate_result(result: ReadResult, context: ReadContext) -> None:
    noun = INPUT_NOUNS[result.input_kind]
    if context.input_kind not in (None, result.input_kind):
        message = f"it holds {noun}, but {INPUT_NOUNS[context.input_kind]} are required."
        raise InputError(message, code="input-kind-mismatch")
    for flag, input_kind in context.options.list_kind_specific_flags():
        if input_kind != result.input_kind:
            message = f"it holds {noun}, and {flag} is only for {INPUT_NOUNS[input_kind]}."
            raise InputError(message, code="inapplicable-option")
    if context.requires_labels and not result.examples.has_targets and result.input_kind != "text":
        message = "it has no labels. It can be used for prediction, but not for training or evaluation."
        raise InputError(message, code="missing-labels")
    if context.requires_labels and context.task == "regression" and result.examples.classes:
        message = (
            f"its labels are classes, such as “{result.examples.classes[0]}”, and regression needs amounts. "
            "Give them as an array, or in a table that has a row for each image."
        )
        raise InputError(message, code="wrong-task")


READERS = [
    Reader(120, directories.is_directory, partial(directories.read_directory, read_path), names_paths_in_errors=True),
    Reader(110, archives.is_tar, partial(archives.read_tar, read_path)),
    # The signature of an unsupported format takes precedence over any suffix.
    Reader(100, unsupported.is_unsupported, unsupported.reject_file),
    Reader(90, image_files.is_image, image_files.read_image_file, names_paths_in_errors=True),
    Reader(80, idx.is_idx, idx.read_idx_file, names_paths_in_errors=True),
    Reader(70, stroke_files.is_stroke_file, stroke_files.read_stroke_file, names_paths_in_errors=True),
    Reader(60, array_files.is_npy, array_files.read_npy_file),
    Reader(50, matlab.is_mat, matlab.read_mat),
    Reader(40, pickles.is_pickle, pickles.read_pickle),
    Reader(30, array_files.is_npz, array_files.read_npz),
    Reader(20, table_files.is_zipped_workbook, table_files.read_table_file, names_paths_in_errors=True),
    Reader(10, archives.is_zip, partial(archives.read_zip, read_path)),
    # Delimited text has no signature, so any other file is a table or text.
    Reader(0, lambda probe: True, text_files.read_text_or_table, names_paths_in_errors=True),
]
