"""Tables that list image files and their labels, such as a CSV file with the columns image,label."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from nnstudio.data.images.decoding import IMAGE_SUFFIXES
from nnstudio.data.readers.base import ReadContext, ReadResult
from nnstudio.data.readers.image_files import read_image_files
from nnstudio.data.readers.tables.amounts import create_image_examples, drop_rows_without_amount, is_regression_target
from nnstudio.data.readers.tables.class_labels import drop_unlabeled_rows
from nnstudio.data.readers.tables.image_tables import MISSING_LABEL_VALUES
from nnstudio.data.readers.tables.table import Table
from nnstudio.data.readers.tables.target_selection import find_target_column
from nnstudio.errors import InputError, report_file_errors
from nnstudio.formatting import format_count, format_names

MAX_COLUMN_COUNT = 6  # a wider table that names image files holds features of those images


def find_file_column(table: Table) -> int | None:
    """Return the index of the first column in which most values end with an image suffix, if any."""
    if table.column_count <= MAX_COLUMN_COUNT:
        for column, cells in table.text_columns.items():
            if np.mean([name.lower().endswith(IMAGE_SUFFIXES) for name in cells.values[:200]]) > 0.5:
                return column
    return None


def find_stem_column(table: Table, image_paths: Sequence[Path]) -> int | None:
    """Return 0 if most values in the first column are stems of `image_paths`, and otherwise None."""
    if table.column_count > MAX_COLUMN_COUNT:
        return None
    stems = {path.stem.casefold() for path in image_paths}
    names = table.get_cells(0).values
    return 0 if sum(name.casefold() in stems for name in names) > len(names) / 2 else None


def read_listed_images(
    table: Table, file_column: int, table_path: Path, image_paths: Sequence[Path], context: ReadContext
) -> ReadResult:
    """Read those of `image_paths` that `file_column` names, in the order of the rows."""
    with report_file_errors(table_path):
        label_column = _find_label_column(table, file_column, context)
        is_regression = False
        if label_column is not None and context.requires_labels:
            is_regression = is_regression_target(table, label_column, context, has_images=True)
            if is_regression:
                table = drop_rows_without_amount(table, label_column, context)
            else:
                table = drop_unlabeled_rows(table, label_column, MISSING_LABEL_VALUES, context)
        cells = table.get_cells(file_column)
        matches = _match_image_paths(cells.values, image_paths)
        has_image = np.array([path is not None for path in matches])[cells.codes]
        if not has_image.any():
            message = f"it lists images, such as “{cells.get_value(0)[:60]}”, but none is in or below its directory."
            raise InputError(message, code="missing-file")
    if missing_names := [cells.get_value(row) for row in np.flatnonzero(~has_image).tolist()]:
        rows, names = format_count(len(missing_names), "row"), format_names(missing_names, max_count=3)
        context.add_note(f"Left out, with no image file: {rows} of {table_path.name} ({names}).")
    paths = [path for code in cells.codes.tolist() if (path := matches[code])]
    if unlisted_count := len(set(image_paths) - set(paths)):
        context.add_note(f"Left out, with no row in {table_path.name}: {format_count(unlisted_count, 'image')}.")
    result = read_image_files(paths, context)
    if label_column is None or (context.task == "regression" and not context.requires_labels):
        return result
    with report_file_errors(table_path):
        examples = create_image_examples(
            result.examples.inputs, table.select_rows(has_image), label_column, is_regression, context
        )
    return replace(result, examples=replace(examples, image_shape=result.examples.image_shape))


def _find_label_column(table: Table, file_column: int, context: ReadContext) -> int | None:
    if table.column_count == 1 or (table.column_count > 2 and not context.requires_labels):
        return None
    return 1 - file_column if table.column_count == 2 else find_target_column(table, [file_column], context)


def _match_image_paths(names: Sequence[str], image_paths: Sequence[Path]) -> list[Path | None]:
    """Return the path for each of `names`, or None. Letter case, directories and the suffix are all optional."""
    paths_by_name = defaultdict(list)
    for path in image_paths:
        for key in {path.name.casefold(), path.stem.casefold()}:
            paths_by_name[key].append(path)
    matches: list[Path | None] = []
    for name in names:
        listed_path = PurePosixPath(name.replace("\\", "/"))
        candidates = paths_by_name.get(listed_path.name.casefold(), [])
        if len(candidates) > 1:
            parent = f"/{listed_path.parent}".casefold()
            candidates = [
                path for path in candidates if path.parent.as_posix().casefold().endswith(parent)
            ] or candidates
            candidates = [path for path in candidates if path.name == listed_path.name] or candidates
        if len(candidates) > 1:
            message = f"“{name[:60]}” matches {len(candidates)} image files. Include its directory in the table."
            raise InputError(message, code="ambiguous-file-name")
        matches.append(candidates[0] if candidates else None)
    return matches
