"""The roles of an image table's columns: pixels, an optional label, and an optional extra column such as an index."""

import re
from dataclasses import dataclass
from enum import IntEnum
from math import isqrt

import numpy as np

from nnstudio.data.images.stored_images import infer_color_size
from nnstudio.data.readers.base import AmbiguousColumnError, ReadContext
from nnstudio.data.readers.tables.headers import normalize_column_name
from nnstudio.data.readers.tables.table import POSITION_KEYWORDS, Table
from nnstudio.data.readers.tables.target_selection import COMMON_TARGET_NAMES
from nnstudio.errors import InputError

INDEX_NAMES = ("", "unnamed: 0", "index", "id", "imageid", "image id", "row")


@dataclass(frozen=True)
class ColumnRoles:
    label_index: int | None = None
    extra_index: int | None = None  # the column that is neither a pixel nor the label
    is_extra_identifier: bool = False  # whether that column is named as an identifier


class _LabelEvidence(IntEnum):
    LIKE_CORNER_PIXEL = 0
    INCONCLUSIVE = 1
    NOT_A_PIXEL = 2


def infer_image_size(field_count: int) -> int | None:
    """Return the height and width of a square image in `field_count` fields, of which up to two are not pixels."""
    image_size = isqrt(field_count)
    return image_size if image_size >= 2 and field_count - image_size**2 <= 2 else None


def infer_input_shape(field_count: int) -> tuple[int, int, int] | None:
    """Return (channels, height, width) of a square image in `field_count` fields, of which up to two are not pixels."""
    if size := infer_image_size(field_count):
        return 1, size, size
    return next(
        ((3, size, size) for extra in range(3) if (size := infer_color_size(max(0, field_count - extra)))), None
    )


def find_column_roles(table: Table, pixel_count: int, context: ReadContext) -> ColumnRoles:
    requested_name, column_count = context.options.label_column, table.column_count
    header = list(map(normalize_column_name, table.header or ()))
    non_pixel_count, last = column_count - pixel_count, column_count - 1
    label_index = next((header.index(name) for name in COMMON_TARGET_NAMES if name in header), None)
    if requested_name and requested_name not in POSITION_KEYWORDS:
        label_index = table.find_column(requested_name)
    if non_pixel_count == 0:
        if label_index is None:
            return ColumnRoles()
        raise InputError(
            f"apart from its labels the table has {column_count - 1} columns, which is not a square number of pixels.",
            code="input-shape-mismatch",
        )

    edge_indices = [index for index in (0, 1, last) if index != label_index]
    extra_index = next((index for index in edge_indices if header and header[index] in INDEX_NAMES), None)
    is_identifier = extra_index is not None and "id" in header[extra_index]
    if extra_index is None and label_index != 0 and _has_leading_index(table, is_expected=non_pixel_count == 2):
        extra_index = 0
    if non_pixel_count == 1:
        if extra_index is not None and label_index is None and requested_name is None:
            return ColumnRoles(None, extra_index, is_identifier)
        extra_index = None
    else:
        if extra_index is None and label_index is not None:
            extra_index = _find_non_pixel_name(header, edge_indices)
        if extra_index is None:
            raise InputError(
                f"the rows have {column_count} fields: {column_count - 2} pixels, a label, and one unidentified field.",
                code="input-shape-mismatch",
            )

    first = 1 if extra_index == 0 else 0
    if requested_name in POSITION_KEYWORDS:
        label_index = first if requested_name == "first" else last
    if label_index is None:
        label_index = _find_non_pixel_name(header, [first, last])
        if label_index is None:
            label_index = _infer_label_from_values(table, first, last, context.requires_labels)
        context.add_note(f"The {'last' if label_index == last else 'first'} column was taken for the labels.")
    if label_index == extra_index:
        raise InputError("the last column numbers the rows, so it cannot hold the labels.", code="no-label-column")
    return ColumnRoles(label_index, extra_index, is_identifier)


def find_pixel_columns(table: Table, roles: ColumnRoles) -> list[int]:
    """Return the pixel columns' indices in row-major order, even if names run pixel1, pixel10, pixel100."""
    header = [name.casefold() for name in table.header or ()]
    indices = [index for index in range(table.column_count) if index not in (roles.label_index, roles.extra_index)]
    if not header or len({_mask_digits(header[index]) for index in indices}) > 1:
        return indices
    coordinates = {index: [int(digits) for digits in re.findall(r"\d{1,9}", header[index])] for index in indices}
    is_x_before_y = indices == sorted(indices, key=lambda index: coordinates[index][::-1])
    return indices if is_x_before_y else sorted(indices, key=coordinates.__getitem__)


def _has_leading_index(table: Table, is_expected: bool) -> bool:
    """Return whether column 0 is unique. Unless an index `is_expected`, require over 100 rows: few labels can be."""
    cells = table.get_cells(0)
    is_integer = not (cells.numeric_values % 1).any()
    return len(cells.values) == len(table) and (is_expected or (len(table) > 100 and is_integer))


def _mask_digits(name: str) -> str:
    return re.sub(r"\d+", "#", name)


def _find_non_pixel_name(header: list[str], indices: list[int]) -> int | None:
    """Return the only one of `indices` whose name differs from the middle pixel's in more than its digits."""
    patterns = list(map(_mask_digits, header))
    mismatches = [index for index in indices if header and patterns[index] != patterns[len(header) // 2]]
    return mismatches[0] if len(mismatches) == 1 else None


def _infer_label_from_values(table: Table, first: int, last: int, requires_labels: bool) -> int:
    """Return whichever of the columns `first` and `last` is less like a corner pixel."""
    samples = [np.nan_to_num(chunk[:2000, 2:-1]) for chunk in table.chunks]
    intensities, counts = np.unique(samples[0][:200], return_counts=True)
    background = float(intensities[counts.argmax()])
    minimum, maximum = min(float(sample.min()) for sample in samples), max(float(sample.max()) for sample in samples)

    def score_column(index: int, neighbor_index: int) -> _LabelEvidence:
        if np.isnan(table.get_numbers(index)).mean() > 0.5:
            return _LabelEvidence.NOT_A_PIXEL
        values = np.nan_to_num(table.get_numbers(index)).clip(-1e9, 1e9)
        neighbors = np.nan_to_num(table.get_numbers(neighbor_index)).clip(-1e9, 1e9)
        if (values % 1).any():  # an amount, unless the pixels are fractions too
            return _LabelEvidence.LIKE_CORNER_PIXEL if (intensities % 1).any() else _LabelEvidence.NOT_A_PIXEL
        if minimum < maximum <= 1 < values.max():
            return _LabelEvidence.NOT_A_PIXEL
        if (values == background).all():
            return _LabelEvidence.LIKE_CORNER_PIXEL
        if len(values) < 20:
            return _LabelEvidence.INCONCLUSIVE
        is_correlated = values.std() * neighbors.std() > 0 and np.corrcoef(values, neighbors)[0, 1] > 0.6
        is_like_pixel = is_correlated or np.mean(values == background) >= 0.8
        return _LabelEvidence.LIKE_CORNER_PIXEL if is_like_pixel else _LabelEvidence.INCONCLUSIVE

    first_score, last_score = score_column(first, min(first + 2, last - 1)), score_column(last, last - 1)
    if first_score != last_score:
        return first if first_score > last_score else last
    if not requires_labels and all((table.get_numbers(index) == background).all() for index in (first, last)):
        return first  # both ends are background, so a wrong choice shifts the image by only one pixel
    raise AmbiguousColumnError(
        "the first and last columns could each be the labels. Choose one with --label-column first or last.",
        code="ambiguous-label-column",
    )
